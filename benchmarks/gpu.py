"""Measures the GPU kernels beside their peers, and the Python functions beside CuPy's calls.

Run `python benchmarks/gpu.py [programs] [calls] [standard] [tenfold]`. The first two take the
tuples of captured.py's programs, as fp64 with 32-bit indices, which cuSPARSE has every call for.
Each result is checked against the C back end's.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import captured
import gpu_calls
import numpy as np
from standard import (
    STANDARD,
    TENFOLD,
    floor_share,
    geometric_mean,
    heading,
    median,
    ratio,
    row,
    run,
)

from spbench.bench.case import Setup
from spbench.bench.problems.build import BuildProblem
from spbench.bench.problems.coo2csr import Coo2csrProblem
from spbench.bench.problems.csr2coo import Csr2cooProblem
from spbench.bench.problems.csr2csc import Csr2cscProblem
from spbench.bench.problems.problem import Problem
from spbench.bench.problems.product import Operands, ProductProblem
from spbench.bench.problems.reduce import ReduceProblem
from spbench.bench.running import candidates_for
from spbench.bench.timing.result import Result
from spbench.bench.timing.sampling import Timing
from spbench.core.algebra import builtin_monoid, builtin_operator
from spbench.core.matrix import WIDTH_PAIRS, Coo
from spbench.core.types import TYPES
from spbench.files.read.generators import generate, uniform
from spbench.kernels.backends import BACKENDS
from spbench.kernels.canonical import canonical
from spbench.kernels.compiler.library import default_threads
from spbench.kernels.job import Settings

FP64, WIDTHS = TYPES["fp64"], WIDTH_PAIRS[0]
TIMING = Timing(budget=0.05, spread=0.02)
TARGETS = {"build": 1.4, "csr2csc": 1.3, "spmv": 1.3, "coo2csr": 1.3}
"""For the means over the programs."""

Measured = list[tuple[str, Result, Result]]
"""For one operation: each case's name, our result and the peer's."""


def shuffled(tuples: Coo) -> Coo:
    return tuples.take(np.random.default_rng(0).permutation(tuples.count))


def program_tuples(name: str) -> Coo:
    coo = captured.tuples_of(name)
    return Coo(coo.shape, *(index.astype(np.int32) for index in coo.coords), coo.data.astype(float))


def cases(spec: str) -> Iterator[tuple[str, str, Problem]]:
    """The operation, the variant and the problem."""
    tuples = program_tuples(spec) if spec in captured.PROGRAMS else generate(spec, FP64)
    plus = builtin_operator("plus", FP64)
    if spec.startswith("laplace"):
        yield "build", "by row", BuildProblem(tuples, plus, FP64, WIDTHS)
        tuples = shuffled(tuples)
    yield "build", "", BuildProblem(tuples, plus, FP64, WIDTHS)
    matrix = canonical(tuples, compact=False).csr
    yield "csr2coo", "", Csr2cooProblem(matrix)
    yield "coo2csr", "", Coo2csrProblem(matrix)
    yield "csr2csc", "", Csr2cscProblem(matrix)
    yield "spmv", "", ProductProblem(Operands(matrix, alpha=1, beta=0))
    if spec.startswith("rmat"):  # a scalar reduction sees nothing of a matrix but its values
        draws = uniform(0, "values", 200, matrix.nnz) - 100
        for value_type in (TYPES[name] for name in ("fp64", "fp32", "int32", "int8")):
            typed = replace(
                matrix,
                values=(draws if value_type.kind == "i" else matrix.values).astype(
                    value_type.dtype
                ),
            )
            for name in ("min", "max", "plus"):
                yield (
                    "reduce",
                    f"{name} {value_type.name}",
                    ReduceProblem(typed, builtin_monoid(name, value_type), "all"),
                )
    yield "reduce per row", "", ReduceProblem(matrix, builtin_monoid("plus", FP64), "rows")


def require_as_on_the_cpu(problem: Problem) -> None:
    settings = Settings(default_threads())
    ours, expected = (BACKENDS[name].prepare(problem, settings).fetch() for name in ("cuda", "c"))
    if isinstance(problem, ReduceProblem):
        slack = 1e-5 if problem.monoid.name == "plus" and ours.values.dtype.kind == "f" else 0
        right = np.array_equal(ours.present, expected.present)
        right &= np.allclose(
            ours.values[expected.present], expected.values[expected.present], slack, slack
        )
    elif isinstance(problem, ProductProblem):
        right = np.allclose(ours["y"], expected["y"], 1e-9, 1e-9)
    elif isinstance(problem, BuildProblem):
        right = all(map(np.array_equal, vars(ours).values(), vars(expected).values()))
    else:
        right = all(np.array_equal(ours[name], expected[name]) for name in expected)
    if not right:
        raise SystemExit(f"{problem.op}: the GPU and the CPU differ")


def table(title: str, specs: Sequence[str]) -> None:
    candidates = candidates_for(Setup(["cuda", "cusparse"]))
    heading(title, ["Operation", "Input", "spbench", "Peer", "Speed-up", "Floor", "Peer's call"])
    found: dict[str, Measured] = defaultdict(list)
    for spec in specs:
        for op, variant, problem in cases(spec):
            require_as_on_the_cpu(problem)
            ours, peer = run(problem, candidates, TIMING, verify=False)
            found[op].append((f"{spec} {variant}".strip(), ours, peer))
    for op, results in found.items():
        for name, ours, peer in results:
            call = peer.kernel.name if peer.kernel else "-"
            row(op, name, median(ours), median(peer), ratio(ours), floor_share(ours), call)
        target = f"target {TARGETS[op]}x" if title == "Programs" and op in TARGETS else ""
        row(
            op, "geometric mean", "", "", geometric_mean(ours for _, ours, _ in results), "", target
        )


if __name__ == "__main__":
    print(BACKENDS["cuda"].probe(Settings()), "|", BACKENDS["cusparse"].probe(Settings()))
    programs = captured.available()
    tables = {
        "programs": lambda: table("Programs", programs),
        "calls": lambda: gpu_calls.table(programs, program_tuples),
        "standard": lambda: table("Standard", STANDARD),
        "tenfold": lambda: table("Tenfold", TENFOLD),
    }
    for name in sys.argv[1:] or tables:
        tables[name]()
