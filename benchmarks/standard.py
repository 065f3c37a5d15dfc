"""The standard inputs, and the measurement of one case on them."""

import statistics
from collections.abc import Iterable, Sequence
from functools import lru_cache

from spbench.bench.problems import operation
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.bench.problems.problem import Problem
from spbench.bench.report.cells import duration, three_digits
from spbench.bench.timing.candidate import Candidate
from spbench.bench.timing.result import MatrixInfo, Result
from spbench.bench.timing.runner import measure
from spbench.bench.timing.sampling import Timing
from spbench.core.matrix import Coo
from spbench.core.types import TYPES
from spbench.files.read.generators import generate

STANDARD = (
    "laplace3d:128",
    "rmat:20,16",
    "uniform:1048576,1048576,16777216",
    "uniform:8388608,8388608,16777216",
)
TENFOLD = (
    "laplace3d:276",
    "rmat:23,20",
    "uniform:10485760,10485760,167772160",
    "uniform:83886080,83886080,167772160",
)


@lru_cache(maxsize=1)
def tuples_of(spec: str, type_name: str = "fp64") -> Coo:
    return generate(spec, TYPES[type_name])


def problem_of(op: str, spec: str, options: Options) -> Problem:
    tuples = tuples_of(spec, (options.stored or TYPES["fp64"]).name)
    return operation(op).make(Operand(tuples, spec, generated=True), options)


def run(
    problem: Problem, candidates: Sequence[Candidate], timing: Timing, verify: bool = True
) -> list[Result]:
    """Measures a problem. A wrong or failed result stops the benchmark."""
    results = measure(
        problem, MatrixInfo("", 0, 0, problem.nnz, 0, "", 0), candidates, timing, verify=verify
    )
    for result in results:
        if result.status not in ("success", "not_implemented"):
            raise SystemExit(f"{result.backend}: {result.status}: {result.message}")
    return results


def median(result: Result) -> str:
    return duration(result.seconds.median) if result.seconds else "-"


def ratio(result: Result) -> str:
    if not (speedup := result.speedup):
        return "-"
    return (
        f"{three_digits(speedup.ratio)}x ({three_digits(speedup.low)}-{three_digits(speedup.high)})"
    )


def floor_share(result: Result) -> str:
    return f"{result.floor_fraction:.0%}" if result.floor_fraction else "-"


def geometric_mean(results: Iterable[Result]) -> str:
    ratios = [result.speedup.ratio for result in results if result.speedup]
    return f"{three_digits(statistics.geometric_mean(ratios))}x" if ratios else "-"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title: str, names: Sequence[str]) -> None:
    print(f"\n### {title}\n")
    row(*names)
    row("---", *["--:"] * (len(names) - 1))
