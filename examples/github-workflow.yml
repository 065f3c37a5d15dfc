# Copy this to .github/workflows/, and gate.sh to your repository. Set the three variables.
name: Performance gate
on: pull_request
permissions:
  contents: read
env:
  SPBENCH_SOURCE: ./third_party/spbench # a checkout of spbench, its wheel, or a git+ URL
  GATE: examples/gate.sh
  KERNEL: examples/plugins/kernels.c
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # the merge commit, and the base that is its first parent
          submodules: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "$SPBENCH_SOURCE"
      - name: Gate
        shell: bash
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
          "$GATE" "$RUNNER_TEMP/base/$KERNEL" "$KERNEL" --gen laplace2d:300 --gen rmat:15 \
            --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
