version: 1
suites:
  tests:
    run: bash tests/run.sh "$GAP_LOOP_REPORT"
    report: junit
agents:
  scripted:
    command: bash agent.sh
