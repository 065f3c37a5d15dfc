# Runs .ci/run on each push and pull request, and .ci/release on a tag or on request.
# This workflow has not run yet.
name: checks

on:
  push:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    steps: &steps
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: |
          git config --global --add safe.directory '*'
          ".ci/$GITHUB_JOB"

  release:
    if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    steps: *steps
