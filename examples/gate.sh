#!/bin/sh
# Fails if the plugin NEW.c is wrong, or more than 5% slower than BASE.c.
# Usage: gate.sh BASE.c NEW.c [FLAGS OF spbench csr2coo]
set -eu
base=$1 new=$2
shift 2
[ $# -gt 0 ] || set -- --gen laplace2d:300 --gen rmat:15
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Aligned code keeps an unrelated edit from moving a loop across a cache line.
flags="-O2 -falign-functions=64 -falign-loops=32 -shared -fPIC"
include=$(spbench --include-dir)
# shellcheck disable=SC2086
{
  ${CC:-cc} $flags -I"$include" "$base" -o "$work/base.so"
  ${CC:-cc} $flags -I"$include" "$new" -o "$work/new.so"
}

# Exits 0 on a pass, 1 on a wrong or slower kernel, and 4 if it cannot tell.
spbench csr2coo --plugin base="$work/base.so" --plugin new="$work/new.so" \
  --baseline base --fail-above 5% "$@"
