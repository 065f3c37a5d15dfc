"""How build, a plan, spmm and convert scale from 1 to 16 threads, as a user calls them.

Run `python benchmarks/threads.py [GENERATOR...]`. It goes no further than the usable cores.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from solvers import medians
from standard import heading, row, tuples_of

import spbench
from spbench.bench.report.cells import duration, times
from spbench.kernels.compiler.library import default_threads

INPUTS = "fem3d:60", "rmat:20,16"
COUNTS = [count for count in (1, 2, 4, 8, 16) if count <= default_threads()]


def jobs(spec, folder):
    """Each job's name, with a function that makes its call for a number of threads."""
    tuples = tuples_of(spec)
    rows, cols, values, shape = tuples.rows, tuples.cols, tuples.values, tuples.shape
    matrix = spbench.build(rows, cols, values, shape)
    x, y = np.ones((shape[1], 8)), np.empty((shape[0], 8))
    spbench.write(source := folder / "input.mtx", matrix)

    def with_threads(*call, **keywords):
        return lambda threads: partial(*call, **keywords, threads=threads)

    def with_plan(threads):
        plan = spbench.plan(rows, cols, shape, threads=threads)
        return partial(plan.build, values, out=matrix)

    yield "build", with_threads(spbench.build, rows, cols, values, shape)
    yield "plan", with_plan
    yield "spmm", with_threads(spbench.spmm, matrix, x, out=y)
    yield "convert", with_threads(spbench.convert, source, folder / "output.npz", layout="csc")


if __name__ == "__main__":
    heading("Speed-ups over one thread", ["Input", "Job", "One thread", *map(str, COUNTS[1:])])
    for spec in sys.argv[1:] or INPUTS:
        with tempfile.TemporaryDirectory() as folder:
            for name, call_for in jobs(spec, Path(folder)):
                alone, *others = medians(list(map(call_for, COUNTS)), iters=6)
                row(spec, name, duration(alone), *(times(alone / seconds) for seconds in others))
