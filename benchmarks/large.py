"""Times whole commands on 150 million entries with --memory 512M, each beside its peer:

    python benchmarks/large.py FOLDER [JOB...] [--rounds N]

The inputs are made in FOLDER once, and take 10 GB. The peers need scanpy and duckdb, and 10 GB of
memory. It fails if an output differs from the peer's."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import anndata
import numpy as np
import pyarrow.parquet
from files import LAUNCHER, SCIPY_SCRIPT, SPBENCH
from scipy import sparse
from standard import heading, row

import spbench
from spbench.core.types import TYPES
from spbench.files.read.generators import generate

GENES, CELLS, PER_CELL, SAMPLES = 30_000, 100_000, 1_500, 8
LIMIT = ["--memory", "512M"]
ANNDATA_SCRIPT = """
import sys, anndata
data = anndata.read_h5ad(sys.argv[1])
data.X = data.X.tocsc()
data.write_h5ad(sys.argv[2])
"""
DUCKDB_SCRIPT = """
import sys, duckdb
source, output = sys.argv[1:]
duckdb.sql(f"set memory_limit = '512MiB'; set temp_directory = '{output}.tmp'")
columns = {"row": "int", "col": "int", "value": "bigint"}
edges = duckdb.read_csv(source, sep="\\t", skiprows=1, header=True, columns=columns)
edges.order('"row", col').write_parquet(output)
"""
SCANPY_SCRIPT = """
import pathlib, sys, anndata, scanpy
folders = sorted(pathlib.Path(sys.argv[1]).iterdir())
samples = {folder.name: scanpy.read_10x_mtx(folder, gex_only=False) for folder in folders}
anndata.concat(samples, label="sample", index_unique="_").write_h5ad(sys.argv[2])
"""


@cache
def counts(cells: int = CELLS, seed: int = 0) -> sparse.coo_array:
    """Genes by cells, cell by cell, as Cell Ranger writes them."""
    tuples = generate(f"counts:{GENES},{cells},{PER_CELL}", TYPES["int64"], seed)
    values = np.random.default_rng(seed).geometric(0.5, tuples.count)
    return sparse.coo_array((values, (tuples.rows, tuples.cols)), tuples.shape)


def shuffled(matrix: sparse.coo_array) -> sparse.coo_array:
    order = np.random.default_rng(0).permutation(matrix.nnz)
    return sparse.coo_array(
        (matrix.data[order], (matrix.row[order], matrix.col[order])), matrix.shape
    )


def make_samples(folder: Path) -> None:
    folder.mkdir()
    for number in range(SAMPLES):
        spbench.write(folder / "m.npz", counts.__wrapped__(CELLS // SAMPLES, number))
        spbench.convert(folder / "m.npz", folder / f"sample{number}", to="10x", quiet=True)
    (folder / "m.npz").unlink()


INPUTS: dict[str, Callable[[Path], object]] = {
    "rows.mtx": lambda path: spbench.write(path, counts().T),
    "columns.mtx": lambda path: spbench.write(path, counts()),
    "cells.h5ad": lambda path: anndata.AnnData(counts().T.tocsr().astype("f4")).write_h5ad(path),
    "edges.tsv": lambda path: spbench.write(path, shuffled(counts())),
    "samples": make_samples,
    "small.mtx": lambda path: spbench.write(path, counts(9_000)),
}


class Job(NamedTuple):
    source: str
    ending: str
    script: str
    words: list[str]


JOBS = {
    "ordered": Job("rows.mtx", "npz", SCIPY_SCRIPT, ["convert", *LIMIT]),
    "columns": Job("columns.mtx", "npz", SCIPY_SCRIPT, ["convert", *LIMIT]),
    "h5ad": Job("cells.h5ad", "h5ad", ANNDATA_SCRIPT, ["convert", "--layout=csc", *LIMIT]),
    "parquet": Job("edges.tsv", "parquet", DUCKDB_SCRIPT, ["convert", *LIMIT]),
    "concat": Job("samples", "h5ad", SCANPY_SCRIPT, ["concat", *LIMIT]),
    "small": Job("small.mtx", "npz", SCIPY_SCRIPT, ["convert"]),
}


def arrays_in(path: Path) -> list[np.ndarray]:
    if path.suffix == ".parquet":
        return [column.to_numpy() for column in pyarrow.parquet.read_table(path).columns]
    matrix = sparse.load_npz(path) if path.suffix == ".npz" else anndata.read_h5ad(path).X
    return [matrix.indptr, matrix.indices, matrix.data]


def in_turns(commands: list[tuple[list[object], Path]], rounds: int) -> list[tuple[float, float]]:
    """The median seconds and the largest peak in MiB of each. No run replaces a file, or waits for
    the disk to take an earlier one's, and its inputs are in the page cache."""
    runs: list[list[list[float]]] = [[] for _ in commands]
    for _ in range(rounds):
        for (words, output), own in zip(commands, runs, strict=True):
            shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
            os.sync()
            inputs = [word for word in words if isinstance(word, Path) and word.exists()]
            for file in (
                file for path in inputs for file in [path, *path.rglob("*")] if file.is_file()
            ):
                subprocess.run(["cat", file], stdout=subprocess.DEVNULL, check=True)
            launch = [sys.executable, "-c", LAUNCHER, *map(str, words)]
            printed = subprocess.run(launch, check=True, capture_output=True).stdout
            own.append(list(map(float, printed.split())))
    return [
        (statistics.median(run[0] for run in own), max(run[1] for run in own) / 1024)
        for own in runs
    ]


def input_in(folder: Path, name: str) -> Path:
    if not (folder / name).exists():
        INPUTS[name](folder / name)
        counts.cache_clear()
    return folder / name


def compare(folder: Path, name: str, rounds: int) -> None:
    job = JOBS[name]
    source = input_in(folder, job.source)
    ours, peers = folder / f"ours.{job.ending}", folder / f"peers.{job.ending}"
    output = ["-o", ours] if name == "concat" else [ours]
    (seconds, peak), (peer_seconds, peer_peak) = in_turns(
        [
            ([*SPBENCH, *job.words, source, *output], ours),
            ([sys.executable, "-c", job.script, source, peers], peers),
        ],
        rounds,
    )
    if not all(map(np.array_equal, arrays_in(ours), arrays_in(peers))):
        raise SystemExit(f"{name}: the outputs differ")
    cells = f"{seconds:.2f} s", f"{peak:.0f} MiB", f"{peer_seconds:.2f} s", f"{peer_peak:.0f} MiB"
    row(
        name,
        *cells,
        f"{peer_seconds / seconds:.2f}x",
        f"{ours.stat().st_size / peers.stat().st_size:.2f}",
    )
    ours.unlink()
    peers.unlink()


def beside_convert(folder: Path, rounds: int) -> None:
    heading("Beside convert", ["Input", "Command", "Time", "Peak", "Times as long"])
    for name in ("rows.mtx", "columns.mtx"):
        source, output, none = input_in(folder, name), folder / "ours.npz", folder / "none"
        commands = {
            "convert": [source, output],
            "info": [source],
            "diff": [source, output],
            "reduce": [source, "--axis=rows", "--table=-"],
        }
        timed = in_turns(
            [
                ([*SPBENCH, command, *words, *LIMIT], output if command == "convert" else none)
                for command, words in commands.items()
            ],
            rounds,
        )
        for command, (seconds, peak) in zip(commands, timed, strict=True):
            row(
                name, command, f"{seconds:.2f} s", f"{peak:.0f} MiB", f"{seconds / timed[0][0]:.2f}"
            )
        output.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"{', '.join(JOBS)} or others")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process would compile its modules
    arguments.folder.mkdir(exist_ok=True)
    heading(
        "Beside the peer", ["Job", "Time", "Peak", "Peer's time", "Peer's peak", "Speed-up", "Size"]
    )
    for chosen in arguments.jobs or [*JOBS, "others"]:
        if chosen == "others":
            beside_convert(arguments.folder, arguments.rounds)
        else:
            compare(arguments.folder, chosen, arguments.rounds)
