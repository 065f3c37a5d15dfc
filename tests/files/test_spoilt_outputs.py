"""An output neither spoils what it carries over, nor takes the place of a richer file."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import spbench

REAL = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 0.1\n2 2 3\n"


def annotated(path, cells="pq", **parts):
    table = pd.DataFrame(index=list(cells))
    anndata.AnnData(sparse.eye_array(2, format="csr"), table, **parts).write_h5ad(path)
    return Path(path).read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "cause"),
    [({"cells": "xy"}, "other names of cells"), ({"obsm": {"pca": np.eye(2)}}, "obsm/pca")],
)
def test_an_annotated_file_is_replaced_only_with_lossy(spb, here, old, cause):
    annotated("a.h5ad")
    before = annotated("b.h5ad", **old)
    assert cause in spb("convert", "a.h5ad", "b.h5ad", code=2).stderr
    assert Path("b.h5ad").read_bytes() == before
    spb("convert", "a.h5ad", "b.h5ad", "--lossy")
    spb("convert", "a.h5ad", "b.h5ad")  # A job can be run again.


@pytest.mark.parametrize("type_name", ["bool", "fp32"])
def test_a_cast_that_changes_an_input_in_place_needs_lossy(spb, here, type_name):
    Path("a.mtx").write_text(REAL)
    assert "--lossy" in spb("convert", "a.mtx", "a.mtx", "--type", type_name, code=2).stderr
    assert Path("a.mtx").read_text() == REAL
    spb("convert", "a.mtx", "a.mtx", "--type", "fc64")
    assert spbench.read("a.mtx").data.tolist() == [0.1, 3]


@pytest.mark.filterwarnings("ignore::anndata.OldFormatWarning")
@pytest.mark.parametrize("output", ["new.h5ad", "old.h5ad"])
def test_the_categories_of_a_table_of_anndata_0_7_survive(spb, here, output):
    annotated("old.h5ad")
    with h5py.File("old.h5ad", "r+") as file:
        table = file.create_group("obsm/kinds")
        table.attrs.update({"encoding-type": "dataframe", "encoding-version": "0.1.0"})
        table.attrs.update({"_index": "_index", "column-order": ["kind"]})
        table["_index"], table["kind"], table["__categories/kind"] = ["p", "q"], [1, 0], ["B", "T"]
        table["__categories/kind"].attrs["ordered"] = False
        table["kind"].attrs["categories"] = table["__categories/kind"].ref
    spb("convert", "old.h5ad", output, "--layout", "csc")
    assert list(anndata.read_h5ad(output).obsm["kinds"]["kind"]) == ["T", "B"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_what_anndata_0_6_kept_in_uns_follows_the_cells_or_is_dropped(spb, here):
    with h5py.File("old.h5ad", "w") as file:
        file["X"], file["uns/neighbors/distances"] = np.eye(2, 3), np.ones((2, 2))
        file["obs"] = np.array([("p", 1), ("q", 0)], [("index", "S1"), ("kind", "i1")])
        file["var"] = np.array([("a", 0), ("b", 0), ("c", 1)], [("index", "S1"), ("arm", "i1")])
        file["uns/kind_categories"], file["uns/arm_categories"] = [b"B", b"T"], [b"L", b"R"]
    Path("cells.txt").write_text("q\n")
    for flags in ("--keep-rows=cells.txt", "--transpose"):
        assert "neighbors/distances" in spb("convert", "old.h5ad", "new.h5ad", flags, code=2).stderr
    spb("convert", "old.h5ad", "new.h5ad", "--keep-rows=cells.txt", "--lossy")
    new = anndata.read_h5ad("new.h5ad")
    assert (list(new.obs["kind"]), list(new.var["arm"])) == (["B"], ["L", "L", "R"])
    assert not new.obsp and set(new.uns) == {"neighbors"}
    spb("convert", "old.h5ad", "same.h5ad")
    assert anndata.read_h5ad("same.h5ad").obsp["distances"].shape == (2, 2)


def test_columns_whose_headings_hdf5_cannot_hold_are_renamed(spb, here):
    Path("cells.csv").write_text("name,_index,CD4,CD4/CD8\np,a,b,c\nq,d,e,f\n")
    spb("convert", "-", "m.h5ad", "--row-names", "cells.csv:name", input=REAL)
    assert anndata.read_h5ad("m.h5ad").obs.loc["p"].to_dict() == {
        "_index_": "a",
        "CD4": "b",
        "CD4_CD8": "c",
    }


def test_a_table_of_totals_keeps_a_no_break_space(spb, here):
    Path("m.csv").write_text(",c1,c2\na\xa0b,1,2\n")
    spb("reduce", "m.csv", "--axis", "rows", "--table", "totals.csv")
    assert Path("totals.csv").read_text() == "row,plus\na\xa0b,3\n"


def test_a_file_of_ids_guards_against_formulas_and_its_readers_undo_that(spb, here):
    Path("g.tsv").write_text("source\ttarget\n=1+1\ta,b\na,b\t'q\n")
    spb("convert", "g.tsv", "g.npz", "--compact-ids", "ids.csv")
    assert Path("ids.csv").read_text().startswith("'=1+1\n")
    spb("convert", "g.npz", "g.h5ad", "--row-names", "ids.csv")
    assert list(anndata.read_h5ad("g.h5ad").obs_names) == ["=1+1", "a,b", "'q"]


def test_diff_finds_columns_that_have_swapped_their_names(spb, here):
    Path("a.csv").write_text(",c1,c2\ng,1,2\n")
    Path("b.csv").write_text(",c2,c1\ng,1,2\n")
    assert "The names of 2 columns differ" in spb("diff", "a.csv", "b.csv", code=1).stdout
