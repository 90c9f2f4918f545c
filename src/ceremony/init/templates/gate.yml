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
  gate:
    name: gate
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      issues: read # for approvals
      pull-requests: write # the comment
      checks: write # the verdict and its annotations
      statuses: write # the verdict, for rules that require a status
    steps:
{{ steps.checkout() }}
{% if image_serves %}
{{ steps.gap_loop(container, "gate") }}
{% else %}
{{ steps.toolchains() -}}
{{ steps.gap_loop(host, "gate") }}
{% endif %}
