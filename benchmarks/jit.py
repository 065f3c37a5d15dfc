"""Measures compiled kernels beside built-in and generic ones: `python benchmarks/jit.py`."""

import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from standard import STANDARD, floor_share, heading, median, problem_of, row, run

from spbench.bench.problems.options import Options
from spbench.bench.problems.reduce import AXES, ReduceProblem
from spbench.bench.report.cells import duration
from spbench.bench.timing.candidate import Candidate
from spbench.bench.timing.sampling import Sampler, Timing, sample
from spbench.core.definitions_file import read_definitions
from spbench.core.types import TYPES
from spbench.kernels.backends import BACKENDS
from spbench.kernels.compiler.library import default_threads
from spbench.kernels.job import Settings

EXAMPLES = str(Path(__file__).parent.parent / "examples/definitions.toml")
USER_PLUS = '[monoid.sum]\ntype = "fp64"\nop = "z = x + y;"\nidentity = "0"\n'
C, CORES, TIMING = BACKENDS["c"], Settings(default_threads()), Timing(budget=1.0, least=9)

# The command is imported first, so the time includes only the imports that a look-up adds.
LOOK_UP = """
import sys, time, spbench.cli.operation
from spbench.core.definitions_file import read_definitions
from spbench.kernels.compiler import families, library, lookup, spec
monoid, isa = read_definitions([sys.argv[1]]).monoids["absmax"], library.current_isa()
start = time.perf_counter()
lookup.look_up(spec.Spec(families.REDUCE[sys.argv[2]], monoid, monoid.type), isa)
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
        pair = [Sampler(C.prepare(case[name], CORES).run) for name in ("sum", "plus")]
        users, built_in = sample(pair, TIMING)
        usual = Candidate(C, CORES)
        not_compiled = Candidate(C, replace(CORES, jit="off"))
        not_fused = Candidate(C, replace(CORES, fuse=False))
        absmax, generic = run(case["absmax"], [usual, not_compiled], TIMING)
        (argmin,) = run(case["argmin"], [usual], TIMING)
        fused, separate = run(case["min,max,plus"], [usual, not_fused], TIMING)
        assert absmax.seconds and generic.seconds and fused.seconds and separate.seconds
        row(
            *(spec, f"{users.median / built_in.median:.2f}", floor_share(absmax)),
            *(f"{generic.seconds.median / absmax.seconds.median:.0f}x", floor_share(argmin)),
            *(median(fused), f"{separate.seconds.median / fused.seconds.median:.2f}x"),
        )


def compilation(folder: Path) -> None:
    heading("Compilation of `absmax`", ["Kernel", "Cold", "Empty C file", "Ratio", "Warm look-up"])
    (folder / "empty.c").touch()
    for axis in AXES:
        family = f"reduce_{axis}"
        rounds = []
        for turn in range(9):
            cache = {"XDG_CACHE_HOME": str(folder / f"{family}{turn}"), "SPBENCH_CACHE": ""}
            command = [sys.executable, "-c", LOOK_UP, EXAMPLES, axis]
            cold = float(subprocess.check_output(command, env=os.environ | cache))
            warm = float(subprocess.check_output(command, env=os.environ | cache))
            start = perf_counter()
            subprocess.run(["cc", "-shared", "-fPIC", "empty.c"], cwd=folder, check=True)
            rounds.append([cold, warm, perf_counter() - start])
        cold, warm, empty = map(statistics.median, zip(*rounds, strict=True))
        row(family, duration(cold), duration(empty), f"{cold / empty:.1f}", duration(warm))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compilation(Path(scratch))
        speeds(Path(scratch))
