{% import "steps" as steps %}
# Answers `/gap-loop approve` and other commands from people with write access. It runs none of your code.
name: gap-loop commands

on:
  issue_comment: # zizmor: ignore[dangerous-triggers] no pull request's code is checked out or run
    types: [created]

permissions: {}

jobs:
  command:
    name: command
    if: contains(github.event.comment.body, '/gap-loop')
    # One at a time, so that no command is answered twice.
    concurrency:
      group: gap-loop-commands
      cancel-in-progress: false
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      issues: write # the answer
      pull-requests: write # the answer
      actions: write # to start a cycle, or the gate again
    steps:
{{ steps.checkout() }}
{{ steps.gap_loop(container, "comment") }}
