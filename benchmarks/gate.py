"""Measures how often the gate is right: `python benchmarks/gate.py [RUNS]`.

Each run is a whole `spbench csr2coo` command. The slower plugin converts a tenth of the rows
twice, a different tenth at each call. The load takes a core for 20 to 200 ms, and then rests for
about as long.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from standard import heading, row

SPBENCH = [sys.executable, "-m", "spbench"]
EXAMPLE = Path(__file__).parent.parent / "examples/plugins/kernels.c"
INPUTS = ("laplace2d:300", "uniform:50000,50000,500000", "laplace3d:20", "laplace3d:64")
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


def gate(base: Path, new: Path, spec: str) -> tuple[int, float, dict[str, float]]:
    plugins = f"--plugin=base={base}", f"--plugin=new={new}"
    flags = "--baseline=base", "--fail-above=5%", "--format=json", f"--gen={spec}"
    start = time.perf_counter()
    done = subprocess.run([*SPBENCH, "csr2coo", *plugins, *flags], capture_output=True)
    seconds = time.perf_counter() - start
    return done.returncode, seconds, json.loads(done.stdout)["results"][1]["gate"]


def main(runs: int) -> None:
    columns = ["Machine", "New plugin", "Pass", "Slower", "Inconclusive"]
    heading(f"{runs} runs of the gate", [*columns, "Median ratio", "Median time", "Longest"])
    with tempfile.TemporaryDirectory() as folder:
        same, slower = plugin(Path(folder), 0), plugin(Path(folder), 10)
        for machine in ("idle", "loaded"):
            for name, new in (("the same", same), ("10% more work", slower)):
                with load(machine == "loaded"):
                    found = [gate(same, new, INPUTS[k % len(INPUTS)]) for k in range(runs)]
                codes, seconds, verdicts = zip(*found, strict=True)
                counts = [Counter(codes)[code] for code in (0, 1, 4)]
                ratio = statistics.median(verdict["ratio"] for verdict in verdicts)
                times = f"{statistics.median(seconds):.2f}s", f"{max(seconds):.1f}s"
                row(machine, name, *counts, f"{ratio:.3f}", *times)
                for k, (code, _, verdict) in enumerate(found):
                    if code != (new == slower):
                        print(INPUTS[k % len(INPUTS)], verdict, file=sys.stderr)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
