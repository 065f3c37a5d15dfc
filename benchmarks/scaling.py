"""Measures build's time and memory at the standard size, and at ten times that.

It is unverified: the oracle would take minutes and most of the memory at the larger size.
"""

import re
from pathlib import Path

from standard import STANDARD, TENFOLD, heading, median, problem_of, row, run, tuples_of

from spbench.bench.case import Setup
from spbench.bench.problems.build import BuildProblem
from spbench.bench.problems.options import Options
from spbench.bench.running import candidates_for
from spbench.bench.timing.sampling import Timing

ONE_ROW = "uniform:1,16777216,16777216"


def status_bytes(field: str) -> int:
    match = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert match
    return int(match[1]) << 10


if __name__ == "__main__":
    heading("build: scaling and memory", ["Input", "Median", "Per tuple", "Work space / input"])
    (ours,) = candidates_for(Setup())
    for spec in (STANDARD[2], TENFOLD[2], STANDARD[1], TENFOLD[1], ONE_ROW):
        problem = problem_of("build", spec, Options(verify=False))
        assert isinstance(problem, BuildProblem)
        job = ours.backend.prepare(problem, ours.settings)
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before = status_bytes("VmRSS")
        job.run(1)
        extra = status_bytes("VmHWM") - before - problem.traffic.written
        (result,) = run(problem, [ours], Timing(budget=1.0, least=9), verify=False)
        assert result.seconds
        per_tuple = result.seconds.median / problem.tuples.count * 1e9
        row(spec, median(result), f"{per_tuple:.2f}ns", f"{extra / problem.traffic.read:.2f}")
        tuples_of.cache_clear()
