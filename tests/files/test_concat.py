"""concat, and folders and archives of several samples."""

import gzip
import io
import json
import shutil
import tarfile
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import io as scipy_io
from scipy import sparse

import spbench


def sample(prefix, genes, cells, seed=0):
    """Writes 10x's three files, and returns the same as cells by the genes' ids."""
    counts = np.random.default_rng(seed).integers(0, 3, (len(genes), len(cells)))
    text = io.BytesIO()
    scipy_io.mmwrite(text, sparse.csc_array(counts), symmetry="general")
    contents = {
        "matrix.mtx": text.getvalue(),
        "features.tsv": "".join(
            f"ID{gene}\t{gene.upper()}\tGene Expression\n" for gene in genes
        ).encode(),
        "barcodes.tsv": "\n".join(cells).encode(),
    }
    for name, content in contents.items():
        path = Path(f"{prefix}{name}.gz")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(content))
    return pd.DataFrame(counts.T, list(cells), [f"ID{gene}" for gene in genes])


def frame(path):
    data = anndata.read_h5ad(path)
    return pd.DataFrame(data.X.toarray(), list(data.obs_names), list(data.var["gene_ids"]))


@pytest.mark.parametrize("join", ["outer", "inner"])
def test_genes_are_matched_by_their_ids_in_any_mix_of_formats(spb, here, join):
    parts = [
        sample("a/", "pqrs", "AC", 1),
        sample("b/", "sxq", "GTU", 2),
        sample("c/", "qsy", "V", 3),
    ]
    spb("convert", "b", "b.h5ad")
    spb("concat", "a", "b.h5ad", "c/matrix.mtx.gz", "-o", "all.h5ad", "--join", join)
    assert frame("all.h5ad").equals(pd.concat(parts, join=join).fillna(0).astype(int))
    data = anndata.read_h5ad("all.h5ad")
    assert list(data.obs["sample"]) == [*"aabbbc"]
    assert "".join(data.var_names) == {"outer": "PQRSXY", "inner": "QS"}[join]


def test_repeated_barcodes_get_the_name_of_the_folder_that_differs(spb, here):
    folders = [f"{name}/outs/filtered_feature_bc_matrix" for name in ("liver", "lung")]
    for folder in folders:
        sample(f"{folder}/", "pq", "AC")
    spb("concat", *folders, "-o", "all.h5ad")
    assert list(frame("all.h5ad").index) == ["liver_A", "liver_C", "lung_A", "lung_C"]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["geo", "geo.tar", "geo.tar.gz", "geo.zip"])
def test_a_folder_or_an_archive_stands_for_its_samples(spb, here, source):
    parts = [
        sample(f"geo/GSM{k}_", "pqr", cells, k) for k, cells in enumerate(["AC", "GT", "U"], 1)
    ]
    spb("convert", "geo", "geo/GSM3.h5ad", "--member=GSM3")
    for path in here.glob("geo/GSM3_*"):
        path.unlink()
    (here / "geo/cells.csv").write_text("cell,kind\nA,x\n")
    for kind in ("tar", "gztar", "zip"):
        shutil.make_archive("geo", kind, "geo")
    spb("concat", source, "-o", "all.h5ad")
    assert frame("all.h5ad").equals(pd.concat(parts))
    assert list(anndata.read_h5ad("all.h5ad").obs["sample"]) == ["GSM1"] * 2 + ["GSM2"] * 2 + [
        "GSM3"
    ]
    spb("convert", source, "each", "--to=h5ad")
    assert sorted(path.name for path in (here / "each").iterdir()) == [
        f"GSM{k}.h5ad" for k in (1, 2, 3)
    ]
    assert frame("each/GSM2.h5ad").equals(parts[1])


def test_no_member_is_written_outside_the_folder(spb, here):
    with tarfile.open("two.tar", "w") as archive:
        for name in ("../../a.mtx", "/b.mtx"):
            archive.addfile(member_of(name), io.BytesIO(ONE_ENTRY))
    spb("convert", "two.tar", "in/each", "--to=npz")
    assert sorted(map(str, Path().rglob("*.npz"))) == ["in/each/a.npz", "in/each/b.npz"]


ONE_ENTRY = b"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1\n"


def member_of(name):
    member = tarfile.TarInfo(name)
    member.size = len(ONE_ENTRY)
    return member


@pytest.mark.parametrize(
    ("flags", "stack"), [([], sparse.vstack), (["--axis=cols"], sparse.hstack)]
)
def test_matrices_without_names_are_stacked_as_they_are(spb, here, flags, stack):
    parts = [sparse.coo_array(np.array([[1, 0], [2, 3]], dtype)) for dtype in ("i1", "f4", "i8")]
    for name, part in zip(("a.npz", "b.h5", "c.mtx"), parts, strict=True):
        spbench.write(name, part)
    spb("concat", "a.npz", "b.h5", "c.mtx", "-o", "all.npz", *flags)
    found = sparse.load_npz("all.npz")
    assert (found.dtype, found.toarray().tolist()) == (np.float64, stack(parts).toarray().tolist())


def test_what_cannot_be_stacked_rightly_is_refused(spb, here):
    spbench.write("two.npz", sparse.coo_array([[0.5, 1]]))
    spbench.write("three.npz", sparse.coo_array([[1, 2, 3]]))
    spbench.write("large.npz", sparse.coo_array([[2**53 + 1, 1]]))
    (here / "twice.csv").write_text(",p,p\nA,1,2\n")
    (here / "other.csv").write_text(",q,r\nB,1,2\n")
    (here / "third.csv").write_text(",s,t\nC,1,2\n")
    for inputs, cause in {
        "two.npz three.npz": "two has 2 columns and three has 3",
        "two.npz large.npz": "9007199254740993 does not fit fp64",
        "twice.csv other.csv": "only 0 of the 2 columns of twice are in another input",
        "other.csv third.csv two.npz": "two has no names to match by",
        "other.csv third.csv --join=inner": "no column is in all the inputs",
    }.items():
        assert cause in spb("concat", *inputs.split(), "-o", "all.npz", code=2).stderr
    spb("concat", "other.csv", "third.csv", "-o", "all.npz", "--join", "outer")
    assert (
        "would replace the input"
        in spb("concat", "two.npz", "all.npz", "-o", "all.npz", code=2).stderr
    )


def test_annotations_are_joined_and_the_rest_of_an_h5ad_needs_lossy(spb, here):
    for name, obs in {
        "a": {"kind": ["t"], "sample": ["x"]},
        "b": {"donor": ["d"], "reads": [7]},
    }.items():
        data = anndata.AnnData(sparse.csr_array([[1, 2]]), pd.DataFrame(obs, [name.upper()]))
        data.uns["seed"] = 1
        data.write_h5ad(f"{name}.h5ad")
    words = "concat", "a.h5ad", "b.h5ad", "-o", "all.h5ad"
    assert "cannot carry uns/seed over" in spb(*words, code=2).stderr
    spb(*words, "--lossy")
    obs = anndata.read_h5ad("all.h5ad").obs.astype(object).fillna("-").to_dict("list")
    assert obs == {
        "kind": ["t", "-"],
        "sample_original": ["x", "-"],
        "donor": ["-", "d"],
        "reads": ["-", 7],
        "sample": ["a", "b"],
    }


@pytest.mark.parametrize(("folder", "marker"), [("edges.parquet", ".crc"), ("edges", "_SUCCESS")])
def test_a_folder_of_parquet_parts_is_one_matrix(spb, here, folder, marker):
    (here / folder).mkdir()
    (here / folder / marker).touch()
    for number, rows in {2: [0, 3], 10: [0], 11: []}.items():
        part = pd.DataFrame({"src": rows, "dst": 1, "weight": number}, dtype="i8")
        part.to_parquet(f"{folder}/part-{number}.snappy.parquet")
    spb("convert", folder, "m.npz", "--dup=second")
    assert dict(sparse.load_npz("m.npz").todok().items()) == {(0, 1): 10, (3, 1): 2}
    assert json.loads(spb("info", folder, "--header", "--format=json").stdout)["stored"] == 3
    pd.DataFrame({"src": [1], "dst": 1, "weight": 0.5}).to_parquet(f"{folder}/part-12.parquet")
    assert "part-12.parquet: its columns" in spb("info", folder, code=2).stderr


def test_a_node_that_is_only_in_the_names_of_folders_is_refused(spb, here):
    edges = pd.DataFrame({"src": [0, 1], "dst": [1, 2], "weight": [3, 4], "day": [5, 6]})
    edges.to_parquet("by_day.parquet", partition_cols=["day"])
    edges.drop(columns="day").to_parquet("by_src.parquet", partition_cols=["src"])
    assert "the column day" in spb("convert", "by_day.parquet", "m.npz").stderr
    assert sparse.load_npz("m.npz").sum() == 7
    assert "'src' is only in the names" in spb("info", "by_src.parquet", code=2).stderr


def test_names_show_which_way_a_table_lies(spb, here):
    (here / "t.csv").write_text(",G,T\nQ,1,2\nP,3,4\n")
    (here / "u.csv").write_text(",X,Y\nP,5,6\n")
    assert "give --axis cols" in spb("concat", "t.csv", "u.csv", "-o", "all.npz", code=2).stderr
    spb("concat", "t.csv", "u.csv", "-o", "all.npz", "--axis=cols")
    assert sparse.load_npz("all.npz").toarray().tolist() == [[1, 2, 0, 0], [3, 4, 5, 6]]
    cells = sample("a/", "pq", "AC")
    spb("convert", "a", "a.h5ad")
    spb("concat", "a.h5ad", "t.csv", "-o", "all.h5ad")
    assert frame("all.h5ad").to_numpy().tolist() == [*cells.to_numpy().tolist(), [3, 1], [4, 2]]


def test_an_archive_of_tables_needs_no_known_endings(spb, here):
    (here / "raw").mkdir()
    for name, text in {"GSM1": "a\tb\nP\t1\t2\n", "GSM2": "c\td\nP\t3\t4\n"}.items():
        (here / f"raw/{name}.txt.gz").write_bytes(gzip.compress(text.encode()))
    spb(
        "concat",
        shutil.make_archive("raw", "tar", "raw"),
        "-o",
        "all.h5ad",
        "--axis=cols",
        "--transpose",
    )
    data = anndata.read_h5ad("all.h5ad")
    assert data.X.toarray().ravel().tolist() == [1, 2, 3, 4]
    assert list(data.obs["sample"]) == ["GSM1", "GSM1", "GSM2", "GSM2"]


def test_compressed_samples_are_read_side_by_side(spb, here):
    parts = [sample(f"s{k}/", "pqrs", [f"{k}A", f"{k}C"], k) for k in range(6)]
    spb("concat", *(f"s{k}" for k in range(6)), "-o", "all.h5ad", "--threads", 4)
    assert frame("all.h5ad").equals(pd.concat(parts))
