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
  aarch64-linux-gnu-gcc -O3 -DSPB_${path}_NEON -Icsrc benchmarks/neon.c -L"$work/$path" -lspbench \
    -Wl,-rpath,"$work/$path" -o "$work/$path/neon"
done

# QEMU logs the instructions of each block once, and then a line whenever the block runs.
count() { # PATH JOB EIGHTHS TIMES
  qemu-aarch64-static -L /usr/aarch64-linux-gnu -d in_asm,exec,nochain -D "$work/log" "$work/$1/neon" "${@:2}"
  awk '/^0x/ { listed++ }
       /^Trace/ { if (listed) size[$3] = listed; listed = 0; total += size[$3] }
       END { print total }' "$work/log"
}

entries=8192
echo "| Job | Entries in a row | Portable | NEON |"
echo "|---|--:|--:|--:|"
for case in parse:8 coo2csr:1 coo2csr:16 csrsort:32 sort:256 pick:8; do
  job=${case%:*} eighths=${case#*:} counts=()
  for path in WITHOUT WITH; do
    counts+=($(($(count $path "$job" "$eighths" 1) - $(count $path "$job" "$eighths" 0))))
  done
  echo "$job $eighths ${counts[*]} $entries" |
    awk '{ printf "| %s | %g | %.1f | %.1f |\n", $1, $2 / 8, $3 / $5, $4 / $5 }'
done
