"""More threads than cores: the same results, from no more threads than there are cores."""

import subprocess
import sys

import pytest

SCRIPT = """
import os, numpy as np, spbench
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
rng, shape, count = np.random.default_rng(0), (5_000_000, 2**62), 135_000
rows, cols = (rng.integers(size, size=count) for size in shape)
values = rng.random(count)
serial = spbench.build(rows, cols, values, shape, threads=1)
before = len(os.listdir("/proc/self/task"))
for threads in (3, 64, 1024):
    matrix = spbench.build(rows, cols, values, shape, threads=threads)
    for name in ("indptr", "indices", "data"):
        assert np.array_equal(getattr(matrix, name), getattr(serial, name))
print(len(os.listdir("/proc/self/task")) - before + 1, len(os.sched_getaffinity(0)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_pool_has_a_thread_for_each_core_and_no_more():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    threads, cores = run.stdout.split()
    assert threads == cores
