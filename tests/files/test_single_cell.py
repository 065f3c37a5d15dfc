"""10x folders, 10x .h5 and .h5ad. anndata writes what we read, and reads what we write."""

import gzip
import io
import shutil
import sys

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import spbench
from spbench.core.errors import InputError
from spbench.files.formats.options import Reading
from spbench.files.read.opening import read_stored

pytestmark = pytest.mark.filterwarnings("error::anndata.OldFormatWarning")

COUNTS = np.array([[1, 0], [0, 2], [3, 4]])
GENES, IDS, CELLS = ["NA", "MARCH1", "Tnfα"], ["E1", "E2", "E3"], ["AAAC-1", "TTTG-1"]  # noqa: RUF001
TYPES = ["Gene Expression", "Gene Expression", "Antibody Capture"]
MATRIX = "%%MatrixMarket matrix coordinate integer general\n3 2 4\n3 1 3\n1 1 1\n3 2 4\n2 2 2\n"


def lines(*columns):
    return "".join("\t".join(cells) + "\n" for cells in zip(*columns, strict=True))


FEATURES, BARCODES = lines(IDS, GENES, TYPES), lines(CELLS)


def make_folder(path, features=FEATURES, barcodes=BARCODES, prefix="", gz="", genes="features"):
    path.mkdir(exist_ok=True)
    texts = {"matrix.mtx": MATRIX, f"{genes}.tsv": features, "barcodes.tsv": barcodes}
    for name, text in texts.items():
        content = text if isinstance(text, bytes) else text.encode()
        (path / f"{prefix}{name}{gz}").write_bytes(gzip.compress(content) if gz else content)
    return path


def make_h5(path, groups=("matrix",)):
    matrix = sparse.csc_array(COUNTS)
    for name in groups:
        texts = {"genes": IDS, "gene_names": GENES, "barcodes": CELLS}
        if name == "matrix":
            texts = {"features/id": IDS, "features/name": GENES, "barcodes": CELLS}
            texts["features/feature_type"] = TYPES
        with h5py.File(path, "a") as file:
            group = file.create_group(name)
            group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
            group["shape"] = matrix.shape
            for key, names in texts.items():
                group[key] = np.array([text.encode() for text in names])
    return path


def cells_by_genes(layout=sparse.csr_matrix):
    var = pd.DataFrame({"gene_ids": IDS, "feature_types": TYPES}, GENES)
    return anndata.AnnData(layout(COUNTS.T), pd.DataFrame(index=CELLS), var)


@pytest.fixture
def analysed(tmp_path):
    data = cells_by_genes()
    data.layers["twice"] = data.X * 2
    data.obsp["near"] = sparse.csr_matrix([[0, 1], [0, 0]])
    data.obs["depth"], data.obs["batch"], data.uns["seed"] = [4, 6], ["a", "a"], 1
    data.raw = data
    data[:, :2].copy().write_h5ad(tmp_path / "analysed.h5ad")
    return tmp_path / "analysed.h5ad"


def assert_is_the_counts(path):
    data = anndata.read_h5ad(path)
    assert data.X.toarray().tolist() == COUNTS.T.tolist()
    assert (list(data.obs_names), list(data.var_names)) == (CELLS, GENES)
    assert list(data.var["gene_ids"]) == IDS
    return data


def text_in(path):
    return gzip.decompress(path.read_bytes()).decode()


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--compress"], ["--layout", "csc"], ["--transpose"]])
def test_a_folder_becomes_cells_by_genes_and_comes_back(spb, tmp_path, flags):
    notes = spb("convert", make_folder(tmp_path / "in"), tmp_path / "c.h5ad", *flags).stderr
    assert notes.count("\n") == notes.count("transposed") == ("--transpose" not in flags)
    assert list(assert_is_the_counts(tmp_path / "c.h5ad").var["feature_types"]) == TYPES
    notes = spb("convert", tmp_path / "c.h5ad", tmp_path / "back", "--to", "10x").stderr
    assert notes == "note: transposed the matrix, since 10x holds genes by cells\n"
    assert text_in(tmp_path / "back/features.tsv.gz") == FEATURES
    assert text_in(tmp_path / "back/barcodes.tsv.gz") == BARCODES
    assert scipy.io.mmread(tmp_path / "back/matrix.mtx.gz").toarray().tolist() == COUNTS.tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    "choices",
    [
        {"gz": ".gz", "prefix": "GSM123_liver."},
        {"genes": "genes", "features": lines(IDS, GENES)},
        {"features": "\ufeff" + FEATURES.replace("\n", "\r\n"), "barcodes": BARCODES + "\n\n"},
        {"features": FEATURES.replace("\n", "\t\n"), "barcodes": BARCODES.strip()},
        {"features": FEATURES.replace("NA", '"NA"'), "barcodes": '"AAAC-1"\r"TTTG-1"\r'},
        {"features": FEATURES.replace("\t", ","), "barcodes": "x\n" + BARCODES},
        {"features": lines(IDS, GENES).replace("\t", " "), "barcodes": lines("01", CELLS)},
        {"features": lines("123", IDS, GENES), "barcodes": '"x"\n"1" "AAAC-1"\n"2" "TTTG-1"\n'},
        {"features": "symbol\tgene_id\n" + lines(GENES, IDS), "barcodes": ",0\n0,AAAC-1\n1,TTTG-1"},
        {"features": "\tgene_ids\n" + lines(GENES, IDS), "barcodes": "0\n" + BARCODES},
        {"features": '"V1"\t"V2"\n' + lines(['"4"', '"7"', '"9"'], IDS, GENES)},
    ],
)
def test_folders_as_people_have_them(spb, tmp_path, choices):
    spb("convert", make_folder(tmp_path / "in", **choices), tmp_path / "c.h5ad")
    assert_is_the_counts(tmp_path / "c.h5ad")


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        (
            {"barcodes": "GGGA-1\n" + BARCODES},
            "barcodes.tsv: it has 3 names.* 2 columns; .*heading",
        ),
        ({"features": lines(IDS[:2])}, "features.tsv: it has 2 names, and the matrix has 3 rows"),
        ({"features": FEATURES.replace("E2\t", "")}, "features.tsv, line 2: it has 2 cells"),
        ({"features": FEATURES.replace("E2", '"E2')}, "line 2: cannot read its quotes"),
        ({"features": lines(TYPES, IDS, GENES)}, "the id, the name and the type, in that order"),
        ({"barcodes": lines("37", CELLS)}, "first column holds numbers"),
        ({"barcodes": BARCODES.encode("utf-16")}, "UTF-16"),
        ({"barcodes": b"a\n\xe9\n"}, "line 2: this is not UTF-8"),
    ],
)
def test_names_that_do_not_fit_are_refused(tmp_path, choices, cause):
    with pytest.raises(InputError, match=cause):
        spbench.read(make_folder(tmp_path, **choices))


def test_damaged_names_are_read_or_refused(tmp_path):
    draw, outcomes = np.random.default_rng(0), set()
    for _ in range(300):
        content = np.frombuffer(FEATURES.encode(), np.uint8).copy()
        content[draw.integers(len(content), size=2)] = draw.choice(list(b'\t\n\r" \0\xffa'), 2)
        try:
            genes = read_stored(make_folder(tmp_path, content.tobytes())).row_labels
            outcomes.add(len(genes.names))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {3, "refused"}


def test_the_prefixes_in_a_folder_are_members(spb, results, tmp_path):
    folder = make_folder(tmp_path / "geo", prefix="GSM1_")
    make_folder(folder, barcodes="a\nb\n", prefix="GSM2_")
    error = spb("convert", folder, tmp_path / "c.h5ad", code=2).stderr
    assert "2 matrices: GSM1, GSM2; choose one with --member" in error
    spb("convert", folder, tmp_path / "c.h5ad", "--member", "GSM2_")
    assert list(anndata.read_h5ad(tmp_path / "c.h5ad").obs_names) == ["a", "b"]
    assert len(results("csr2coo", "--mtx", folder, "--iters", 1)) == 2
    assert len(results("csr2coo", "--mtx", folder, "--iters", 1, "--member", "GSM1")) == 1


@pytest.mark.parametrize("kind", ["gztar", "zip"])
def test_a_packed_folder_keeps_its_names(spb, tmp_path, kind):
    make_folder(tmp_path / "hg19", gz=".gz")
    archive = shutil.make_archive(tmp_path / "download", kind, tmp_path, "hg19")
    spb("convert", archive, tmp_path / "c.h5ad")
    assert_is_the_counts(tmp_path / "c.h5ad")
    make_folder(tmp_path / "hg19", barcodes="one\n", gz=".gz")
    archive = shutil.make_archive(tmp_path / "download", kind, tmp_path, "hg19")
    assert "names, which cannot be read" in spb("convert", archive, tmp_path / "c.npz").stderr


def test_repeated_gene_names_get_scanpys_numbers_and_come_back_without(spb, tmp_path):
    features = lines(IDS, ["A", "A", "A-1"], TYPES)
    notes = spb("convert", make_folder(tmp_path / "in", features), tmp_path / "c.h5ad").stderr
    assert "1 repeated gene name" in notes
    assert list(anndata.read_h5ad(tmp_path / "c.h5ad").var_names) == ["A", "A-2", "A-1"]
    spb("convert", tmp_path / "c.h5ad", tmp_path / "back", "--to", "10x")
    assert text_in(tmp_path / "back/features.tsv.gz") == features


@pytest.mark.parametrize("group", ["matrix", "hg19"])
def test_a_10x_h5_is_known_by_its_content(spb, tmp_path, group):
    path = make_h5(tmp_path / "counts.h5", [group])
    assert read_stored(io.BytesIO(gzip.compress(path.read_bytes()))).origin.format == "10x-h5"
    spb("convert", path, tmp_path / "c.h5ad")
    assert_is_the_counts(tmp_path / "c.h5ad")


def test_the_genomes_of_an_old_10x_h5_are_members(tmp_path):
    path = make_h5(tmp_path / "counts.h5", ["hg19", "mm10"])
    with pytest.raises(InputError, match="2 matrices: hg19, mm10"):
        spbench.read(path)
    assert read_stored(path, Reading(member="mm10")).origin.left_behind == ("hg19",)


@pytest.mark.slow
@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix, np.float16])
def test_each_layout_of_x_is_read(spb, tmp_path, layout):
    cells_by_genes(layout).write_h5ad(tmp_path / "in.h5ad")
    assert spb("convert", tmp_path / "in.h5ad", tmp_path / "c.h5ad").stderr == ""
    assert_is_the_counts(tmp_path / "c.h5ad")


def test_a_dense_x_of_several_blocks_is_read(tmp_path):
    matrix = sparse.random_array((3000, 3000), density=0.01, dtype=np.float32, rng=0)
    anndata.AnnData(matrix.toarray()).write_h5ad(tmp_path / "dense.h5ad")
    assert (spbench.read(tmp_path / "dense.h5ad") != matrix).nnz == 0


def test_names_as_nullable_strings_are_read(tmp_path):
    cells_by_genes().write_h5ad(tmp_path / "in.h5ad")
    with h5py.File(tmp_path / "in.h5ad", "a") as file:
        del file["obs/_index"]
        with anndata.settings.override(allow_write_nullable_strings=True):
            anndata.io.write_elem(file["obs"], "_index", pd.array(CELLS, "string"))
    assert read_stored(tmp_path / "in.h5ad").row_labels.names == CELLS


def test_a_file_of_anndata_before_0_7_is_read(tmp_path):
    matrix = sparse.csr_array(COUNTS.T)
    with h5py.File(tmp_path / "old.h5ad", "w") as file:
        group = file.create_group("X")
        group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
        group.attrs.update(h5sparse_format="csr", h5sparse_shape=matrix.shape)
        file["obs"] = np.array([(name, 7) for name in CELLS], [("index", "S6"), ("depth", "i4")])
        file["var"] = np.array([(name,) for name in IDS], [("index", "S2")])
    stored = read_stored(tmp_path / "old.h5ad")
    assert (stored.row_labels.names, stored.origin.left_behind) == (CELLS, ("obs/depth",))
    assert stored.tuples.values.tolist() == [1, 3, 2, 4]


def test_layers_raw_and_graphs_are_members(analysed):
    assert spbench.read(analysed).toarray().tolist() == [[1, 0], [0, 2]]
    assert spbench.read(analysed, member="twice").toarray().tolist() == [[2, 0], [0, 4]]
    assert read_stored(analysed, Reading(member="raw")).col_labels.names == GENES
    assert read_stored(analysed, Reading(member="obsp/near")).col_labels.names == CELLS
    with pytest.raises(InputError, match="it holds X, raw/X, layers/twice, obsp/near"):
        spbench.read(analysed, member="counts")


def test_transposing_an_h5ad_swaps_its_names(spb, tmp_path):
    cells_by_genes().write_h5ad(tmp_path / "in.h5ad")
    spb("convert", tmp_path / "in.h5ad", tmp_path / "out.h5ad", "--transpose")
    data = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert data.X.toarray().tolist() == COUNTS.tolist()
    assert (list(data.obs_names), list(data.obs["gene_ids"])) == (GENES, IDS)


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(2, 3), (0, 3)])
@pytest.mark.parametrize("dtype", [bool, np.uint16, np.complex64])
def test_a_matrix_without_names_is_numbered_and_not_turned(spb, tmp_path, shape, dtype):
    spbench.write(tmp_path / "m.npz", sparse.csr_array(np.ones(shape, dtype)))
    notes = spb("convert", tmp_path / "m.npz", tmp_path / "m.h5ad", "--compress").stderr
    assert "give --transpose" in notes and "numbered from 0" in notes
    data = anndata.read_h5ad(tmp_path / "m.h5ad")
    assert (data.shape, data.X.dtype, list(data.var_names)) == (shape, dtype, ["0", "1", "2"])
    assert spbench.read(tmp_path / "m.h5ad").dtype == dtype


def test_a_note_names_what_the_output_cannot_hold(spb, analysed, tmp_path):
    notes = spb("convert", analysed, tmp_path / "m.npz").stderr
    for lost in "names of the cells", "gene_ids", "layers/twice", "uns/seed", "obs/depth", "raw/X":
        assert lost in notes
    notes = spb("convert", analysed, tmp_path / "out", "--to", "10x").stderr
    assert "the cells' annotations (batch)" in notes and "gene_ids" not in notes


def test_no_file_is_replaced_by_a_poorer_copy_of_itself(spb, analysed, tmp_path):
    folder, h5 = make_folder(tmp_path / "in", gz=".gz"), make_h5(tmp_path / "counts.h5")
    wide = make_folder(tmp_path / "wide", barcodes=lines(CELLS, "ab"), gz=".gz")
    (tmp_path / "alias.h5ad").symlink_to(analysed)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for words, cause in [
        (["convert", analysed, analysed, "--transpose"], "raw/X"),
        (["convert", analysed, tmp_path / "alias.h5ad", "--member=twice"], "lose X"),
        (["csr2csc", "--mtx", analysed, "--save", analysed, "--action=symbolic"], "replace the"),
        (["convert", h5, h5], "the names of"),
        (["convert", folder, h5], "the names of"),
        (["convert", folder, folder / "matrix.mtx.gz"], "lose the names of the genes"),
        (["convert", wide, wide, "--to", "10x"], "lose the cells' annotations"),
    ]:
        assert cause in spb(*words, code=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before


def test_an_h5ad_that_loses_nothing_is_rewritten_in_place(spb, tmp_path):
    cells_by_genes().write_h5ad(tmp_path / "c.h5ad")
    spb("convert", tmp_path / "c.h5ad", tmp_path / "c.h5ad", "--type", "fp32")
    assert assert_is_the_counts(tmp_path / "c.h5ad").X.dtype == np.float32


def test_a_name_with_a_tab_is_refused_in_a_folder(spb, tmp_path):
    data = cells_by_genes()
    data.obs_names = ["a\tb", "c"]
    data.write_h5ad(tmp_path / "c.h5ad")
    error = spb("convert", tmp_path / "c.h5ad", tmp_path / "out", "--to", "10x", code=2).stderr
    assert "holds a tab" in error and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("name", "dataset", "cause"),
    [
        ("X/indices", {"data": [0, 2, 1, 3]}, "number 4 of the indices is 3, outside 0..2"),
        ("X/indptr", {"data": [0, 5, 4]}, "pointers descend"),
        ("X/data", {"shape": (10**15,), "dtype": "f4", "chunks": (9,)}, "there are 4 indices"),
        ("X", {"shape": (2, 3, 4), "dtype": "f4"}, "shape"),
        ("obs/_index", {"shape": (10**15,), "dtype": "S9", "chunks": (9,)}, "expected 2"),
        ("X", {"shape": (10**15, 3), "dtype": "f4", "chunks": (9, 3)}, "has 2 items; expected"),
        ("var/feature_types/codes", {"data": [0, 1, 9]}, "not a whole .h5ad"),
    ],
)
def test_a_wrong_h5ad_is_refused(tmp_path, name, dataset, cause):
    cells_by_genes().write_h5ad(tmp_path / "c.h5ad")
    with h5py.File(tmp_path / "c.h5ad", "a") as file:
        del file[name]
        file.create_dataset(name, **dataset)
    with pytest.raises(InputError, match=cause):
        spbench.read(tmp_path / "c.h5ad")


def test_a_cut_h5ad_is_refused(analysed):
    analysed.write_bytes(analysed.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"not a whole \.h5ad file"):
        spbench.read(analysed)


def test_names_for_a_huge_shape_are_refused_quickly(spb, tmp_path):
    spbench.write(tmp_path / "m.mtx", sparse.coo_array((10**12, 2)))
    error = spb("convert", tmp_path / "m.mtx", tmp_path / "out", "--to", "10x", code=2).stderr
    assert "the names of 1,000,000,000,000 rows" in error


def test_a_missing_h5py_is_named_with_its_extra(spb, analysed, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    folder = make_folder(tmp_path / "in")
    for paths in (analysed, tmp_path / "m.npz"), (folder, tmp_path / "c.h5ad"):
        assert "'h5py>=" in spb("convert", *paths, code=2).stderr


@pytest.mark.slow
def test_the_public_folder_and_its_h5_agree(spb, shared, tmp_path):
    folder = shared / "public/scanpy/filtered_feature_bc_matrix"
    for source in folder, folder.with_suffix(".h5"):
        spb("convert", source, tmp_path / "c.h5ad")
        data = anndata.read_h5ad(tmp_path / "c.h5ad")
        assert (data.shape, data.X.nnz) == ((1107, 507), 23866)
        assert (scipy.io.mmread(folder / "matrix.mtx.gz") != data.X.T).nnz == 0
        spb("convert", tmp_path / "c.h5ad", tmp_path / "back", "--to", "10x")
        for name in "features.tsv.gz", "barcodes.tsv.gz":
            assert text_in(tmp_path / "back" / name) == text_in(folder / name)


def test_a_folder_that_lacks_a_file_is_told_what_it_needs(spb, tmp_path):
    (make_folder(tmp_path / "in") / "features.tsv").unlink()
    assert "features.tsv" in spb("convert", tmp_path / "in", tmp_path / "c.h5ad", code=2).stderr


def test_names_stay_with_their_genes_when_empty_ones_are_dropped(spb, tmp_path):
    folder = make_folder(tmp_path / "in", lines([*IDS, "E4"], [*GENES, "EMPTY"]))
    (folder / "matrix.mtx").write_text(MATRIX.replace("\n3 2 4", "\n4 2 4", 1))
    spb("convert", folder, tmp_path / "c.h5ad", "--compact-ids", tmp_path / "ids.txt")
    assert_is_the_counts(tmp_path / "c.h5ad")


@pytest.mark.parametrize("heading", ["barcode", "batch"])
def test_an_h5ad_keeps_its_categories_and_the_heading_of_its_names(spb, tmp_path, heading):
    data, path = cells_by_genes(), tmp_path / "c.h5ad"
    data.obs["stage"] = pd.Categorical(["late", "early"], ["late", "unused", "early"])
    data.obs["batch"] = CELLS
    data.obs_names = pd.Index(CELLS, name=heading)
    data.write_h5ad(path)
    before = anndata.read_h5ad(path)
    spb("convert", path, path, "--type", "fp32")
    after = anndata.read_h5ad(path)
    assert (after.obs.index.name, after.obs["stage"].cat.categories[1]) == (heading, "unused")
    pd.testing.assert_frame_equal(after.obs, before.obs)


def test_a_folder_is_not_replaced_by_its_matrix_file_alone(spb, tmp_path):
    folder = make_folder(tmp_path / "in", gz=".gz")
    error = spb("convert", folder / "matrix.mtx.gz", folder, "--to", "10x", code=2).stderr
    assert "lose what the folder's other files hold" in error
    assert read_stored(folder).col_labels.names == CELLS


def test_diff_gives_a_member_to_the_file_that_needs_one(spb, analysed, tmp_path):
    spb("convert", analysed, tmp_path / "twice", "--to", "10x", "--member", "twice")
    spb("diff", analysed, tmp_path / "twice", "--member", "twice")
    spb("diff", analysed, tmp_path / "twice", code=1)
    folder = make_folder(tmp_path / "in", prefix="GSM1_")
    spb("diff", folder, folder / "GSM1_matrix.mtx", "--member", "GSM1")


def test_a_peer_declines_the_timed_reading_of_a_folder(results, tmp_path):
    found = results("read", "--mtx", make_folder(tmp_path), "--backend=c,scipy", "--iters=1")
    assert [result["status"] for result in found] == ["success", "not_implemented"]


def test_attributes_of_an_h5ad_are_not_lost_in_place(spb, tmp_path):
    cells_by_genes().write_h5ad(path := tmp_path / "c.h5ad")
    with h5py.File(path, "a") as file:
        file.attrs["laboratory"] = "north"
    spb("convert", path, path)
    with h5py.File(path) as file:
        assert file.attrs["laboratory"] == "north"


def test_a_numbered_repeat_is_the_same_gene_for_diff(spb, tmp_path):
    folder = make_folder(tmp_path / "in", lines(IDS, ["A", "B", "A"], TYPES))
    spb("convert", folder, tmp_path / "c.h5ad")
    assert spb("diff", folder, tmp_path / "c.h5ad", "-q").stderr == ""
