"""Annotations, layers and obsm follow their cells, as they do in anndata."""

from importlib.metadata import version

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from spbench.core.budget import Budget


def sample(name, cells, genes, seed, **columns):
    rng = np.random.default_rng(seed)
    counts = sparse.random_array((cells, len(genes)), density=0.5, rng=rng, format="csr")
    names = pd.Index([f"{name}{k}" for k in range(cells)], dtype=object)
    obs = {
        "depth": rng.integers(0, 99, cells),
        "kind": pd.Categorical(rng.choice(["t", "b", name], cells)),
        "share": rng.random(cells, np.float32),
        "doublet": rng.random(cells) < 0.5,
        "cluster": pd.Categorical(rng.integers(seed, seed + 3, cells)),
    }
    data = anndata.AnnData(
        counts,
        pd.DataFrame(obs | columns, names),
        pd.DataFrame({"length": [ord(gene) for gene in genes]}, pd.Index([*genes], dtype=object)),
        layers={"twice": (2 * counts).tocsc(), "dense": counts.toarray()},
        obsm={
            "pca": rng.random((cells, 3)),
            "protein": sparse.csr_array(rng.integers(0, 2, (cells, 2))),
            "place": pd.DataFrame({"x": rng.random(cells), "zone": obs["kind"]}, names),
        },
    )
    data.write_h5ad(f"{name}.h5ad")
    return data


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def cells_of(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("index")


def assert_alike(ours, theirs):
    assert (list(ours.obs_names), list(ours.var_names)) == (
        list(theirs.obs_names),
        list(theirs.var_names),
    )
    assert np.array_equal(dense(ours.X), dense(theirs.X))
    assert cells_of(ours.obs) == cells_of(theirs.obs)
    assert cells_of(ours.var) == cells_of(theirs.var)
    for mapping in ("layers", "obsm"):
        own, expected = getattr(ours, mapping), getattr(theirs, mapping)
        assert set(own) == set(expected)
        for name in own:
            assert np.array_equal(dense(own[name]), dense(expected[name])), name


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--join=outer", "--join=inner --compress --layout=csc"])
def test_concat_gives_what_anndata_gives(spb, here, flags):
    parts = {
        "a": sample("a", 5, "ABCD", 0, large=np.full(5, 2**40 + 1)),
        "b": sample("b", 7, "BCDE", 1, passed=np.ones(7, bool)),
    }
    spb("concat", "a.h5ad", "b.h5ad", "-o", "all.h5ad", *flags.split())
    ours, outer = anndata.read_h5ad("all.h5ad"), anndata.concat(parts, join="outer", fill_value=0)
    expected = outer[:, list(ours.var_names)].copy()
    expected.obs["sample"] = [name[0] for name in expected.obs_names]
    expected.var["length"] = list(map(ord, expected.var_names))
    assert "".join(ours.var_names) == ("ABCDE" if "outer" in flags else "BCD")
    assert_alike(ours, expected)
    kinds = {"depth": "int64", "share": "float32", "doublet": "bool", "cluster": "category"}
    kinds |= {"large": "Int64", "passed": "boolean"}
    assert {name: str(ours.obs[name].dtype) for name in kinds} == kinds
    assert list(ours.obs)[:5] == list(parts["a"].obs)[:5]


def test_columns_that_disagree_lose_nothing(spb, here):
    for name, batch, sample_number in (("a", [1, 2], 7), ("b", ["x", "y"], 8)):
        data = sample(name, 2, "AB", 0, batch=batch, sample=sample_number)
        data.var["cells"] = [sample_number, 1]
        data.write_h5ad(f"{name}.h5ad")
    spb("concat", "a.h5ad", "b.h5ad", "-o", "all.h5ad")
    ours = anndata.read_h5ad("all.h5ad")
    assert ours.obs["batch"].tolist() == ["1", "2", "x", "y"]
    assert ours.obs["sample_original"].tolist() == [7, 7, 8, 8]
    assert ours.var.to_dict("list") == {"length": [65, 66], "cells-a": [7, 1], "cells-b": [8, 1]}


def test_what_only_some_inputs_have_needs_lossy(spb, here):
    sample("a", 2, "AB", 0)
    other = sample("b", 2, "AB", 1)
    del other.layers["dense"]
    other.obsm["pca"] = np.ones((2, 9))
    other.write_h5ad("b.h5ad")
    words = "concat", "a.h5ad", "b.h5ad", "-o", "all.h5ad"
    assert "cannot carry layers/dense, obsm/pca over" in spb(*words, code=2).stderr
    spb(*words, "--lossy")
    assert set(anndata.read_h5ad("all.h5ad").obsm) == {"place", "protein"}


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["", "--keep-cols=genes.txt"])
def test_all_follows_the_chosen_cells(spb, here, flags):
    data = sample("a", 9, "ABCD", 0)
    data.uns["seed"], data.varm["loadings"] = 3, np.arange(8.0).reshape(4, 2)
    data.write_h5ad("a.h5ad")
    (here / "cells.txt").write_text("a7\na0\na3\n")
    (here / "genes.txt").write_text("D\nB\n")
    spb("convert", "a.h5ad", "b.h5ad", "--keep-rows=cells.txt", *flags.split())
    ours, expected = anndata.read_h5ad("b.h5ad"), data[[7, 0, 3], [3, 1] if flags else slice(None)]
    assert_alike(ours, expected)
    assert np.array_equal(ours.varm["loadings"], expected.varm["loadings"])
    assert ours.uns["seed"] == 3


def test_the_cells_of_a_stack_can_be_chosen_and_transposed(spb, here):
    parts = sample("a", 3, "AB", 0), sample("b", 3, "AB", 1)
    (here / "cells.txt").write_text("b2\na1\nb0\n")
    spb("concat", "a.h5ad", "b.h5ad", "-o", "t.h5ad", "--transpose", "--keep-cols=cells.txt")
    expected = anndata.concat(parts, label="sample", keys=[*"ab"], merge="same")[["b2", "a1", "b0"]]
    assert_alike(anndata.read_h5ad("t.h5ad").T, expected)


@pytest.mark.slow
def test_a_layer_with_duplicates_starts_over_and_is_summed(spb, here, monkeypatch):
    monkeypatch.setattr(Budget, "batch_size", lambda *_: 4)
    data = sample("a", 9, "AB", 0)
    data.layers["twice"] = sparse.csr_array((np.ones(18), [0, 1] * 8 + [1, 1], range(0, 19, 2)))
    data.write_h5ad("a.h5ad")
    spb("concat", "a.h5ad", "a.h5ad", "-o", "b.h5ad")
    ours = anndata.read_h5ad("b.h5ad")
    assert dense(ours.layers["twice"])[[0, 8, 17]].tolist() == [[1, 1], [0, 2], [0, 2]]
    assert ours.obs["depth"].tolist() == 2 * data.obs["depth"].tolist()


def test_an_encoding_of_the_future_is_not_called_damage(spb, here):
    sample("a", 2, "AB", 0)
    with h5py.File("a.h5ad", "r+") as file:
        file["obs"].attrs["encoding-version"] = "9.0.0"
    assert "upgrade anndata" in spb("convert", "a.h5ad", "b.npz", code=2).stderr


def test_keys_with_a_slash_are_carried(spb, here):
    if tuple(map(int, version("anndata").split(".")[:2])) < (0, 14):
        pytest.skip("only anndata 0.14 writes such keys")
    data = sample("a", 2, "AB", 0)
    data.obs["a/b"], data.layers["c/d"], data.obsm["e/f"] = [1, 2], data.X, np.ones((2, 1))
    data.write_h5ad("a.h5ad", compat="0.14")
    spb("concat", "a.h5ad", "a.h5ad", "-o", "b.h5ad")
    ours = anndata.read_h5ad("b.h5ad")
    assert ours.obs["a_b"].tolist() == [1, 2, 1, 2]
    assert "c_d" in ours.layers and "e_f" in ours.obsm


def test_anndata_counts_in_the_memory_limit(spb, here):
    sample("a", 2, "AB", 0)
    words = "concat", "a.h5ad", "a.h5ad", "-o", "b.h5ad", "--memory=150M"
    assert "with anndata, this needs --memory" in spb(*words, code=2).stderr
