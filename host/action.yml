name: gap-loop on the runner
description: The same as the container action, with the toolchains that earlier steps installed

inputs:
  command:
    description: What to do. One of auto (by the event), gate, cycle, publish and comment.
    default: auto
  github-token:
    description: The token for git, pull requests, issues and comments. Probes and agents never get it.
    default: ${{ github.token }}
  checks-token:
    description: The token for check runs and commit statuses. A personal token cannot write check runs.
    default: ${{ github.token }}
  base:
    description: The branch to work from or compare with, if not the default branch or the pull request's base.
    default: ""
  strict:
    description: Whether the gate adds the rules for machine-written changes.
    default: "false"
  shard:
    description: I/N makes the gate measure only that share. With merge, it judges what the shards measured.
    default: ""
  lane:
    description: I/N makes the cycle attempt only that share of the gaps. With land, it stages what the lanes made.
    default: ""
  cache:
    description: Whether verdicts are kept in .git/gap-loop/cache and reused.
    default: "true"
  dry-run:
    description: Whether to print each write to GitHub instead of making it. Probes and agents still run.
    default: "false"
  working-directory:
    description: The folder that holds .gap-loop, from the workspace.
    default: .
  outbox:
    description: The folder in which cycle leaves its work and publish finds it, from the workspace.
    default: gap-loop-outbox
  converge-workflow:
    description: The file name of the workflow that runs cycles. A command starts it.
    default: gap-loop-converge.yml
  gate-workflow:
    description: The file name of the workflow that runs the gate. An approval runs it again.
    default: gap-loop-gate.yml
  condition:
    description: What counts as done, as an expression over the measurements. The gate must pass all the same.
    default: ""
  state-source:
    description: A goal to work on beside the ledger. A file, the goal in words, ticket:N or handoff:FILE.
    default: ledger
  daily-cycles:
    description: On CONTINUE, publish starts another cycle until this many were dispatched in 24 hours.
    default: "0"
  instructions:
    description: Free text for every brief, after the config's instructions.
    default: ""
  autonomy-threshold:
    description: The score that STOP-DONE and auto-merge need, from 0 to 1, or a band (justify, act, substitute). Empty keeps the config's.
    default: ""
  max-iterations:
    description: Attempts on a gap before it is parked. Empty keeps the config's.
    default: ""
  max-rounds:
    description: Rounds in an attempt. Empty keeps the config's.
    default: ""
  socratic-depth:
    description: How many Socratic questions an audit answers. Empty keeps the config's.
    default: ""
  panel:
    description: When a gap goes to a panel. One of plateau, always and never. Empty keeps the config's.
    default: ""
  auto-merge:
    description: Whether publish may turn on auto-merge. One of hold, off and authorized. Empty keeps the config's.
    default: ""
  auto-merge-reason:
    description: Why the loop may merge by itself. Needed with authorized.
    default: ""

outputs:
  result:
    description: The gate's result. One of pass, held and fail.
    value: ${{ steps.run.outputs.result }}
  stop:
    description: How the cycle ended. One of STOP-DONE, CONTINUE, STOP-HITL and STOP-ERROR.
    value: ${{ steps.run.outputs.stop }}
  score:
    description: The autonomy score, from 0.00 to 1.00.
    value: ${{ steps.run.outputs.score }}
  headline:
    description: The counts, in one line.
    value: ${{ steps.run.outputs.headline }}
  pull-request:
    description: The number of the pull request from the staging branch, if one is open.
    value: ${{ steps.run.outputs.pull-request }}
  outbox:
    description: The folder that holds the cycle's work.
    value: ${{ steps.run.outputs.outbox }}
  report:
    description: The path of the JSON report, from the workspace.
    value: ${{ steps.run.outputs.report }}

runs:
  using: composite
  steps:
    - id: install
      name: Install gap-loop
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh"
    - id: run
      name: Run gap-loop
      shell: bash
      # With exec, no shell stays behind with the token in its environment, and signals reach gap-loop.
      run: exec "$GAP_LOOP_BINARY" action
      env:
        GAP_LOOP_BINARY: ${{ steps.install.outputs.binary }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_CHECKS_TOKEN: ${{ inputs.checks-token }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_LANE: ${{ inputs.lane }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_OUTBOX: ${{ inputs.outbox }}
        INPUT_CONVERGE_WORKFLOW: ${{ inputs.converge-workflow }}
        INPUT_GATE_WORKFLOW: ${{ inputs.gate-workflow }}
        INPUT_CONDITION: ${{ inputs.condition }}
        INPUT_STATE_SOURCE: ${{ inputs.state-source }}
        INPUT_DAILY_CYCLES: ${{ inputs.daily-cycles }}
        INPUT_INSTRUCTIONS: ${{ inputs.instructions }}
        INPUT_AUTONOMY_THRESHOLD: ${{ inputs.autonomy-threshold }}
        INPUT_MAX_ITERATIONS: ${{ inputs.max-iterations }}
        INPUT_MAX_ROUNDS: ${{ inputs.max-rounds }}
        INPUT_SOCRATIC_DEPTH: ${{ inputs.socratic-depth }}
        INPUT_PANEL: ${{ inputs.panel }}
        INPUT_AUTO_MERGE: ${{ inputs.auto-merge }}
        INPUT_AUTO_MERGE_REASON: ${{ inputs.auto-merge-reason }}
