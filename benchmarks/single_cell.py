"""Times `spbench convert FOLDER cells.h5ad` beside scanpy, each as a whole process:

    python benchmarks/single_cell.py [--rounds N]

It needs scanpy, and about 1 GB in $TMPDIR. It fails if anndata reads other values or other names
from the two outputs."""

import argparse
import gzip
import os
import shutil
import sys
from pathlib import Path

import anndata
import numpy as np
import scipy.io
from files import FOLDER, SCRATCH, SPBENCH, time_and_peak
from scipy import sparse
from standard import heading, row

from spbench.bench.report.cells import duration
from spbench.core.types import TYPES
from spbench.files.read.generators import generate

GENES, CELLS, PER_CELL = 30_000, 9_000, 1_500
# With gex_only, scanpy would also copy the whole matrix to select its genes.
SCANPY_SCRIPT = """
import sys, scanpy
scanpy.read_10x_mtx(sys.argv[1], gex_only=False).write_h5ad(sys.argv[2])
"""


def make_folder(folder: Path) -> None:
    """As from Cell Ranger: small counts, cell by cell, and a few repeated gene names."""
    tuples = generate(f"counts:{GENES},{CELLS},{PER_CELL}", TYPES["int64"])
    draw = np.random.default_rng(0)
    counts = draw.geometric(0.5, tuples.count)
    folder.mkdir()
    matrix = sparse.coo_array((counts, (tuples.rows, tuples.cols)), tuples.shape)
    scipy.io.mmwrite(FOLDER / "matrix.mtx", matrix)
    with (
        (FOLDER / "matrix.mtx").open("rb") as plain,
        gzip.open(folder / "matrix.mtx.gz", "wb", compresslevel=1) as packed,
    ):
        shutil.copyfileobj(plain, packed)
    features = (f"ENSG{k:011}\tGENE{k % (GENES - 30)}\tGene Expression\n" for k in range(GENES))
    barcodes = ("".join(bases) + "-1\n" for bases in draw.choice(list("ACGT"), (CELLS, 16)))
    for name, lines in {"features": features, "barcodes": barcodes}.items():
        (folder / f"{name}.tsv.gz").write_bytes(gzip.compress("".join(lines).encode()))


def require_equal(our_path: Path, peer_path: Path) -> None:
    ours, peer = anndata.read_h5ad(our_path), anndata.read_h5ad(peer_path)
    is_equal = (
        ours.obs_names.equals(peer.obs_names)
        and ours.var_names.equals(peer.var_names)
        and all(list(ours.var[name]) == list(peer.var[name]) for name in peer.var)
        and (ours.X != peer.X).nnz == 0
    )
    if not is_equal:
        raise SystemExit(f"{our_path.name} differs from what scanpy wrote")


def compare(rounds: int) -> None:
    folder, peer_path = FOLDER / "counts", FOLDER / "scanpy.h5ad"
    make_folder(folder)
    flags_by_output = {FOLDER / "int64.h5ad": [], FOLDER / "fp32.h5ad": ["--type", "fp32"]}
    peer, *ours = time_and_peak(
        [sys.executable, "-c", SCANPY_SCRIPT, folder, peer_path],
        *([*SPBENCH, "convert", folder, path, *flags] for path, flags in flags_by_output.items()),
        rounds=rounds,
    )
    columns = ["Command", "Time", "Peak memory", "Speed-up", "Share of memory"]
    heading(f"A 10x folder of {CELLS * PER_CELL:,} entries to .h5ad", columns)
    row("scanpy", duration(peer[0]), f"{peer[1]:.0f} MB", "", "")
    for (path, flags), (seconds, peak) in zip(flags_by_output.items(), ours, strict=True):
        require_equal(path, peer_path)
        ratios = f"{peer[0] / seconds:.2f}x", f"{peak / peer[1]:.2f}"
        row(f"`{' '.join(['convert', *flags])}`", duration(seconds), f"{peak:.0f} MB", *ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process would compile its modules
    with SCRATCH:
        compare(arguments.rounds)
