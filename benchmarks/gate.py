"""Measures how often the gate is right: `python benchmarks/gate.py [RUNS [TABLE...]]`.

Each run is a whole `spbench csr2coo` command. A slower plugin converts a share of the rows twice,
starting from a different row at each call. The load takes a core for 20 to 200 ms, and then rests
for about as long.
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
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path

from standard import heading, row

from spbench.bench.report.json import read
from spbench.bench.timing.comparison import compare

SPBENCH = [sys.executable, "-m", "spbench"]
EXAMPLE = Path(__file__).parent.parent / "examples/plugins/kernels.c"
COLUMNS = ["Machine", "New plugin", "Pass", "Slower", "Inconclusive"]
COLUMNS += ["Median ratio", "Median time", "Longest"]
INPUTS = ("laplace2d:300", "uniform:10000,10000,80000", "uniform:5000,5000,40000", "laplace3d:64")
POOLED_INPUTS = (
    *(f"laplace2d:{side}" for side in range(60, 220, 20)),
    *(f"laplace3d:{side}" for side in range(16, 34, 2)),
    *(f"uniform:{rows},{rows},{8 * rows}" for rows in range(50000, 80000, 10000)),
)
PLUGIN = """
#define spbench_plugin_csr2coo once
#include "EXAMPLE"
#undef spbench_plugin_csr2coo
SPBENCH_EXPORT spbench_status spbench_plugin_csr2coo(spbench_problem *p) {
    spbench_problem part = *p;
    static int turn;
    part.input.row_ptr = (int32_t *)p->input.row_ptr + p->rows / 10 * (turn++ % 10);
    part.rows = p->rows * EXTRA / 100;
    once(&part);
    return once(p);
}
"""
BURSTS = """
import random, time
while True:
    end = time.monotonic() + random.uniform(0.02, 0.2)
    while time.monotonic() < end:
        pass
    time.sleep(random.uniform(0.02, 0.2))
"""


def plugin(folder: Path, extra: int) -> Path:
    include = subprocess.check_output([*SPBENCH, "--include-dir"], text=True).strip()
    flags = "-O2", "-falign-functions=64", "-falign-loops=32", "-shared", "-fPIC", f"-I{include}"
    path = folder / f"extra{extra}.so"
    command = ["cc", *flags, f"-DEXTRA={extra}", "-xc", "-", "-o", path]
    subprocess.run(command, input=PLUGIN.replace("EXAMPLE", str(EXAMPLE)), text=True, check=True)
    return path


@contextmanager
def load(wanted: bool) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", BURSTS if wanted else ""]) as process:
        try:
            yield
        finally:
            process.kill()


@dataclass(frozen=True)
class Run:
    code: int
    seconds: float
    ratio: float
    by_mean: bool
    """Whether the geometric mean was found slower."""
    by_case: bool
    """Whether a single case was."""


def gate(base: Path, new: Path, threshold: str, specs: Sequence[str]) -> Run:
    plugins = f"--plugin=base={base}", f"--plugin=new={new}"
    flags = "--baseline=base", f"--fail-above={threshold}", "--format=json"
    inputs = [f"--gen={spec}" for spec in specs]
    start = time.perf_counter()
    done = subprocess.run([*SPBENCH, "csr2coo", *plugins, *flags, *inputs], capture_output=True)
    seconds = time.perf_counter() - start
    document = json.loads(done.stdout)
    pools = document["gate"]["pools"]
    ratio = pools[0]["ratio"] if pools else document["results"][1]["gate"]["ratio"]
    by_mean = any(pool["verdict"] == "slower" for pool in pools)
    return Run(done.returncode, seconds, ratio, by_mean, document["gate"]["slower"] > 0)


def cells(runs: Sequence[Run]) -> list[object]:
    codes, seconds = Counter(run.code for run in runs), [run.seconds for run in runs]
    return [
        *(codes[code] for code in (0, 1, 4)),
        f"{statistics.median(run.ratio for run in runs):.3f}",
        f"{statistics.median(seconds):.2f}s",
        f"{max(seconds):.1f}s",
    ]


def trials(extra: int) -> Iterator[tuple[str, str, Path, Path]]:
    """Yields a row's labels and its two plugins, while the machine is in the state of that row."""
    with tempfile.TemporaryDirectory() as folder:
        same, slower = plugin(Path(folder), 0), plugin(Path(folder), extra)
        for machine in ("idle", "loaded"):
            for name, new in (("the same", same), (f"{extra}% more work", slower)):
                with load(machine == "loaded"):
                    yield machine, name, same, new


def one_matrix(count: int) -> None:
    heading(f"{count} runs on one matrix, at 5%", COLUMNS)
    for machine, name, base, new in trials(10):
        runs = [gate(base, new, "5%", [INPUTS[k % len(INPUTS)]]) for k in range(count)]
        row(machine, name, *cells(runs))


def many_matrices(count: int) -> None:
    columns = [*COLUMNS[:2], "Runs", *COLUMNS[2:], "Mean slower", "A case slower"]
    heading(f"{count} runs on {len(POOLED_INPUTS)} matrices, at 2%", columns)
    for machine, name, base, new in trials(3):
        runs = [gate(base, new, "2%", POOLED_INPUTS) for _ in range(count)]
        causes = sum(run.by_mean for run in runs), sum(run.by_case for run in runs)
        row(machine, name, count, *cells(runs), *causes)


def stored_runs(count: int) -> None:
    """Compares every ordered pair of some runs of the same code, and with its times doubled."""
    heading(
        f"All pairs of {count} stored runs, at 5%", ["Machine", "False alarms", "Doubling found"]
    )
    inputs = [f"--gen={spec}" for spec in INPUTS]
    with tempfile.TemporaryDirectory() as folder:
        for machine in ("idle", "loaded"):
            runs, path = [], Path(folder, "run.json")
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


if __name__ == "__main__":
    run_count = int(sys.argv[1]) if sys.argv[1:] else 100
    for table in (one_matrix, stored_runs, many_matrices):
        if table.__name__ in sys.argv[2:] or not sys.argv[2:]:
            table(run_count)
