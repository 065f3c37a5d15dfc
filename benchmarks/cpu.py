"""Prints the CPU tables of docs/performance.md: `python benchmarks/cpu.py [TABLE...]`."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from standard import (
    STANDARD,
    floor_share,
    geometric_mean,
    heading,
    median,
    problem_of,
    ratio,
    row,
    run,
    tuples_of,
)

from spbench.core.algebra import builtin_monoid
from spbench.core.types import TYPES
from spbench.kernels.library import default_threads
from spbench.measure.runner import Plan
from spbench.measure.sampling import Timing
from spbench.ops.build import BuildProblem
from spbench.ops.problem import Options, Problem
from spbench.ops.reduce import ReduceProblem
from spbench.workflows.bench import entrants

CORES = default_threads()
TIMING = Timing(budget=1.0, least=9)
Cases = Iterable[tuple[str, Problem]]


def compare(title: str, cases: Cases) -> None:
    plan = Plan(entrants(["c", "scipy", "graphblas"], [CORES, 1]), TIMING)
    heading(title, ["Input", "spbench", "SciPy", "GraphBLAS", "Speed-up", "Floor", "One thread"])
    threaded, serial = [], []
    for name, problem in cases:
        found = {(each.backend, each.threads): each for each in run(problem, plan)}
        ours, alone = found["c", CORES], found["c", 1]
        peers = median(found["scipy", 1]), median(found["graphblas", CORES])
        row(name, median(ours), *peers, ratio(ours), floor_share(ours), ratio(alone).split()[0])
        threaded.append(ours)
        serial.append(alone)
    row("geometric mean", "", "", "", geometric_mean(threaded), "", geometric_mean(serial))


def on_standard_inputs(op: str, options: Options) -> Cases:
    return ((spec, problem_of(op, spec, options)) for spec in STANDARD)


def builds(*cases: tuple[str, str]) -> Cases:
    for spec, order in cases:
        name = spec if order == "file" else f"{spec}, {order}"
        yield name, problem_of("build", spec, Options(), order)


def scalar_reductions() -> None:
    heading(
        "reduce to a scalar: speed-up, share of the floor", ["Input", "Type", "min", "max", "plus"]
    )
    plan = Plan(entrants(["c", "scipy", "graphblas"], [CORES]), TIMING)
    for spec in STANDARD:
        for of in (TYPES[name] for name in ("fp64", "fp32", "int32", "int8")):
            problem = problem_of("reduce", spec, Options(type=of))
            assert isinstance(problem, ReduceProblem)
            monoids = (builtin_monoid(name, of) for name in ("min", "max", "plus"))
            ours = (run(replace(problem, monoid=each), plan)[0] for each in monoids)
            row(spec, of.name, *(f"{ratio(each)}, {floor_share(each)}" for each in ours))


def small_inputs() -> None:
    operations = {
        "build": ("build", Options(), "shuffled"),
        "by row": ("build", Options(), "row"),
        "by column": ("build", Options(), "col"),
        "csr2coo": ("csr2coo", Options(), "file"),
        "min": ("reduce", Options(monoid="min"), "file"),
        "plus": ("reduce", Options(), "file"),
        "per row": ("reduce", Options(axis="rows"), "file"),
        "per column": ("reduce", Options(axis="cols"), "file"),
    }
    heading("Small inputs: spbench / the faster peer", ["Input", *operations])
    plan = Plan(entrants(["c", "scipy", "graphblas"], [CORES]), Timing(budget=0.1))

    def cells(spec: str) -> Iterator[str]:
        for op, options, order in operations.values():
            ours, *peers = run(problem_of(op, spec, options, order), plan)
            best = next(p for p in peers if ours.speedup and p.backend == ours.speedup.peer)
            yield f"{median(ours)} / {median(best)}"

    for n in (1000, 10000, 100000):
        for spec in (f"laplace2d:{round((n / 5) ** 0.5)}", f"uniform:{n // 10},{n // 10},{n}"):
            row(spec, *cells(spec))


def _status_bytes(field: str) -> int:
    match = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert match
    return int(match[1]) << 10


def scaling() -> None:
    """Unverified: the oracle would take minutes and most of the memory at the larger size."""
    heading("build: scaling and memory", ["Input", "Median", "Per tuple", "Work space / input"])
    plan = Plan(entrants(["c"], [CORES]), TIMING, verify=False)
    for spec in (
        *(STANDARD[2], "uniform:10485760,10485760,167772160"),
        *(STANDARD[1], "rmat:23,20", "uniform:1,16777216,16777216"),
    ):
        problem = problem_of("build", spec, Options(verify=False))
        assert isinstance(problem, BuildProblem)
        job = plan.entrants[0].backend.prepare(problem, plan.entrants[0].settings)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = _status_bytes("VmRSS")
        job.run(1)
        extra = _status_bytes("VmHWM") - before - problem.traffic.written
        (result,) = run(problem, plan)
        assert result.seconds
        per_tuple = result.seconds.median / problem.tuples.count * 1e9
        row(spec, median(result), f"{per_tuple:.2f}ns", f"{extra / problem.traffic.read:.2f}")
        tuples_of.cache_clear()


TABLES: dict[str, Callable[[], None]] = {
    "build": lambda: compare(
        "build, unsorted",
        builds((STANDARD[0], "shuffled"), *((spec, "file") for spec in STANDARD[1:])),
    ),
    "sorted": lambda: compare("build, sorted", builds((STANDARD[0], "row"), (STANDARD[0], "col"))),
    "csr2coo": lambda: compare("csr2coo", on_standard_inputs("csr2coo", Options())),
    "scalar": scalar_reductions,
    "rows": lambda: compare("reduce per row", on_standard_inputs("reduce", Options(axis="rows"))),
    "small": small_inputs,
    "scaling": scaling,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(TABLES):
        sys.exit(f"no table {unknown.pop()!r}; choose from {', '.join(TABLES)}")
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
