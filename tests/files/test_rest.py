"""What a file holds beside its matrix is copied, or its loss is refused."""

import gzip
import json
import shutil

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import spbench

MATRIX = sparse.csr_array(np.array([[1.0, 0, 3], [0, 2, 4]]))


@pytest.fixture(autouse=True)
def in_own_folder(spb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def processed(path, with_layers=True):
    obs = {
        "depth": [4.5, np.nan],
        "donor": pd.Categorical(["a", None]),
        "stage": pd.Categorical(["late", "early"], ["early", "late"], ordered=True),
        "doublets": pd.array([1, None], "Int64"),
    }
    var = pd.DataFrame({"variable": [True, False, True]}, list("xyz"))
    data = anndata.AnnData(MATRIX, pd.DataFrame(obs, ["c1", "c2"]), var)
    data.obsm["X_pca"], data.varm["PCs"] = np.eye(2), np.ones((3, 2))
    data.obsp["near"], data.uns["pca"] = sparse.csr_array([[0, 1], [0, 0]]), {"seed": 7}
    if with_layers:
        data.layers["counts"], data.raw = MATRIX * 2, data
    data.write_h5ad(path, compression="gzip")
    return anndata.read_h5ad(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "convert a.h5ad b.h5ad --layout csc --type fp32",
        "convert a.h5ad a.h5ad --compress",
        "convert a.h5ad.gz b.h5ad",
        "csr2csc --mtx a.h5ad --iters 1 --cold --save a.h5ad",
    ],
)
def test_an_h5ad_keeps_all_that_is_not_changed(spb, tmp_path, words):
    before = processed("a.h5ad")
    (tmp_path / "a.h5ad.gz").write_bytes(gzip.compress((tmp_path / "a.h5ad").read_bytes()))
    assert "left out" not in spb(*words.split()).stderr
    after = anndata.read_h5ad("b.h5ad" if "b.h5ad" in words else "a.h5ad")
    pd.testing.assert_frame_equal(after.obs, before.obs)
    pd.testing.assert_frame_equal(after.var, before.var)
    assert (after.X != MATRIX).nnz == (after.raw.X != MATRIX).nnz == 0
    assert (after.layers["counts"] != 2 * MATRIX).nnz == 0
    assert after.obsm["X_pca"].tolist() == np.eye(2).tolist() and after.varm["PCs"].shape == (3, 2)
    assert after.obsp["near"].nnz == 1 and after.uns["pca"]["seed"] == 7


@pytest.mark.parametrize("with_layers", [False, True])
def test_a_transposed_h5ad_swaps_its_tables_and_needs_lossy_for_raw(spb, with_layers):
    before, words = processed("a.h5ad", with_layers), ["convert", "a.h5ad", "b.h5ad", "--transpose"]
    if with_layers:
        refusal = spb(*words, code=2).stderr
        assert "layers" not in refusal and "raw/X" in refusal and "--lossy" in refusal
        words.append("--lossy")
    spb(*words)
    after = anndata.read_h5ad("b.h5ad")
    pd.testing.assert_frame_equal(after.var, before.obs)
    assert (after.X != MATRIX.T).nnz == 0 and ("counts" in after.layers) == with_layers
    assert "X_pca" in after.varm and "near" in after.varp and "PCs" in after.obsm


def test_a_layer_that_is_asked_for_keeps_the_tables(spb):
    before = processed("a.h5ad")
    spb("convert", "a.h5ad", "b.h5ad", "--member", "counts")
    after = anndata.read_h5ad("b.h5ad")
    pd.testing.assert_frame_equal(after.obs, before.obs)
    assert (after.X != 2 * MATRIX).nnz == 0


def test_renumbering_keeps_annotations_and_needs_lossy_for_the_rest(spb):
    before = processed("a.h5ad")
    words = "convert", "a.h5ad", "b.h5ad", "--compact-ids", "ids.txt"
    assert "layers/counts" in spb(*words, code=2).stderr
    spb(*words, "--lossy")
    pd.testing.assert_frame_equal(anndata.read_h5ad("b.h5ad").obs, before.obs)


def with_types_of_anndata_0_7(path, codes):
    anndata.AnnData(MATRIX).write_h5ad(path)
    with h5py.File(path, "a") as file:
        var, text = file["var"], h5py.string_dtype()
        names = np.array(["Antibody Capture", "Gene Expression"], text)
        categories = var.create_dataset("__categories/feature_types", data=names)
        categories.attrs["ordered"] = False
        var.create_dataset("feature_types", data=np.array(codes, np.int8))
        var["feature_types"].attrs["categories"] = categories.ref
        del var["_index"]
        var["_index"] = np.array(list("xyz"), text)
        var.attrs["column-order"] = np.array(["feature_types"], text)
        var.attrs["encoding-version"] = "0.1.0"


@pytest.mark.filterwarnings("ignore::anndata.OldFormatWarning")
def test_old_categories_and_missing_ones_keep_antibodies_apart(spb):
    with_types_of_anndata_0_7("a.h5ad", [1, 0, -1])
    spb("convert", "a.h5ad", "b.h5ad")
    types = anndata.read_h5ad("b.h5ad").var["feature_types"]
    assert types.tolist()[:2] == ["Gene Expression", "Antibody Capture"]
    spb("convert", "b.h5ad", "out", "--to", "10x")
    with gzip.open("out/features.tsv.gz", "rt") as file:
        assert file.read() == "x\tx\tGene Expression\ny\ty\tAntibody Capture\nz\tz\t\n"


@pytest.mark.parametrize(
    ("index", "names"),
    [
        (pd.CategoricalIndex(["b", "a"], ordered=True), ["b", "a"]),
        (pd.Index(pd.array(["b", None], "string")), ["b", ""]),
    ],
)
def test_an_index_may_be_ordered_or_lack_a_name(spb, index, names):
    anndata.AnnData(MATRIX).write_h5ad("a.h5ad")
    with (
        h5py.File("a.h5ad", "a") as file,
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        anndata.io.write_elem(file["obs"], "_index", index.array)
    lines = spb("reduce", "--mtx=a.h5ad", "--axis=rows", "--table=-").stdout.splitlines()
    assert lines[1:] == [f"{names[0]},4.0", f"{names[1]},6.0"]


def test_a_missing_filter_is_named(spb):
    anndata.AnnData(MATRIX).write_h5ad("a.h5ad")
    with h5py.File("a.h5ad", "a") as file:
        del file["X/data"]
        options = {"chunks": (4,), "compression": 399, "allow_unknown_filter": True}
        file.create_dataset("X/data", (4,), "f8", **options).id.write_direct_chunk((0,), bytes(32))
    assert "filter number 399" in spb("info", "a.h5ad", code=2).stderr


@pytest.mark.parametrize("output", ["a.npz", "b.npz"])
def test_an_npz_keeps_its_other_arrays(spb, output):
    sparse.save_npz("a.npz", MATRIX)
    np.savez("a.npz", **dict(np.load("a.npz")), labels=["p", "q"])
    assert "the array labels" in spb("convert", "a.npz", output, "--transpose", code=2).stderr
    spb("convert", "a.npz", output, "--layout", "coo")
    assert np.load(output)["labels"].tolist() == ["p", "q"]
    assert (sparse.load_npz(output) != MATRIX).nnz == 0


@pytest.mark.parametrize("output", ["a.h5", "b.h5"])
def test_binsparse_keeps_its_other_items(spb, output):
    spbench.write("a.h5", MATRIX)
    with h5py.File("a.h5", "a") as file:
        file["rhs"], file["mesh/points"], file.attrs["units"] = [1, 2], [0.5], "N/m"
        file.attrs["binsparse"] = json.dumps(json.loads(file.attrs["binsparse"]) | {"author": "A"})
    spb("convert", "a.h5", output, "--layout", "csr")
    with h5py.File(output) as file:
        assert set(file) == {"rhs", "mesh", "pointers_to_1", "indices_1", "values"}
        assert file["mesh/points"][0] == 0.5 and file.attrs["units"] == "N/m"
        assert json.loads(file.attrs["binsparse"])["author"] == "A"
    assert (spbench.read(output) != MATRIX).nnz == 0


def test_a_file_that_is_rewritten_keeps_what_it_calls_things(spb, tmp_path):
    scipy.io.savemat("a.mat", {"K": MATRIX})
    spb("convert", "a.mat", "a.mat", "--compress")
    assert [name for name, *_ in scipy.io.whosmat("a.mat")] == ["K"]
    (tmp_path / "a.csv").write_text("rating,userId,movieId\n4,0,2\n")
    pd.read_csv("a.csv").to_parquet("a.parquet")
    for name, read in (
        ("a.csv", lambda: pd.read_csv("a.csv", comment="#")),
        ("a.parquet", lambda: pd.read_parquet("a.parquet")),
    ):
        spb("convert", name, name)
        assert read().to_dict("records") == [{"userId": 0, "movieId": 2, "rating": 4}]
        assert spbench.read(name).toarray().tolist() == [[0, 0, 4]]


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.tsv", "\t")])
def test_pandas_finds_every_edge_that_we_write(name, separator):
    spbench.write(name, MATRIX)
    frame = pd.read_csv(name, sep=separator, comment="#")
    assert list(frame) == ["row", "col", "value"] and frame["value"].tolist() == [1, 3, 2, 4]


RICHER = {
    "a.h5ad": processed,
    "names.h5ad": lambda path: anndata.AnnData(MATRIX, pd.DataFrame(index=["p", "q"])).write(path),
    "a.npz": lambda path: np.savez(path, x=[1]),
    "a.mat": lambda path: scipy.io.savemat(path, {"K": MATRIX, "b": [1]}),
    "two.mat": lambda path: scipy.io.savemat(path, {"K": MATRIX, "M": MATRIX}),
    "a.h5": lambda path: h5py.File(path, "w").create_group("mesh").file.close(),
    "a.csv": lambda path: path.write_text("row,col,value,time\n0,1,2,3\n"),
    "a.parquet": pd.DataFrame({"row": [0], "col": [0], "kind": ["x"]}).to_parquet,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RICHER)
def test_the_function_replaces_only_a_bare_matrix(tmp_path, name):
    RICHER[name](path := tmp_path / name)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="lossy=True"):
        spbench.write(path, MATRIX)
    assert path.read_bytes() == before
    spbench.write(path, MATRIX, lossy=True)
    spbench.write(path, 2 * MATRIX)
    assert (spbench.read(path) != 2 * MATRIX).nnz == 0


def test_a_lone_matrix_file_takes_the_names_beside_it(spb, tmp_path):
    before = processed("a.h5ad")
    spb("convert", "a.h5ad", "in", "--to", "10x", "--type", "uint64")
    with gzip.open("in/matrix.mtx.gz", "rt") as file:
        assert file.readline().split()[3] == "integer"  # which R's readMM needs
    for path in list((tmp_path / "in").iterdir()):
        shutil.copy(path, f"GSM1_{path.name}")
    spb("convert", "GSM1_matrix.mtx.gz", "b.h5ad")
    after = anndata.read_h5ad("b.h5ad")
    assert list(after.obs_names) == list(before.obs_names) and after.X.dtype == np.uint64
    spb("diff", "GSM1_matrix.mtx.gz", "b.h5ad")
    (tmp_path / "GSM1_barcodes.tsv.gz").write_text("only-one\n")
    assert "--lossy" in spb("convert", "GSM1_matrix.mtx.gz", "b.h5ad", code=2).stderr
    spb("convert", "GSM1_matrix.mtx.gz", "b.npz")


def test_a_matrix_of_probes_has_the_ids_of_their_genes(spb):
    with h5py.File("probes.h5", "w") as file:
        group = file.create_group("matrix")
        columns = MATRIX.tocsc()
        group.update(data=columns.data, indices=columns.indices, indptr=columns.indptr)
        group.update(shape=MATRIX.shape, barcodes=[b"a", b"b", b"c"])
        features = {"id": "pq", "gene_id": "GG", "name": "mn", "feature_type": "tt"}
        for name, letters in features.items():
            group[f"features/{name}"] = [letter.encode() for letter in letters]
    spb("convert", "probes.h5", "a.h5ad")
    var = anndata.read_h5ad("a.h5ad").var
    assert (list(var["gene_ids"]), list(var["probe_ids"])) == (["G", "G"], ["p", "q"])


@pytest.mark.parametrize("name", ["a.mat", "a.graph"])
def test_a_shape_that_cannot_be_written_is_refused_before_sorting(spb, monkeypatch, name):
    monkeypatch.delattr("spbench.files.write.writing.Arranged")
    text = "%%MatrixMarket matrix coordinate real general\n2 600000000 1\n1 1 1\n"
    assert "cannot write" in spb("convert", "-", name, input=text, code=2).stderr


def test_petsc_says_what_it_assumes(spb):
    spbench.write("a.petsc", sparse.csr_array([[1, 2], [2, 1]]))
    assert spb("convert", "a.petsc", "a.npz").stderr.startswith("note: took the values as fp64")
    for dense in ([[1, 2], [0, 1]], np.kron([[1, 1], [0, 1]], np.ones((3, 3)))):
        spbench.write("a.petsc", sparse.csr_array(dense))
        assert "SBAIJ" in spb("convert", "a.petsc", "a.npz", "-q").stderr
