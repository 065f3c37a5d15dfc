"""Prints the table of docs/performance.md:

    python benchmarks/graphs.py [JOB...] [--edges N] [--rounds N]

Each job symmetrises and compacts an edge list, as a whole command, and writes the ids and the CSR
arrays. The peer is a script with pandas, pyarrow and SciPy, whose output must be equal.
It needs about 2 GB in $TMPDIR."""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from files import FOLDER, SCRATCH, SPBENCH, time_and_peak
from pyarrow import compute, csv, parquet
from standard import heading, row

from spbench.bench.report.cells import duration

EDGES_PER_NODE = 16
# The quickest of the usual ways: pyarrow's parser, a hash table in place of numpy.unique, and one
# sort of booleans followed by a merge with the transpose.
PEER = """
import pathlib, sys
import numpy as np, pandas as pd, scipy.sparse
source, folder, ids_file = map(pathlib.Path, sys.argv[1:])
if source.suffix == ".parquet":
    edges = pd.read_parquet(source)
else:
    edges = pd.read_csv(source, sep="\\t", engine="pyarrow")
count = len(edges)
nodes = pd.concat([edges["source"], edges["target"]], ignore_index=True)
numbers, ids = pd.factorize(nodes, sort=nodes.dtype.kind == "i")
numbers = numbers.astype(np.int32)
tuples = np.ones(count, bool), (numbers[:count], numbers[count:])
matrix = scipy.sparse.csr_array(tuples, (len(ids), len(ids)))
matrix = matrix + matrix.T
folder.mkdir(exist_ok=True)
for name in ("indptr", "indices", "data"):
    np.save(folder / name, getattr(matrix, name))
ids_file.write_text("\\n".join(map(str, ids.tolist())) + "\\n")
"""


def edge_list(job: str, count: int) -> Path:
    """Random edges between nodes whose ids have 12 digits. Some nodes have many more than most."""
    rng = np.random.default_rng(0)
    ids = rng.integers(10**11, 10**12, count // EDGES_PER_NODE)
    ends = ids[(rng.random((2, count)) ** 2 * len(ids)).astype(np.int64)]
    columns = [pa.array(side) for side in ends]
    if job == "names":
        columns = [
            compute.binary_join_element_wise("u", side.cast("string"), "") for side in columns
        ]
    table = pa.table(columns, names=["source", "target"])
    if job == "parquet":
        parquet.write_table(table, FOLDER / "edges.parquet")
        return FOLDER / "edges.parquet"
    options = csv.WriteOptions(delimiter="\t", quoting_style="none")
    csv.write_csv(table, FOLDER / "edges.tsv", options)
    return FOLDER / "edges.tsv"


def degrees_by_id(name: str) -> dict[str, int]:
    degrees = np.diff(np.load(FOLDER / name / "indptr.npy")).tolist()
    return dict(zip((FOLDER / f"{name}.txt").read_text().split(), degrees, strict=True))


def require_equal_outputs(job: str) -> None:
    """The peer takes names from one column after the other, so it numbers them differently."""
    assert degrees_by_id("ours") == degrees_by_id("peer")
    if job != "names":
        ours, peer = (np.load(FOLDER / name / "indices.npy") for name in ("ours", "peer"))
        assert np.array_equal(ours, peer)


def compare(job: str, count: int, rounds: int) -> None:
    source = edge_list(job, count)
    ours = [*SPBENCH, "convert", source, FOLDER / "ours", "--to", "npy", "--type", "bool"]
    ours += ["--symmetrize", "--pattern", "--compact-ids", FOLDER / "ours.txt"]
    peer = [sys.executable, "-c", PEER, source, FOLDER / "peer", FOLDER / "peer.txt"]
    figures = time_and_peak(ours, peer, rounds=rounds)
    require_equal_outputs(job)
    cells = [f"{duration(seconds)}, {peak:.0f} MB" for seconds, peak in figures]
    row(job, *cells, f"{figures[1][0] / figures[0][0]:.2f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("jobs", nargs="*", default=["numbers", "names", "parquet"])
    parser.add_argument("--edges", type=int, default=16_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process would compile its modules
    heading(f"{arguments.edges:,} edges", ["Edge list", "spbench", "pandas with SciPy", "Speed-up"])
    with SCRATCH:
        for job in arguments.jobs:
            compare(job, arguments.edges, arguments.rounds)
