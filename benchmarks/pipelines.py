"""Whole commands beside the script that a user would write with Polars, anndata or SciPy:

    uv run --group programs python benchmarks/pipelines.py FOLDER [JOB...] [--rounds N]

The inputs are made in FOLDER once, and take 6 GB. It fails if an output differs from the peer's.
"""

import argparse
import os
import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import anndata
import numpy as np
import pandas as pd
import scipy.io
from files import SCIPY_SCRIPT, SPBENCH
from isal import igzip
from large import counts, in_turns
from scipy import sparse
from standard import heading, row, tuples_of

ENTRIES = 20_000_000
TO_PARQUET = """
import sys, numpy as np, polars as pl
arrays = np.load(sys.argv[1])
pointers, cols = arrays["indptr"], arrays["indices"]
rows = np.repeat(np.arange(len(pointers) - 1, dtype=cols.dtype), np.diff(pointers))
table = pl.DataFrame({"row": rows, "col": cols, "value": arrays["data"]})
table.write_parquet(sys.argv[2], compression="snappy", statistics=False)
"""
RATINGS = """
import sys, polars as pl, scipy.sparse
table = pl.read_csv(sys.argv[1], columns=["userId", "movieId", "rating"])
numbers, shape = [], []
for name in ("userId", "movieId"):
    ids = table[name].unique().sort()
    ids.to_frame().write_csv(f"{sys.argv[2]}.{name}", include_header=False)
    ranks = pl.int_range(len(ids), dtype=pl.Int32, eager=True)
    numbers.append(table[name].replace_strict(ids, ranks))
    shape.append(len(ids))
tuples = table["rating"].to_numpy(), tuple(side.to_numpy() for side in numbers)
scipy.sparse.save_npz(sys.argv[2], scipy.sparse.csr_array(tuples, tuple(shape)), compressed=False)
"""
SNAP = """
import sys, numpy as np, polars as pl, scipy.sparse
options = {"schema": {"from": pl.Int32, "to": pl.Int32}, "has_header": False}
table = pl.read_csv(sys.argv[1], separator="\\t", comment_prefix="#", **options)
rows, cols = (side.to_numpy() for side in table)
side = int(max(rows.max(), cols.max())) + 1
matrix = scipy.sparse.csr_array((np.ones(len(rows)), (rows, cols)), (side, side))
scipy.sparse.save_npz(sys.argv[2], matrix, compressed=False)
"""
TOTALS = """
import sys, anndata, numpy as np, pandas as pd
data = anndata.read_h5ad(sys.argv[1])
names = data.obs_names if AXIS else data.var_names
pd.Series(np.ravel(data.X.sum(axis=AXIS)), names, name="plus").to_csv(sys.argv[2])
"""
MERGING = """
import pathlib, sys, anndata
parts = {path.stem: anndata.read_h5ad(path) for path in sorted(pathlib.Path(sys.argv[1]).iterdir())}
anndata.concat(parts, label="sample", merge="same").write_h5ad(sys.argv[2])
"""
CHOOSING = """
import sys, anndata
cells = open(sys.argv[1] + ".txt").read().split()
anndata.read_h5ad(sys.argv[1])[cells].write_h5ad(sys.argv[2])
"""
SCIPY_LOOP = """
import pathlib, sys, scipy.io, scipy.sparse
source, folder = map(pathlib.Path, sys.argv[1:])
folder.mkdir()
for path in source.iterdir():
    scipy.sparse.save_npz(folder / path.stem, scipy.io.mmread(path).tocsr(), compressed=False)
"""


def graph() -> sparse.csr_array:
    tuples = tuples_of("rmat:20,20")
    return sparse.csr_array((tuples.values, (tuples.rows, tuples.cols)), tuples.shape)


def make_ratings(path: Path) -> None:
    """As MovieLens has them: by user, with a time."""
    matrix, rng = counts.__wrapped__(ENTRIES // 1500), np.random.default_rng(0)
    movies = rng.choice(10 * matrix.shape[0], matrix.shape[0], replace=False)
    columns = {
        "userId": 3 * matrix.col + 1,
        "movieId": movies[matrix.row],
        "rating": rng.integers(1, 11, matrix.nnz) / 2,
        "timestamp": rng.integers(10**9, 2 * 10**9, matrix.nnz),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def make_snap(path: Path) -> None:
    edges = pd.DataFrame(np.column_stack(graph().tocoo().coords))
    with igzip.open(path, "wt") as file:
        file.write("# Directed graph: rmat\n# FromNodeId\tToNodeId\n")
        edges.to_csv(file, sep="\t", header=False, index=False)


def make_small_files(folder: Path) -> None:
    folder.mkdir()
    for number, side in enumerate(np.random.default_rng(0).integers(100, 1400, 200)):
        matrix = sparse.random_array((side, side), density=8 / side, rng=number)
        scipy.io.mmwrite(folder / f"m{number}.mtx", matrix)


def processed(cells: int, prefix: str) -> anndata.AnnData:
    """With a layer, numeric annotations and an embedding, and 1,500 entries for each cell."""
    matrix, rng = counts(cells).T.tocsr().astype("f4"), np.random.default_rng(0)
    columns = {"depth": matrix.sum(axis=1), "doublet": rng.random(cells) < 0.1}
    obs = pd.DataFrame(columns, [f"{prefix}{k}" for k in range(cells)])
    embedding = {"X_pca": rng.random((cells, 50), "f4")}
    return anndata.AnnData(matrix.log1p(), obs, layers={"counts": matrix}, obsm=embedding)


def make_samples(folder: Path) -> None:
    folder.mkdir()
    for name in "abcd":
        processed(10_000, name).write_h5ad(folder / f"{name}.h5ad")


def make_cells_and_list(path: Path) -> None:
    """The list has the deeper half of the cells."""
    data = processed(40_000, "c")
    data.write_h5ad(path)
    deeper = data.obs_names[data.obs["depth"] > data.obs["depth"].median()]
    Path(f"{path}.txt").write_text("\n".join(deeper))


INPUTS: dict[str, Callable[[Path], object]] = {
    "graph.npz": lambda path: sparse.save_npz(path, graph(), compressed=False),
    "ratings.csv": make_ratings,
    "snap.txt.gz": make_snap,
    "cells.h5ad": lambda path: anndata.AnnData(counts(40_000).T.tocsr().astype("f4")).write_h5ad(
        path
    ),
    "counts.mtx": lambda path: scipy.io.mmwrite(path, counts(9_000)),
    "small": make_small_files,
    "samples": make_samples,
    "processed.h5ad": make_cells_and_list,
}


class Job(NamedTuple):
    source: str
    ending: str
    words: str
    """With IN and OUT for the paths."""
    script: str


JOBS = {
    "13M entries": Job("counts.mtx", ".npz", "convert IN OUT", SCIPY_SCRIPT),
    "200 files": Job("small", "", "convert IN OUT --to npz", SCIPY_LOOP),
    "parquet": Job("graph.npz", ".parquet", "convert IN OUT", TO_PARQUET),
    "ratings": Job(
        "ratings.csv", ".npz", "convert IN OUT --row-ids OUT.r --col-ids OUT.c", RATINGS
    ),
    "snap": Job("snap.txt.gz", ".npz", "convert IN OUT", SNAP),
    "merging": Job("samples", ".h5ad", "concat IN -o OUT --memory 1G", MERGING),
    "choosing": Job(
        "processed.h5ad", ".h5ad", "convert IN OUT --keep-rows IN.txt --memory 1G", CHOOSING
    ),
    "row totals": Job(
        "cells.h5ad", ".csv", "reduce IN --axis rows --table OUT", f"AXIS = 1{TOTALS}"
    ),
    "column totals": Job(
        "cells.h5ad", ".csv", "reduce IN --axis cols --table OUT", f"AXIS = 0{TOTALS}"
    ),
}


def arrays_in(path: Path) -> list[np.ndarray]:
    if path.is_dir():
        return [array for file in sorted(path.iterdir()) for array in arrays_in(file)]
    if path.suffix in (".parquet", ".csv"):
        table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
        return [column.to_numpy() for _, column in table.items()]
    if path.suffix == ".h5ad":
        data = anndata.read_h5ad(path)
        matrices = data.X, *(data.layers[name] for name in sorted(filter(None, data.layers)))
    else:
        matrices = (sparse.load_npz(path),)
    return [array for each in matrices for array in (each.indptr, each.indices, each.data)]


def compare(folder: Path, name: str, rounds: int) -> None:
    job = JOBS[name]
    if not (source := folder / job.source).exists():
        INPUTS[job.source](source)
        counts.cache_clear()
    ours, peers = folder / f"ours{job.ending}", folder / f"peers{job.ending}"
    paths = {"IN": str(source), "OUT": str(ours)}
    words = [re.sub("IN|OUT", lambda name: paths[name[0]], word) for word in job.words.split()]
    commands = [
        ([*SPBENCH, *words, "-q"], ours),
        ([sys.executable, "-c", job.script, source, peers], peers),
    ]
    (seconds, peak), (peer_seconds, peer_peak) = in_turns(commands, rounds)
    pairs = zip(arrays_in(ours), arrays_in(peers), strict=True)
    if not all(np.array_equal(*pair) for pair in pairs):
        raise SystemExit(f"{name}: the outputs differ")
    cells = f"{seconds:.2f} s", f"{peak:.0f} MiB", f"{peer_seconds:.2f} s", f"{peer_peak:.0f} MiB"
    row(name, *cells, f"{peer_seconds / seconds:.2f}x")
    for path in (*folder.glob("ours*"), *folder.glob("peers*")):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"a word of {', '.join(JOBS)}")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process would compile its modules
    arguments.folder.mkdir(exist_ok=True)
    heading("Beside a script", ["Job", "Time", "Peak", "Peer's time", "Peer's peak", "Speed-up"])
    for chosen in JOBS:
        if not arguments.jobs or any(word in chosen for word in arguments.jobs):
            compare(arguments.folder, chosen, arguments.rounds)
