"""Prints the tables of docs/performance.md on compiled kernels: `python benchmarks/jit.py`."""

import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from standard import STANDARD, floor_share, heading, median, problem_of, row, run

from spbench.backends import BACKENDS
from spbench.backends.job import Settings
from spbench.compiler.library import default_threads
from spbench.core.types import TYPES
from spbench.files.definitions import read_definitions
from spbench.measure.runner import Entrant, Plan
from spbench.measure.sampling import Contender, Timing, sample
from spbench.ops.reduce import ReduceProblem
from spbench.problems.options import Options
from spbench.report.cells import duration

EXAMPLES = str(Path(__file__).parent.parent / "examples/definitions.toml")
USER_PLUS = '[monoid.sum]\ntype = "fp64"\nop = "z = x + y;"\nidentity = "0"\n'
C, CORES, TIMING = BACKENDS["c"], Settings(default_threads()), Timing(budget=1.0, least=9)

# In a process that has loaded the command, so that it pays for whatever only a look-up imports.
LOOK_UP = """
import sys, time, spbench.cli.operation
from spbench.files.definitions import read_definitions
from spbench.compiler import encoding, library, lookup
monoid, isa = read_definitions([sys.argv[1]]).monoids["absmax"], library.current_isa()
start = time.perf_counter()
lookup.look_up(encoding.Spec(sys.argv[2], monoid, monoid.type), isa)
print(time.perf_counter() - start)
"""


def speeds(folder: Path) -> None:
    (folder / "plus.toml").write_text(USER_PLUS)
    names = read_definitions([EXAMPLES, str(folder / "plus.toml")])
    columns = ["User's `plus` / built-in", "`absmax`: floor", "Over generic", "`argmin`: floor"]
    heading("Compiled kernels", ["Input", *columns, "`min,max,plus`", "Over separate passes"])
    for spec in STANDARD:
        problem = problem_of("reduce", spec, Options())
        assert isinstance(problem, ReduceProblem)
        case = {
            name: replace(problem, monoid=names.monoid(name, TYPES["fp64"], None))
            for name in ("sum", "plus", "absmax", "argmin", "min,max,plus")
        }
        pair = [Contender(C.prepare(case[name], CORES).run) for name in ("sum", "plus")]
        users, built_in = sample(pair, TIMING)
        (absmax, generic), (argmin,), (fused, separate) = (
            run(case[name], Plan([Entrant(C, each) for each in (CORES, *rivals)], TIMING))
            for name, rivals in (
                ("absmax", [replace(CORES, jit="off")]),
                ("argmin", []),
                ("min,max,plus", [replace(CORES, fuse=False)]),
            )
        )
        assert absmax.seconds and generic.seconds and fused.seconds and separate.seconds
        row(
            *(spec, f"{users.median / built_in.median:.2f}", floor_share(absmax)),
            *(f"{generic.seconds.median / absmax.seconds.median:.0f}x", floor_share(argmin)),
            *(median(fused), f"{separate.seconds.median / fused.seconds.median:.2f}x"),
        )


def compilation(folder: Path) -> None:
    heading("Compilation of `absmax`", ["Kernel", "Cold", "Empty C file", "Ratio", "Warm look-up"])
    (folder / "empty.c").touch()
    for family in ("reduce_all", "reduce_rows", "reduce_cols"):
        rounds = []
        for turn in range(9):
            cache = {"XDG_CACHE_HOME": str(folder / f"{family}{turn}"), "SPBENCH_CACHE": ""}
            command = [sys.executable, "-c", LOOK_UP, EXAMPLES, family]
            times = [float(subprocess.check_output(command, env=os.environ | cache)) for _ in "cw"]
            start = perf_counter()
            subprocess.run(["cc", "-shared", "-fPIC", "empty.c"], cwd=folder, check=True)
            rounds.append([*times, perf_counter() - start])
        cold, warm, empty = map(statistics.median, zip(*rounds, strict=True))
        row(family, duration(cold), duration(empty), f"{cold / empty:.1f}", duration(warm))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compilation(Path(scratch))
        speeds(Path(scratch))
