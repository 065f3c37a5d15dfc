"""The products as a solver calls them from Python, beside SciPy on the same objects.

uv run --group programs --extra mkl python benchmarks/solvers.py calls FOLDER_OR_FILE...
uv run --group programs --extra mkl python benchmarks/solvers.py blocks [GENERATOR...]
uv run --group programs --extra mkl python benchmarks/solvers.py newton
uv run --group programs --extra mkl python benchmarks/solvers.py programs [NAME...]
"""

import cProfile
import pstats
import statistics
import sys
import warnings
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg, svds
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
    theirs, prepared, plain, theirs_transposed, transposed = medians(
        [
            lambda: matrix @ x,
            lambda: operator @ x,
            lambda: spbench.spmv(matrix, x),
            lambda: transpose @ y,
            lambda: spbench.spmv(transpose, y),
        ],
        iters=96,
    )
    return theirs, (theirs / prepared, theirs / plain, theirs_transposed / transposed)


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
    for rows, cols, values, right in steps:
        matrix = sparse.coo_array((values, (rows, cols)), (len(right),) * 2).tocsr()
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


def counts(rows, cols, per_row):
    """Like words in documents, or genes in cells: a few columns are common, and most are rare."""
    rng = np.random.default_rng(0)
    weights = rng.permutation(1 / (np.arange(cols) + 20))
    columns = rng.choice(cols, rows * per_row, p=weights / weights.sum()).astype(np.int32)
    places = np.repeat(np.arange(rows, dtype=np.int32), per_row), columns
    return sparse.coo_array((np.ones(len(columns)), places), (rows, cols)).tocsr()


def graph(nodes, edges_per_node):
    import networkx

    matrix = networkx.to_scipy_sparse_array(
        networkx.barabasi_albert_graph(nodes, edges_per_node, 0)
    )
    arrays = matrix.data.astype(float), matrix.indices.astype("i4"), matrix.indptr.astype("i4")
    return sparse.csr_array(arrays, matrix.shape)


def truncated_svd(matrix):
    from sklearn.decomposition import TruncatedSVD

    return TruncatedSVD(50, random_state=0).fit(matrix).singular_values_


def pca(matrix):
    from sklearn.decomposition import PCA

    return PCA(20, random_state=0).fit(matrix).singular_values_


def logistic_regression(matrix):
    from sklearn.linear_model import LogisticRegression

    labels = np.random.default_rng(0).integers(2, size=matrix.shape[0])
    with warnings.catch_warnings(action="ignore"):  # Both sides stop after as many steps.
        return LogisticRegression(max_iter=30).fit(matrix, labels).score(matrix, labels)


def singular_values(matrix):
    return svds(matrix, 10, rng=0, return_singular_vectors=False)


def pagerank(matrix):
    """NetworkX's power iteration, for a graph in which every node has an edge."""
    shares, ranks = 1 / matrix.sum(axis=1), np.full(matrix.shape[0], 1 / matrix.shape[0])
    for _ in range(50):
        ranks = 0.85 * ((ranks * shares) @ matrix) + 0.15 / len(ranks)
    return ranks


def conjugate_gradients(matrix):
    return cg(matrix, np.ones(matrix.shape[0]), rtol=1e-10)[0]


def multigrid(matrix):
    import pyamg

    return pyamg.ruge_stuben_solver(matrix).solve(np.ones(matrix.shape[0]), tol=1e-10)


def laplacian(side):
    tuples = tuples_of(f"laplace3d:{side}")
    return spbench.build(tuples.rows, tuples.cols, tuples.values, tuples.shape)


_LARGE_COUNTS, _SMALL_COUNTS = partial(counts, 20_000, 10_000, 600), partial(counts, 300, 200, 10)
PROGRAMS = {
    "TruncatedSVD": (truncated_svd, _LARGE_COUNTS),
    "PCA": (pca, _LARGE_COUNTS),
    "LogisticRegression": (logistic_regression, _LARGE_COUNTS),
    "svds": (singular_values, _LARGE_COUNTS),
    "PageRank": (pagerank, partial(graph, 300_000, 8)),
    "cg": (conjugate_gradients, partial(laplacian, 80)),
    "PyAMG": (multigrid, partial(laplacian, 50)),
    "medium PCA": (pca, partial(counts, 3000, 2000, 40)),
    "medium cg": (conjugate_gradients, partial(laplacian, 24)),
    "small TruncatedSVD": (truncated_svd, _SMALL_COUNTS),
    "small svds": (singular_values, _SMALL_COUNTS),
    "small PageRank": (pagerank, partial(graph, 200, 3)),
    "small cg": (conjugate_gradients, partial(laplacian, 8)),
}


def sparse_share(call):
    """The share of a call's time that SciPy's compiled sparse routines take."""
    profile = cProfile.Profile()
    profile.runcall(call)
    stats = pstats.Stats(profile)
    own_times = (entry[2] for (*_, name), entry in stats.stats.items() if "_sparsetools" in name)
    return sum(own_times) / stats.total_tt


def programs(*names):
    """The one changed line is `matrix = spbench.csr_array(matrix)`, which is inside the clock."""
    heading("Whole programs", ["Program", "Entries", "With SciPy", "Sparse share", "Speed-up"])
    for name in names or PROGRAMS:
        program, make_matrix = PROGRAMS[name]
        matrix = make_matrix()
        theirs, ours = partial(program, matrix), partial(with_one_line, program, matrix)
        np.testing.assert_allclose(ours(), theirs(), rtol=1e-2 if "Logistic" in name else 1e-6)
        before, after = medians([theirs, ours], iters=5 if matrix.nnz > 10**6 else 40)
        share = f"{sparse_share(theirs):.0%}"
        row(name, f"{matrix.nnz:,}", duration(before), share, times(before / after))


def with_one_line(program, matrix):
    return program(spbench.csr_array(matrix))


if __name__ == "__main__":
    jobs = {"calls": calls, "blocks": blocks, "newton": newton, "programs": programs}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        raise SystemExit(__doc__)
    jobs[sys.argv[1]](*sys.argv[2:])
