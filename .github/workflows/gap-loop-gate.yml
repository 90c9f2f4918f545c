# gap-loop gates its own changes. No ref but a release has a binary, so the host action builds one.
name: gap-loop gate

on:
  pull_request:
  merge_group:

concurrency:
  group: gap-loop-gate-${{ github.ref }}
  cancel-in-progress: true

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
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - uses: ./host # zizmor: ignore[self-repository] actionlint and act do not know the newer form
        with:
          command: gate
