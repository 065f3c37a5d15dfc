#!/usr/bin/env bash
# On a machine with an NVIDIA GPU: the GPU tests, the example plugins, compute-sanitizer, the speed tables,
# and the CPU's scaling from 1 to 16 threads, which alone needs no GPU.
# It uses the `python` on PATH. Name steps to run only those: tests, plugins, sanitizer, speed, threads.
set -euo pipefail
cd "$(dirname "$0")/.."
if [ "$*" != threads ]; then
  python -m spbench reduce --backend cuda --gen laplace2d:9 >/dev/null # or the tests would skip
fi

for step in ${*:-tests plugins sanitizer speed threads}; do
  case $step in
  tests) python -m pytest -n auto -q -k cuda ;;
  plugins)
    plugins=(--plugin cupy=examples/plugins/cupy_kernels.py)
    if command -v nvcc >/dev/null; then
      mkdir -p build
      nvcc -O2 -arch=native -shared -Xcompiler -fPIC -I"$(python -m spbench --include-dir)" \
        examples/plugins/kernels.cu -o build/gpu.so
      plugins+=(--plugin nvcc=build/gpu.so)
    fi
    python -m spbench check "${plugins[@]}"
    python -m spbench csr2coo "${plugins[@]}" --backend cuda,cusparse --gen rmat:20
    ;;
  sanitizer)
    for tool in memcheck racecheck synccheck initcheck; do
      compute-sanitizer --tool $tool --error-exitcode 1 python tests/each_gpu_kernel.py
    done
    ;;
  speed) python benchmarks/gpu.py ;;
  threads) python benchmarks/threads.py ;;
  *) echo "unknown step: $step" >&2 && exit 2 ;;
  esac
done
