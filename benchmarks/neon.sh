#!/usr/bin/env bash
# Counts the aarch64 instructions for each entry, with the NEON paths and without them, under QEMU.
# That says nothing of times. It needs cmake, gcc-aarch64-linux-gnu and qemu-user-static.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for path in WITHOUT WITH; do
  cmake -S . -B "$work/$path" -DSPBENCH_KERNELS=common -DPython_EXECUTABLE="$(command -v python)" \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_C_FLAGS="-DSPB_${path}_NEON" >/dev/null
  cmake --build "$work/$path" --parallel "$(nproc)" >/dev/null
  aarch64-linux-gnu-gcc -O2 -Icsrc benchmarks/neon.c -L"$work/$path" -lspbench \
    -Wl,-rpath,"$work/$path" -o "$work/$path/neon"
done

count() { # PATH JOB EIGHTHS TIMES
  qemu-aarch64-static -L /usr/aarch64-linux-gnu -singlestep -d exec,nochain "$work/$1/neon" "${@:2}" 2>&1 | wc -l
}

echo "| Job | Entries in a row | Portable | NEON |"
echo "|---|--:|--:|--:|"
for case in parse:8 coo2csr:1 coo2csr:16 csrsort:32 coosort:32 coosort:320; do
  job=${case%:*} eighths=${case#*:} counts=()
  for path in WITHOUT WITH; do
    counts+=($(($(count $path "$job" "$eighths" 1) - $(count $path "$job" "$eighths" 0))))
  done
  awk "BEGIN { printf \"| $job | %g | %.1f | %.1f |\n\", $eighths / 8, ${counts[0]} / 32768, ${counts[1]} / 32768 }"
done
