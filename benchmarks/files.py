"""Prints the tables of docs/performance.md on files:

    python benchmarks/files.py [TABLE...] [--released COMMAND]

COMMAND is the `spbench` of an earlier release, which the table `counts` compares with.
It needs about 3 GB in $TMPDIR."""

import argparse
import gzip
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import scipy.io
from isal import igzip
from scipy import sparse
from standard import STANDARD, heading, median, ratio, row, run, tuples_of

from spbench.bench.case import Setup
from spbench.bench.problems.read import ReadProblem
from spbench.bench.problems.write import WriteProblem
from spbench.bench.report.cells import duration
from spbench.bench.running import candidates_for
from spbench.bench.timing.sampling import Sampler, Timing, sample
from spbench.core.types import TYPES
from spbench.files.flow.stored import Stored
from spbench.files.formats.options import Reading
from spbench.files.read.generators import generate
from spbench.files.read.opening import read_stored
from spbench.kernels.compiler.library import default_threads
from spbench.kernels.job import host_timer

SCRATCH = tempfile.TemporaryDirectory()
FOLDER, CORES = Path(SCRATCH.name), default_threads()
SPBENCH = [sys.executable, "-m", "spbench"]
SCIPY_SCRIPT = """
import sys, scipy.io, scipy.sparse
scipy.sparse.save_npz(sys.argv[2], scipy.io.mmread(sys.argv[1]).tocsr(), compressed=False)
"""
# A child's ru_maxrss starts at its parent's, so the child reads its own peak.
PEAK = """
import atexit, pathlib, re
status = pathlib.Path("/proc/self/status")
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status.read_text())[1]))
"""
# For the same reason, a small process launches the commands whose code cannot be added to.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@cache
def file_of(field: str) -> Path:
    """A Matrix Market file with this field, as SciPy writes it."""
    tuples = tuples_of(STANDARD[2], "int64" if field == "integer" else "fp64")
    matrix = sparse.coo_array((tuples.values, (tuples.rows, tuples.cols)), tuples.shape)
    scipy.io.mmwrite(FOLDER / f"{field}.mtx", matrix, field=field)
    return FOLDER / f"{field}.mtx"


@cache
def gzipped(field: str) -> Path:
    with (
        file_of(field).open("rb") as plain,
        gzip.open(FOLDER / f"{field}.mtx.gz", "wb", 1) as packed,
    ):
        shutil.copyfileobj(plain, packed)
    return FOLDER / f"{field}.mtx.gz"


def in_turns(*calls: Callable[[], object], samples: int = 6) -> list[float]:
    samplers = [Sampler(host_timer(call)) for call in calls]
    return [seconds.median for seconds in sample(samplers, Timing(iters=samples))]


def read_and_write() -> None:
    heading(
        "Reading and writing", ["Operation", "Field", "spbench", "SciPy", "Speed-up", "One thread"]
    )
    candidates = candidates_for(Setup(["c", "scipy"], threads=[CORES, 1]), "read")
    for field in ("real", "integer", "pattern"):
        path = file_of(field)
        stored = read_stored(path)
        problems = [ReadProblem(path, stored, 0, Reading())]
        if not stored.pattern:
            size = path.stat().st_size
            problems.append(WriteProblem(FOLDER / "out.mtx", Stored(stored.batches), 0, size))
        for problem in problems:
            results = run(problem, candidates, Timing(iters=6), verify=problem.op == "read")
            found = {(result.backend, result.threads): result for result in results}
            ours, peer, alone = found["c", CORES], found["scipy", CORES], found["c", 1]
            row(problem.op, field, median(ours), median(peer), ratio(ours), ratio(alone).split()[0])


def compressed() -> None:
    heading(".mtx.gz", ["Field", "spbench", "Inflating alone", "Ratio", "Python's `gzip` alone"])

    def inflate(opener: Callable[[Path], gzip.GzipFile], path: Path) -> None:
        buffer = bytearray(1 << 20)
        with opener(path) as stream:
            while stream.readinto(buffer):
                pass

    for field in ("integer", "real"):
        path = gzipped(field)
        ours, alone, usual = in_turns(
            partial(read_stored, path),
            partial(inflate, igzip.open, path),
            partial(inflate, gzip.open, path),
        )
        row(field, duration(ours), duration(alone), f"{ours / alone:.2f}", duration(usual))


def processes() -> None:
    heading("Whole processes", ["Command", "spbench", "Peer", "Speed-up"])
    paths = [file_of("real"), FOLDER / "out.npz"]
    tiny = Path(__file__).parent.parent / "matrices/ring.mtx"

    def process(*words: object) -> Callable[[], object]:
        def call() -> None:
            paths[1].unlink(missing_ok=True)
            subprocess.run(list(map(str, words)), check=True, capture_output=True)

        return call

    for name, ours, peer, rounds in (
        (
            "`convert` to .npz, beside a SciPy script",
            ["convert", *paths],
            [SCIPY_SCRIPT, *paths],
            7,
        ),
        (
            "`info` on a tiny file, beside `import scipy.io`",
            ["info", tiny],
            ["import scipy.io"],
            21,
        ),
    ):
        our_time, peer_time = in_turns(
            process(*SPBENCH, *ours), process(sys.executable, "-c", *peer), samples=rounds
        )
        row(name, duration(our_time), duration(peer_time), f"{peer_time / our_time:.2f}x")


def memory() -> None:
    heading("Peak memory of the process", ["Task", "Peak", "Tuples", "Ratio"])
    path = file_of("real")
    tuples = read_stored(path).tuples
    size = sum(np.asarray(array).nbytes for array in (tuples.rows, tuples.cols, tuples.values))
    command = "from spbench.cli.main import main; main({!r})".format
    for name, code in {
        "read a file": f"import spbench; spbench.read({str(path)!r})",
        "read a stream": "import spbench; spbench.read('-')",
        "convert to .npz": command(["convert", str(path), str(FOLDER / "out.npz")]),
        "convert to .mtx": command(["convert", str(path), str(FOLDER / "out.mtx")]),
    }.items():
        with path.open("rb") as stream:
            done = subprocess.run(
                [sys.executable, "-c", PEAK + code], stdin=stream, capture_output=True, check=True
            )
        peak = int(done.stdout) << 10
        row(name, f"{peak / 1e6:.0f} MB", f"{size / 1e6:.0f} MB", f"{peak / size:.2f}")


@cache
def counts_file(kind: str) -> Path:
    """A single-cell count matrix: "integer" or "real" in column order, or "shuffled" and real."""
    tuples = generate("counts:30000,9000,1500", TYPES["int64"])
    if kind != "integer":  # Normalised by cell, as such files are, which gives all 17 digits.
        sums = np.bincount(tuples.cols, np.abs(tuples.values))
        tuples = replace(tuples, values=np.log1p(1e4 * np.abs(tuples.values) / sums[tuples.cols]))
    if kind == "shuffled":
        tuples = tuples.take(np.random.default_rng(0).permutation(tuples.count))
    path = FOLDER / f"counts-{kind}.mtx"
    matrix = sparse.coo_array((tuples.values, (tuples.rows, tuples.cols)), tuples.shape)
    scipy.io.mmwrite(path, matrix)
    return path


def time_and_peak(*commands: Sequence[object], rounds: int) -> list[tuple[float, float]]:
    """Each command's median seconds and peak megabytes, from runs in turns."""
    runs: list[list[list[float]]] = [[] for _ in commands]
    for _ in range(rounds):
        for command, figures in zip(commands, runs, strict=True):
            (FOLDER / "out.npz").unlink(missing_ok=True)
            words = [sys.executable, "-c", LAUNCHER, *map(str, command)]
            output = subprocess.run(words, check=True, capture_output=True).stdout
            figures.append([float(word) for word in output.split()])
    medians = (map(statistics.median, zip(*figures, strict=True)) for figures in runs)
    return [(seconds, kilobytes * 1024 / 1e6) for seconds, kilobytes in medians]


def counts(released: str | None, kinds: Sequence[str]) -> None:
    columns = ["Task", "File", "Beside", "spbench", "The other", "Speed-up", "Share of memory"]
    heading("A count matrix of 30,000 by 9,000", columns)

    def compare(
        task: str, kind: str, beside: str, ours: list[object], other: list[object], rounds: int
    ) -> None:
        figures = time_and_peak([*SPBENCH, *ours], other, rounds=rounds)
        cells = [f"{duration(seconds)}, {peak:.0f} MB" for seconds, peak in figures]
        (our_time, our_peak), (other_time, other_peak) = figures
        ratios = f"{other_time / our_time:.2f}x", f"{our_peak / other_peak:.2f}"
        row(task, kind, beside, *cells, *ratios)

    for kind in kinds:
        path = counts_file(kind)
        ours, peer = in_turns(partial(read_stored, path), partial(scipy.io.mmread, path))
        row("read", kind, "`mmread`", duration(ours), duration(peer), f"{peer / ours:.2f}x", "")
        paths = [path, FOLDER / "out.npz"]
        script = [sys.executable, "-c", SCIPY_SCRIPT, *paths]
        compare("`convert` to .npz", kind, "a SciPy script", ["convert", *paths], script, rounds=5)
        for op in ("csr2coo", "build") if released else ():
            words = [op, "--mtx", path]
            compare(f"`{op} --mtx`", kind, "the release", words, [released, *words], rounds=3)


TABLES = {
    "rates": read_and_write,
    "gz": compressed,
    "processes": processes,
    "memory": memory,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="*", help=f"of {', '.join(TABLES)} and counts")
    parser.add_argument("--released", metavar="COMMAND")
    parser.add_argument("--kinds", default="integer,real,shuffled", help="the files of counts")
    arguments = parser.parse_args()
    tables = TABLES | {"counts": partial(counts, arguments.released, arguments.kinds.split(","))}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process would compile its modules
    with SCRATCH:
        for table in arguments.tables or tables:
            tables[table]()
