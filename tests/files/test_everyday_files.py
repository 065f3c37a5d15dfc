"""The files of ../shared/everyday and downloads, against their expected answers."""

import json

import anndata
import numpy as np
import pytest
from conftest import ROOT
from scipy import sparse

EXPECTED_FILE = ROOT.parent / "shared/everyday/expected.json"
EXPECTED = json.loads(EXPECTED_FILE.read_text()) if EXPECTED_FILE.exists() else {}
CAUSES = {
    "named-edges-first.el": "line 1: 'a b' looks like an edge with named nodes",
    "no-banner.mtx": "looks like a size line; add a banner",
    "second-stream-damaged.el.bz2": "stream 2 is damaged",
}
"""Of the files that may be refused, only these are."""


@pytest.mark.parametrize("name", EXPECTED)
def test_an_everyday_file_gives_its_expected_answer(spb, shared, tmp_path, name):
    expected, output = EXPECTED[name], tmp_path / "m.npz"
    words = "convert", shared / "everyday" / name, output, *expected.get("flags", ())
    if "refuse" in expected or (expected.get("or_refuse") and name in CAUSES):
        assert CAUSES.get(name, name) in spb(*words, code=2).stderr
        return
    spb(*words)
    matrix = sparse.load_npz(output).tocoo()
    entries = np.column_stack([matrix.row + 1, matrix.col + 1, matrix.data]).tolist()
    assert (list(matrix.shape), entries) == (expected["shape"], expected["entries"])


DOWNLOADS_FILE = ROOT.parent / "shared/downloads/expected.json"
DOWNLOADS = json.loads(DOWNLOADS_FILE.read_text()) if DOWNLOADS_FILE.exists() else {}
REFUSED_DOWNLOADS = {
    "beyond-fp64.mtx": "'1e400' does not fit fp64",
    "numbered-genes.csv": "the headings do not tell",
    "size-line.el": "may be a size line",
    "snap-cut-short.txt": "states 5 edges, but lists 2",
    "time-column-first.edges": "--columns 2,3,1",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DOWNLOADS)
def test_a_download_gives_its_expected_answer(spb, shared, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    expected, folder = DOWNLOADS[name], shared / "downloads"
    source = folder / expected.get("input", name)
    flags = [folder / flag if "/" in flag else flag for flag in expected.get("flags", [])]
    if name in REFUSED_DOWNLOADS:
        assert REFUSED_DOWNLOADS[name] in spb("convert", source, "m.npz", code=2).stderr
        return
    assert spb("convert", source, "m.npz", *flags).stderr.count("\n") <= 1
    matrix = sparse.load_npz("m.npz").tocoo()
    entries = np.column_stack([matrix.row + 1, matrix.col + 1, matrix.data]).tolist()
    assert (list(matrix.shape), entries) == (expected["shape"], expected["entries"])
    if "row_names" in expected:
        spb("convert", source, "m.h5ad", *flags)
        data, names = anndata.read_h5ad("m.h5ad"), [expected["row_names"], expected["col_names"]]
        says_what_rows_are = source.is_dir()
        order = -1 if says_what_rows_are and names[1][0].startswith("ACGT") else 1
        assert [list(data.obs_names), list(data.var_names)] == names[::order]
        assert ((matrix if order == 1 else matrix.T) != data.X).nnz == 0


PIPELINES_FILE = ROOT.parent / "shared/pipelines/expected.json"
PIPELINES = json.loads(PIPELINES_FILE.read_text()) if PIPELINES_FILE.exists() else {}
REFUSED_PIPELINES = {
    "delta-table.parquet": "this is a Delta table",
    "octave-two.txt": "several variables, such as A and M",
    "r-short-heading-entrez.tsv": "--input-format table",
    "raw-and-filtered": "the raw and the filtered matrix of one run",
    "spark-merged-named.csv": "occurs again among the edges",
    "table-no-heading.tsv": "--heading no",
    "tables-shared-barcode_RAW.tar": "--axis cols",
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::anndata.OldFormatWarning")
@pytest.mark.parametrize("name", PIPELINES)
def test_a_pipelines_file_gives_its_expected_answer(spb, shared, here, name):
    expected, source = PIPELINES[name], shared / "pipelines" / name
    output = ["-o", "m.h5ad"] if "command" in expected else ["m.h5ad"]
    words = expected.get("command", "convert"), source, *output, *expected.get("flags", ())
    if name in REFUSED_PIPELINES:
        assert "refuse" in expected or expected["or_refuse"]
        assert REFUSED_PIPELINES[name] in spb(*words, code=2).stderr
        return
    spb(*words)
    data = anndata.read_h5ad("m.h5ad")
    matrix = data.X.tocoo()
    entries = np.column_stack([matrix.row + 1, matrix.col + 1, matrix.data]).tolist()
    assert (list(matrix.shape), entries) == (expected["shape"], expected["entries"])
    for key, names in (("row_names", data.obs_names), ("col_names", data.var_names)):
        assert expected.get(key, list(names)) == list(names)
    for column, cells in expected.get("obs", {}).items():
        assert data.obs[column].tolist() == cells
