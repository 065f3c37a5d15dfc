"""The Python functions on CuPy's arrays beside CuPy's own calls, which gpu.py runs.

Each call is timed on the host's clock until the device is idle, and the two sides take turns.
"""

import statistics
from collections import defaultdict
from time import perf_counter

import numpy as np
from standard import heading, row

import spbench
from spbench.bench.report.cells import duration, times

TARGETS = {"build": 6, "plan.build": 30}
ROUNDS = 15


def seconds_of(*calls):
    from cupy.cuda.runtime import deviceSynchronize

    samples = [[] for _ in calls]
    for _ in range(ROUNDS + 1):
        for call, seconds in zip(calls, samples, strict=True):
            start = perf_counter()
            result = call()
            deviceSynchronize()
            seconds.append(perf_counter() - start)
            del result
    return [statistics.median(seconds[1:]) for seconds in samples]


def pairs(tuples):
    """Each call's name, with our call and CuPy's."""
    import cupy
    from cupyx.scipy import sparse

    rows, cols, values = map(cupy.asarray, (tuples.rows, tuples.cols, tuples.values))
    shape, x = tuples.shape, cupy.random.default_rng(0).random(tuples.shape[1])
    matrix, plan = spbench.build(rows, cols, values, shape), spbench.plan(rows, cols, shape)
    operator = spbench.operator(matrix)

    def tocsr():
        return sparse.coo_matrix((values, (rows, cols)), shape).tocsr()

    return {
        "build": (lambda: spbench.build(rows, cols, values, shape), tocsr),
        "plan.build": (lambda: plan.build(values), tocsr),
        "spmv": (lambda: spbench.spmv(matrix, x), lambda: matrix @ x),
        "operator @ x": (lambda: operator @ x, lambda: matrix @ x),
        "sums of rows": (
            lambda: spbench.reduce(matrix, axis=1, fill=0),
            lambda: matrix.sum(axis=1),
        ),
        "sums of columns": (
            lambda: spbench.reduce(matrix, axis=0, fill=0),
            lambda: matrix.sum(axis=0),
        ),
        "csr2csc": (lambda: spbench.csr2csc(matrix), matrix.tocsc),
        "csr2coo": (lambda: spbench.csr2coo(matrix.indptr), lambda: matrix.tocoo(copy=False).row),
    }


def require_alike(name, ours, theirs):
    for part in ("indptr", "indices", "data") if hasattr(ours, "indptr") else (None,):
        one, other = (getattr(each, part) if part else each for each in (ours, theirs))
        if not np.allclose(one.get().ravel(), other.get().ravel(), 1e-11, 1e-6):
            raise SystemExit(f"{name}: spbench and CuPy differ")


def table(names, tuples_of):
    heading("Python calls", ["Call", "Input", "spbench", "CuPy", "Speed-up"])
    found = defaultdict(list)
    for name in names:
        for call, (ours, theirs) in pairs(tuples_of(name)).items():
            require_alike(f"{call} of {name}", ours(), theirs())
            found[call].append((name, *seconds_of(ours, theirs)))
    for call, results in found.items():
        for name, ours, theirs in results:
            row(call, name, duration(ours), duration(theirs), times(theirs / ours))
        mean = statistics.geometric_mean(theirs / ours for _, ours, theirs in results)
        row(call, "geometric mean", "", f"target {TARGETS.get(call, 1)}x", times(mean))
