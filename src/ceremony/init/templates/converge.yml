{% import "steps" as steps %}
# Works on the backlog each night, and keeps one pull request with what passed the gate.
name: gap-loop converge

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

# A cycle that is running is never cancelled: its work has been paid for.
concurrency:
  group: gap-loop-converge
  cancel-in-progress: false

permissions: {}

jobs:
{% macro work(part) %}
    runs-on: ubuntu-latest
    timeout-minutes: 90 # keep it well above `limits.minutes`
    permissions:
      contents: read
      issues: read # for approvals and other commands
      pull-requests: read # for the same, and to see what was merged or closed
    steps:
{{ steps.checkout() }}
      # No verdict is taken from the gate's cache. Preflight names those that no longer hold.
{{ steps.restore_cache() }}
{% if part == "lane: land" %}
{{ steps.collect("lane") }}
{% endif %}
{{ steps.measure(image_serves and image_runs_agent, "cycle", part) }}
{%- if agent +%}
        env:
          {{ key }}: {{ expression("secrets." ~ key) }}
{%- endif %}
{%- endmacro %}
{% if lanes %}
  # Each attempts a share of the gaps, with that share of the budget, and stages nothing.
  lane:
    name: lane
{{ steps.matrix("lane", lanes) }}
{{ work("lane: " ~ expression("matrix.lane") ~ "/" ~ lanes) }}
{{ steps.hand_on("lane") }}

  # Gates each lane's changes again, one at a time, and audits them. It runs your code, so its token can only read.
  cycle:
    name: cycle
    needs: lane
    if: always() # what the lanes finished has been paid for
{{ work("lane: land") }}
{% else %}
  # Runs your code and the agent, so its token can only read.
  cycle:
    name: cycle
{{ work("") }}
{% endif %}
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        if: always()
        with:
          name: gap-loop-outbox
          path: gap-loop-outbox
          overwrite: true
          retention-days: 7

  # Holds the write token, so it runs none of your code. It also publishes what a failed cycle finished.
  publish:
    name: publish
    needs: cycle
    if: always()
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # the branches gap-loop/staging and gap-loop/state
      issues: write # the dashboard, and what needs a person
      pull-requests: write # the pull request and its comment
      checks: write # the verdict
      statuses: write # the verdict, for rules that require a status
    steps:
{{ steps.checkout() }}
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: gap-loop-outbox
          path: gap-loop-outbox
{{ steps.gap_loop(container, "publish") }}
