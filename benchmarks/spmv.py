"""spmv on the standard inputs: CSR, the best layout and `spbench.spmv`, each beside its peer.

Run `python benchmarks/spmv.py [GENERATOR...]`. It needs the graphblas and mkl extras.
"""

import statistics
import sys
from collections.abc import Sequence
from functools import partial

from scipy import sparse
from standard import STANDARD, heading, median, problem_of, row, run

import spbench
from spbench.bench.problems.options import Options, Variant
from spbench.bench.problems.problem import Problem
from spbench.bench.problems.spmv import layouts_in
from spbench.bench.report.cells import times
from spbench.bench.timing.candidate import Candidate
from spbench.bench.timing.result import Result
from spbench.bench.timing.sampling import Sampler, Timing, sample
from spbench.kernels.backends import BACKENDS
from spbench.kernels.compiler.library import default_threads
from spbench.kernels.job import Settings, host_timer

INPUTS = ("fem3d:60", "counts:30000,9000,1500", *STANDARD)
LAYOUTS = layouts_in("all")
TIMING = Timing(iters=18)
PEERS = (("scipy", "csr"), ("graphblas", "csr"), ("mkl", "csr"), ("mkl", "optimized"))


def candidate(name: str, layout: str) -> Candidate:
    backend = BACKENDS[name]
    settings = Settings(default_threads() if backend.threaded else 1)
    backend.probe(settings)
    return Candidate(backend, settings, Variant(layout, 2 if layout == "bsr" else 0))


def seconds(result: Result) -> float:
    return result.seconds.median if result.seconds else float("inf")


def function_speedup(problem: Problem) -> float:
    arguments = problem.arguments
    row_ptr, col_idx, values, x, *_ = arguments.inputs.values()
    matrix = sparse.csr_array((values, col_idx, row_ptr), arguments.shape)
    calls = partial(spbench.spmv, matrix, x), lambda: matrix @ x
    ours, theirs = sample([Sampler(host_timer(call)) for call in calls], TIMING)
    return theirs.median / ours.median


def main(inputs: Sequence[str]) -> None:
    columns = ["CSR", "Fastest peer", "Speed-up", "Best layout", "Break-even", "oneMKL optimised"]
    heading("spmv", ["Input", *columns, "Speed-up", "Function"])
    candidates = [candidate("c", layout) for layout in LAYOUTS]
    candidates += [candidate(*peer) for peer in PEERS]
    ratios = []
    for spec in inputs:
        problem = problem_of("spmv", spec, Options())
        *results, optimized = run(problem, candidates, TIMING)
        csr, best = results[0], min(results[: len(LAYOUTS)], key=seconds)
        peer = min(results[len(LAYOUTS) :], key=seconds)
        plain, prepared = seconds(peer) / seconds(csr), seconds(optimized) / seconds(best)
        function = function_speedup(problem)
        ratios.append((plain, prepared, function))
        cells = [median(csr), f"{median(peer)}, {peer.backend}", times(plain)]
        cells += [f"{median(best)}, {best.layout}", best.break_even or "", median(optimized)]
        row(spec, *cells, times(prepared), times(function))
    plain, prepared, function = map(statistics.geometric_mean, zip(*ratios, strict=True))
    row("geometric mean", "", "", times(plain), "", "", "", times(prepared), times(function))


if __name__ == "__main__":
    main(sys.argv[1:] or INPUTS)
