"""Measures how often the gate is right about other people's libraries.

    python benchmarks/gate.py RUNS [LIBRARY...] [MATRIX...]

Each run is a whole command that gates two builds of a plugin on four small matrices, at 5%. The
slower build spins after each call, for a tenth of the time that the call took. The load takes a
core for 20 to 200 ms, and then rests for about as long.

The libraries are in Debian's libsuitesparse-dev, libeigen3-dev and librsb-dev. `stored` stands for
`spbench compare` on separate runs.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from standard import heading, row

from spbench.bench.report.json import read
from spbench.bench.timing.comparison import compare

SPBENCH = [sys.executable, "-m", "spbench"]
HERE = Path(__file__).parent
GENERATED = "laplace2d:100", "uniform:10000,10000,80000", "rmat:12", "laplace3d:20"
COLUMNS = ["Library", "Machine", "New plugin", "Pass", "Slower", "Inconclusive"]
COLUMNS += ["Median ratio", "Median time", "Longest"]


class Library(NamedTuple):
    op: str
    source: Path
    flags: tuple[str, ...] = ()
    threads: int = 1


LIBRARIES = {
    "cxsparse": Library("csr2csc", HERE / "libraries/cxsparse.c", ("-lcxsparse",)),
    "eigen": Library(
        "csr2csc", HERE.parent / "examples/plugins/eigen.cpp", ("-I/usr/include/eigen3",)
    ),
    "librsb": Library("spmv", HERE / "libraries/librsb.c", ("-lrsb",)),
    "librsb-2": Library("spmv", HERE / "libraries/librsb.c", ("-lrsb",), threads=2),
    "scipy": Library("csr2csc", HERE / "libraries/with_scipy.py"),
}
SLOWER_C = """
#include <time.h>
#include "spbench.h"
#define spbench_plugin_{op} once
{source}
#undef spbench_plugin_{op}
static double now(void) {{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}}
SPBENCH_EXPORT spbench_status spbench_plugin_{op}(spbench_problem *p) {{
    const double start = now();
    const spbench_status status = once(p);
    for (const double end = start + 1.1 * (now() - start); now() < end;) {{}}
    return status;
}}
"""
SLOWER_PYTHON = """{source}
from time import perf_counter as now
once = {op}
def {op}(p):
    start = now()
    result = once(p)
    end = start + 1.1 * (now() - start)
    while now() < end:
        pass
    return result
"""
BURSTS = """
import random, time
while True:
    end = time.monotonic() + random.uniform(0.02, 0.2)
    while time.monotonic() < end:
        pass
    time.sleep(random.uniform(0.02, 0.2))
"""


def built(library: Library, stem: Path, is_slower: bool) -> Path:
    suffix, text = library.source.suffix, library.source.read_text()
    if is_slower:
        text = (SLOWER_PYTHON if suffix == ".py" else SLOWER_C).format(op=library.op, source=text)
    source, shared = stem.with_suffix(suffix), stem.with_suffix(".so")
    source.write_text(text)
    if suffix == ".py":
        return source
    include = subprocess.check_output([*SPBENCH, "--include-dir"], text=True).strip()
    flags = "-O2", "-DNDEBUG", "-falign-functions=64", "-shared", "-fPIC", f"-I{include}"
    compiler = "c++" if suffix == ".cpp" else "cc"
    subprocess.run([compiler, *flags, source, *library.flags, "-o", shared], check=True)
    return shared


@contextmanager
def load(wanted: bool) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", BURSTS if wanted else ""]) as process:
        try:
            yield
        finally:
            process.kill()


class Run(NamedTuple):
    code: int
    seconds: float
    ratio: float


def gate(library: Library, base: Path, new: Path, inputs: Sequence[str]) -> Run:
    plugins = f"--plugin=base={base}", f"--plugin=new={new}", f"--threads={library.threads}"
    flags = "--baseline=base", "--fail-above=5%", "--budget=5", "--format=json"
    start = time.perf_counter()
    done = subprocess.run([*SPBENCH, library.op, *plugins, *flags, *inputs], capture_output=True)
    seconds, verdict = time.perf_counter() - start, json.loads(done.stdout)["gate"]
    if not verdict or verdict["failed"]:
        sys.exit(done.stderr.decode())
    return Run(done.returncode, seconds, verdict["pools"][0]["ratio"])


def cells(runs: Sequence[Run]) -> list[object]:
    codes, seconds = Counter(run.code for run in runs), [run.seconds for run in runs]
    return [
        *(codes[code] for code in (0, 1, 4)),
        f"{statistics.median(run.ratio for run in runs):.3f}",
        f"{statistics.median(seconds):.1f}s",
        f"{max(seconds):.1f}s",
    ]


def gate_library(name: str, count: int, inputs: Sequence[str], folder: Path) -> None:
    library = LIBRARIES[name]
    base = built(library, folder / "base", is_slower=False)
    for label, is_slower in (("identical", False), ("10% slower", True)):
        new = built(library, folder / "a-new-build-with-a-longer-name", is_slower)
        for machine in ("idle", "loaded"):
            with load(machine == "loaded"):
                runs = [gate(library, base, new, inputs) for _ in range(count)]
            row(name, machine, label, *cells(runs))


def stored_runs(count: int, inputs: Sequence[str], folder: Path) -> None:
    """Compares every ordered pair of some runs of the same code, and with its times doubled."""
    heading(
        f"All pairs of {count} stored runs, at 5%", ["Machine", "False alarms", "Doubling found"]
    )
    for machine in ("idle", "loaded"):
        runs, path = [], folder / "run.json"
        with load(machine == "loaded"):
            for _ in range(count):
                command = *SPBENCH, "csr2coo", *inputs, f"--json={path}"
                subprocess.run(command, capture_output=True, check=True)
                runs.append(read(path))
        lows = [
            [change.low or 0 for change in compare(*pair, 0.05).changes]
            for pair in permutations(runs, 2)
        ]
        alarms = statistics.mean(max(cases) > 1.05 for cases in lows)
        found = statistics.mean(2 * low > 1.05 for cases in lows for low in cases)
        row(machine, f"{alarms:.1%} of commands", f"{found:.0%} of cases")


def main(count: int, words: Sequence[str]) -> None:
    known = [*LIBRARIES, "stored"]
    names = [word for word in words if word in known] or known
    inputs = [word for word in words if word not in known]
    inputs = inputs or [f"--gen={spec}" for spec in GENERATED]
    with tempfile.TemporaryDirectory() as folder:
        if libraries := [name for name in names if name in LIBRARIES]:
            heading(f"{count} runs of each", COLUMNS)
        for name in libraries:
            gate_library(name, count, inputs, Path(folder))
        if "stored" in names:
            stored_runs(count, inputs, Path(folder))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100, sys.argv[2:])
