{% import "steps" as steps %}
# Fails a change that makes anything worse. It uses no model and no secret.
name: gap-loop gate

on:
  pull_request:
  merge_group:
  push:
    branches:
      - {{ branch | yaml }}

concurrency:
  group: gap-loop-gate-{{ expression("github.ref") }}
  cancel-in-progress: {{ expression("github.event_name == 'pull_request'") }}

permissions: {}

jobs:
{% if shards %}
  # Each measures a share of the checks, and judges nothing.
  shard:
    name: shard
{{ steps.matrix("shard", shards) }}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      pull-requests: read # to know the pull request in a merge queue
    steps:
{{ steps.checkout() }}
{{ steps.restore_cache() }}
{{ steps.measure(image_serves, "gate", "shard: " ~ expression("matrix.shard") ~ "/" ~ shards) }}
{{ steps.hand_on("shard") }}

{% endif %}
  gate:
    name: gate
    {% if shards %}
    needs: shard
    if: always() # a required job that is skipped counts as passed
    {% endif %}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      issues: read # for approvals
      pull-requests: write # the comment
      checks: write # the verdict and its annotations
      statuses: write # the verdict, for rules that require a status
    steps:
{% if shards %}
      # A newer run has taken this one's place, or a shard ran out of time. Either way there is no verdict to post.
      - if: needs.shard.result == 'cancelled'
        run: exit 1
{% endif %}
{{ steps.checkout() }}
{{ steps.restore_cache() }}
{% if shards %}
{{ steps.collect("shard") }}
{% endif %}
{{ steps.measure(image_serves, "gate", "shard: merge" if shards else "") }}
      # Only the default branch's verdicts are saved. Pull requests are compared with them.
      - uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        if: {{ expression("!cancelled() && github.event_name == 'push'") }}
        with:
          path: .git/gap-loop/cache
          key: gap-loop-{{ expression("github.sha") }}
