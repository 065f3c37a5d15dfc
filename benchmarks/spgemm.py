"""spgemm on the products that real programs make, as a user calls it, beside its peers.

uv run --group programs --extra mkl --extra graphblas python benchmarks/spgemm.py [FOLDER...]

The files' matrices are squared, or multiplied by their transposes. For GraphBLAS and oneMKL only
the library's own calls are timed, with the sort of the result.
"""

import sys

import numpy as np
from scipy import sparse
from solvers import counts, graph, means, medians, real_matrices
from standard import heading, row

import spbench
from spbench.bench.report.cells import duration, times
from spbench.bench.timing.sampling import Sampler, Timing, sample
from spbench.kernels.backends import BACKENDS
from spbench.kernels.compiler.library import default_threads
from spbench.kernels.job import Settings, host_timer
from spbench.kernels.requests import KernelCall
from spbench.ops.inputs import as_csr
from spbench.ops.spgemm import arguments_of, with_common_widths

LIBRARIES = "graphblas", "mkl"


def multigrid(name, matrix):
    import pyamg

    level = pyamg.smoothed_aggregation_solver(sparse.csr_matrix(matrix), max_levels=2).levels[0]
    a, p, r = map(sparse.csr_array, (level.A, level.P, level.R))
    yield f"{name}: R A", r, a
    yield f"{name}: (R A) P", r @ a, p


def products(paths):
    import pyamg

    yield from multigrid("AMG, 2D Poisson", pyamg.gallery.poisson((700, 700), format="csr"))
    yield from multigrid("AMG, 3D Poisson", pyamg.gallery.poisson((64, 64, 64), format="csr"))
    yield from multigrid("AMG, elasticity", pyamg.gallery.linear_elasticity((250, 250))[0])
    for name, matrix in (
        ("power-law graph, squared", graph(100_000, 3)),
        ("random graph, squared", sparse.random_array((10**6,) * 2, density=4e-6, rng=0).tocsr()),
    ):
        yield name, matrix, matrix
    documents = counts(4000, 30_000, 80)
    yield "documents by their transpose", documents, documents.T.tocsr()
    for name, matrix in real_matrices(paths):
        matrix = matrix.astype(float)
        yield name, matrix, matrix if matrix.shape[0] == matrix.shape[1] else matrix.T.tocsr()


def sorted_by_scipy(a, b):
    c = a @ b
    c.sort_indices()
    return c


def over_libraries(a, b, entries):
    factors = with_common_widths(*(as_csr(m, None, canonical=True) for m in (a, b)), entries)
    request, settings = KernelCall(arguments_of(*factors, entries)), Settings(default_threads())
    samplers = [Sampler(host_timer(lambda: spbench.spgemm(a, b)), linger=BACKENDS["c"].linger)]
    for backend in map(BACKENDS.get, LIBRARIES):
        backend.probe(settings)
        samplers.append(Sampler(backend.prepare(request, settings).run, linger=backend.linger))
    ours, *theirs = (seconds.median for seconds in sample(samplers, Timing(iters=7)))
    return min(theirs) / ours


def main(paths):
    names = ["Product", "Entries of C", "Time", "A @ B", "Sorted", "GraphBLAS or oneMKL"]
    heading("spgemm", names)
    ratios = []
    for name, a, b in products(paths):
        c = spbench.spgemm(a, b)
        assert not np.any((c - a @ b).data), name
        calls = lambda: spbench.spgemm(a, b), lambda: a @ b, lambda: sorted_by_scipy(a, b)  # noqa: B023
        ours, plain, in_order = medians(calls, iters=7)
        ratios.append((plain / ours, in_order / ours, over_libraries(a, b, c.nnz)))
        row(name, f"{c.nnz:,}", duration(ours), *map(times, ratios[-1]))
    row("geometric mean", "", "", *means(ratios))
    row("worst", "", "", *(times(min(column)) for column in zip(*ratios, strict=True)))


if __name__ == "__main__":
    main(sys.argv[1:])
