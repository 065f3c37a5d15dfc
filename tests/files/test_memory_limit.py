"""--memory bounds the sum over all processes, also for what is not the matrix."""

import gzip
import sys
from pathlib import Path

import anndata
import h5py
import numpy as np
import pytest
from memory import run_watched
from scipy import sparse

import spbench

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def names():
    sparse.save_npz("m.npz", sparse.eye_array(200_000, 50, format="csr"))
    lines = (f"c{k},{k % 97},{k % 89},{k % 83},{k % 79}\n" for k in range(200_000))
    Path("cells.csv").write_text("name,a,b,c,d\n" + "".join(lines))
    return "convert m.npz out.h5ad --row-names cells.csv"


def comments():
    lines = "".join(f"% comment {k:090d}\n" for k in range(100_000))
    Path("m.mtx").write_text(f"%%MatrixMarket matrix coordinate real general\n{lines}1 1 0\n")
    return "convert m.mtx out.mtx"


def samples():
    for number in range(16):
        (folder := Path(f"study/s{number}")).mkdir(parents=True)
        spbench.write(folder / "matrix.mtx.gz", sparse.eye_array(30_000, 1000, dtype=int))
        genes = "".join(
            f"E{k:014d}\tG{k}\tGene Expression\n" for k in range(number, number + 30_000)
        )
        (folder / "features.tsv.gz").write_bytes(gzip.compress(genes.encode(), 1))
        (folder / "barcodes.tsv").write_text("".join(f"AC{k:014d}\n" for k in range(1000)))
    return "concat study -o out.h5ad"


@pytest.mark.slow
@pytest.mark.parametrize("make_input", [names, comments, samples])
def test_a_job_keeps_to_each_budget_or_is_refused(here, make_input):
    command = [sys.executable, "-m", "spbench", *make_input().split(), "--memory"]
    for budget in (125, 160, 200, 250, 310):
        code, errors, peak = run_watched([*command, f"{budget}M"])
        assert peak <= budget
        if not code:
            return
        assert code == 2 and "--memory" in errors
    pytest.fail(errors)


def with_chunks(matrix, items, **filters):
    anndata.AnnData(matrix).write_h5ad("m.h5ad")
    with h5py.File("m.h5ad", "r+") as file:
        for name in ("data", "indices"):
            del file["X"][name]
            file["X"].create_dataset(name, data=getattr(matrix, name), chunks=(items,), **filters)


@pytest.mark.slow
@pytest.mark.parametrize(
    "filters", [{"compression": 1}, {"compression": 1, "shuffle": True}, {"compression": "lzf"}]
)
def test_large_chunks_are_read_in_pieces(spb, here, filters):
    matrix = sparse.csr_array(np.random.default_rng(0).integers(1, 9, (1500, 1001)))
    with_chunks(matrix, 700_001, **filters)
    spb("convert", "m.h5ad", "m.npz", "--memory", "150M")
    assert (sparse.load_npz("m.npz") != matrix).nnz == 0


@pytest.mark.slow
def test_a_chunk_that_is_larger_than_the_budget_goes_to_the_disk(here):
    with_chunks(sparse.csr_array(np.ones((4000, 4000))), 4000 * 4000, compression=1)
    command = [sys.executable, "-m", "spbench", "convert", "m.h5ad", "m.npz", "--memory", "120M"]
    code, _, peak = run_watched(command)
    assert code == 0 and peak <= 120
    assert sparse.load_npz("m.npz").sum() == 4000 * 4000
