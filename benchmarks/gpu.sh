#!/usr/bin/env bash
# On a machine with an NVIDIA GPU: the GPU tests, compute-sanitizer, and the speed tables.
# It uses the `python` on PATH. Name steps to run only those: tests, sanitizer, speed.
set -euo pipefail
cd "$(dirname "$0")/.."
python -m spbench reduce --backend cuda --gen laplace2d:9 >/dev/null # or the tests would skip

for step in ${*:-tests sanitizer speed}; do
  case $step in
  tests) python -m pytest -n auto -q -k cuda ;;
  sanitizer)
    for tool in memcheck racecheck synccheck initcheck; do
      compute-sanitizer --tool $tool --error-exitcode 1 python tests/each_gpu_kernel.py
    done
    ;;
  speed) python benchmarks/gpu.py ;;
  *) echo "unknown step: $step" >&2 && exit 2 ;;
  esac
done
