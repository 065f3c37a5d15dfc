"""The products as a solver calls them from Python, beside SciPy on the same objects.

uv run --group programs --extra mkl python benchmarks/solvers.py calls FOLDER_OR_FILE...
uv run --group programs --extra mkl python benchmarks/solvers.py blocks [GENERATOR...]
uv run --group programs --extra mkl python benchmarks/solvers.py newton
"""

import statistics
import sys
import warnings
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
from scipy.sparse.linalg import cg
from standard import STANDARD, heading, row, tuples_of

import spbench
from spbench.bench.report.cells import duration, times
from spbench.bench.timing.sampling import Sampler, Timing, sample
from spbench.core.matrix import Csr, Widths
from spbench.kernels.backends import BACKENDS
from spbench.kernels.compiler.library import default_threads
from spbench.kernels.job import host_timer


def medians(calls, iters, linger=BACKENDS["c"].linger):
    """Each side's idle threads get `linger` seconds to go to sleep."""
    samplers = [Sampler(host_timer(call), linger=linger) for call in calls]
    return [seconds.median for seconds in sample(samplers, Timing(iters=iters))]


def means(ratios):
    columns = [[ratio for ratio in column if ratio] for column in zip(*ratios, strict=True)]
    return [times(statistics.geometric_mean(column)) if column else "" for column in columns]


def real_matrices(paths):
    """Those of the files that hold real values, and over 4,000 of them."""
    found = {}
    for path in map(Path, paths):
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            try:
                with warnings.catch_warnings(action="ignore"):
                    matrix = spbench.read(file) if file.is_file() else None
            except ValueError:
                continue
            if matrix is not None and matrix.dtype.kind == "f" and matrix.nnz > 4000:
                found[file.name] = matrix.tocsr()
    return sorted(found.items(), key=lambda pair: pair[1].nnz)


def call_ratios(matrix):
    x, y = (np.linspace(1, 2, size, dtype=matrix.dtype) for size in matrix.shape[::-1])
    operator, transpose = spbench.operator(matrix), matrix.T
    np.testing.assert_allclose(operator @ x, matrix @ x, atol=1e-4 * (abs(matrix) @ x).max())
    theirs, prepared, plain, theirs_turned, turned = medians(
        [
            lambda: matrix @ x,
            lambda: operator @ x,
            lambda: spbench.spmv(matrix, x),
            lambda: transpose @ y,
            lambda: spbench.spmv(transpose, y),
        ],
        iters=96,
    )
    return theirs, (theirs / prepared, theirs / plain, theirs_turned / turned)


def calls(*paths):
    heading("Calls", ["Matrix", "Entries", "SciPy", "operator", "spmv", "Transposed"])
    ratios = []
    for name, matrix in real_matrices(paths):
        seconds, found = call_ratios(matrix)
        ratios.append(found)
        row(name, f"{matrix.nnz:,}", duration(seconds), *map(times, found))
    row("geometric mean", "", "", *means(ratios))


def mkl_calls(matrix, x, y):
    """Its plain and its optimised product, both into an array that exists."""
    from spbench.kernels.peers.mkl_calls import Calls, Form, use_threads

    use_threads(default_threads())
    mkl, form = Calls(matrix.data, Widths(4, 4)), Form(nrhs=x.shape[1])
    csr = Csr(matrix.shape, matrix.indptr, matrix.indices, matrix.data)
    plain, optimized = mkl.create_csr(csr), mkl.create_csr(csr)
    mkl.optimize(optimized, form)
    return [mkl.multiplier(handle, 1, x, 0, y, form) for handle in (plain, optimized)]


def block_ratios(matrix, columns):
    """Beside SciPy both sides allocate the result, and beside oneMKL neither does."""
    x = np.random.default_rng(0).random((matrix.shape[1], columns))
    ours = partial(spbench.spmm, matrix, x)
    theirs, allocating = medians([lambda: matrix @ x, ours], iters=3)
    y = ours()
    np.testing.assert_allclose(y[:, -1], matrix @ x[:, -1], atol=1e-9)
    in_turns = [*mkl_calls(matrix, x, y), partial(ours, out=y)]
    *peers, in_place = medians(in_turns, iters=3, linger=BACKENDS["mkl"].linger)
    return theirs / allocating, min(peers) / in_place


def blocks(*inputs):
    heading("spmm", ["Input", "8: SciPy", "8: oneMKL", "64: SciPy", "64: oneMKL"])
    ratios = []
    for spec in inputs or ("fem3d:60", "counts:30000,9000,1500", *STANDARD):
        tuples = tuples_of(spec)
        matrix = spbench.build(tuples.rows, tuples.cols, tuples.values, tuples.shape)
        ratios.append([*block_ratios(matrix, 8), *block_ratios(matrix, 64)])
        row(spec, *map(times, ratios[-1]))
    row("geometric mean", *means(ratios))


def newton_steps():
    """The tuples and the right-hand side of each of ten steps, as scikit-fem makes them.

    The boundary keeps only its diagonal, so that no step needs to cut rows out.
    """
    import skfem
    from skfem.helpers import dot, grad

    @skfem.BilinearForm
    def jacobian(du, v, w):
        return dot(grad(du), grad(v)) + 3 * w.u**2 * du * v

    @skfem.LinearForm
    def residual(v, w):
        return dot(grad(w.u), grad(v)) + (w.u**3 - 2000) * v

    side = np.linspace(0, 1, 39)
    basis = skfem.Basis(skfem.MeshTet.init_tensor(side, side, side), skfem.ElementTetP1())
    u, edge = basis.zeros(), basis.get_dofs().all()
    for _ in range(10):
        tuples, right = jacobian.elemental(basis, u=u), -residual.assemble(basis, u=u)
        rows, cols = tuples.indices
        is_free = np.ones(len(u), bool)
        is_free[edge] = False
        values = np.where((is_free[rows] & is_free[cols]) | (rows == cols), tuples.data, 0)
        right[edge] = 0
        yield rows, cols, values, right
        u = u + cg(spbench.build(rows, cols, values, tuples.shape), right, rtol=1e-8)[0]


def with_scipy(steps):
    from scipy.sparse import coo_array

    for rows, cols, values, right in steps:
        matrix = coo_array((values, (rows, cols)), (len(right),) * 2).tocsr()
        yield cg(matrix, right, rtol=1e-8)[0]


def with_spbench(steps, layout):
    plan = matrix = None
    for rows, cols, values, right in steps:
        plan = plan or spbench.plan(rows, cols, (len(right),) * 2)
        if matrix is None:
            matrix = plan.build(values)
            operator = spbench.operator(matrix, layout=layout)
        else:
            operator.update(plan.build(values, out=matrix).data)
        yield cg(operator, right, rtol=1e-8)[0]


def newton():
    steps = list(newton_steps())
    ways = {"SciPy": with_scipy}
    ways |= {name: partial(with_spbench, layout=name) for name in ("csr", "auto")}
    seconds, expected = {name: [] for name in ways}, list(with_scipy(steps))
    for _ in range(5):
        for name, way in ways.items():
            start = perf_counter()
            changes = list(way(steps))
            seconds[name].append(perf_counter() - start)
            np.testing.assert_allclose(changes, expected, atol=1e-4)
    heading("Ten Newton steps: conversion and CG", ["Layout", "Time", "Speed-up"])
    found = {name: statistics.median(each) for name, each in seconds.items()}
    for name, median in found.items():
        row(name, duration(median), times(found["SciPy"] / median))


if __name__ == "__main__":
    jobs = {"calls": calls, "blocks": blocks, "newton": newton}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        raise SystemExit(__doc__)
    jobs[sys.argv[1]](*sys.argv[2:])
