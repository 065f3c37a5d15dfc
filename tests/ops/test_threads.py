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


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_pool_has_a_thread_for_each_core_and_no_more():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True)
    threads, cores = run.stdout.split()
    assert threads == cores


ONE_THREAD = """
import os, sys, warnings, numpy as np, spbench
from scipy import sparse
from spbench.cli.main import main

warnings.simplefilter("ignore")
rng, side, count = np.random.default_rng(0), 20_000, 1_000_000
rows, cols = rng.integers(side, size=(2, count))
rows, cols = np.r_[rows, cols], np.r_[cols, rows]
values = np.full(2 * count, -100, np.int8)  # The sums of duplicates wrap around.
coo = sparse.coo_array((values, (rows, cols)), (side, side))
csc, x = coo.astype(float).tocsc(), np.ones(side)
os.chdir(sys.argv[1])
sparse.save_npz("m.npz", csc, compressed=False)


def command(words):
    main([*words.split(), "--threads=1"], standalone_mode=False)


before = len(os.listdir("/proc/self/task"))
for call in sys.argv[2:]:
    eval(call)
    assert len(os.listdir("/proc/self/task")) == before, call
"""
CALLS = (
    "spbench.build(rows, cols, values, coo.shape, dup='plus', threads=1)",
    "spbench.build(rows, cols, values, coo.shape, dtype='int64', threads=1)",
    "spbench.reduce(coo, 'max', axis=0, dtype='int16', threads=1)",
    "spbench.reduce(csc, 'max', axis=1, threads=1)",
    "spbench.spmv(csc, x, threads=1)",
    "spbench.csr2csc(csc, threads=1)",
    "spbench.csr2bsr(csc, 2, threads=1)",
    "spbench.csr2ell(csc, threads=1)",
    "spbench.csr2sell(csc, threads=1)",
    "command('convert m.npz m.mtx --symmetric')",
    "command('convert m.npz m.graph --pattern --symmetrize --drop-diagonal')",
    "command('convert m.graph g.npz')",
    "command('diff m.npz m.mtx')",
    "command('info m.npz')",
)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_one_thread_also_holds_for_the_steps_around_the_kernel(tmp_path):
    command = [sys.executable, "-c", ONE_THREAD, tmp_path, *CALLS]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
