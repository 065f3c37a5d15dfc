"""A file that could be read in two ways gives the right matrix, or a refusal with the flag."""

from pathlib import Path

import anndata
import pandas as pd
import pyarrow.parquet
import pytest

import spbench

OCTAVE = "# name: A\n# type: sparse matrix\n# nnz: 2\n# rows: 3\n# columns: 4\n1 1 5\n2 2 7\n"
INTEGERS = (
    "%%MatrixMarket matrix coordinate integer general\n1 1 2\n1 1 100000001\n1 1 -100000000\n"
)


def dense(path, **options):
    return spbench.read(path, **options).toarray().tolist()


@pytest.mark.parametrize("field", ["integer", "real"])
@pytest.mark.parametrize("type_name", ["fp32", "int8"])
def test_duplicates_are_summed_before_the_cast(spb, here, field, type_name):
    Path("m.mtx").write_text(INTEGERS.replace("integer", field))
    spb("convert", "m.mtx", "wide.npz", "--dup", "plus")
    spb("convert", "m.mtx", "m.npz", "--type", type_name)
    assert dense("m.npz") == dense("wide.npz") == [[1]]


@pytest.mark.parametrize("text", [OCTAVE, "% size 3 4\n% Non Zeros 2\n1 1 5\n2 2 7\n"])
def test_the_shape_that_octave_or_mfem_states_is_kept(here, text):
    Path("m.el").write_text(text)
    assert dense("m.el") == [[5, 0, 0, 0], [0, 7, 0, 0], [0, 0, 0, 0]]


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        (OCTAVE + "\n\n" + OCTAVE.replace("A", "B"), [], "several variables, such as A and B"),
        ("from,to\na,b\nfrom,to\nb,c\n", ["--compact-ids", "ids"], "occurs again among the edges"),
        ("s1\ts2\n101\t5\t0\n205\t0\t7\n", [], "--input-format table"),
        ("A,5,0\nB,0,7\n", [], "--heading no"),
        (",c1,c2,c3\nA,5,0,1\n#B,7\nC,1,1,1\n", [], "line 3: it has 1 cells"),
    ],
)
def test_what_may_be_misread_is_refused(spb, here, text, flags, cause):
    Path("m.csv").write_text(text)
    assert cause in spb("convert", "m.csv", "m.npz", *flags, code=2).stderr


def test_a_table_without_a_heading_keeps_its_first_row(here):
    Path("m.csv").write_text("A,5,0\nB,0,7\n")
    assert dense("m.csv", heading=False) == [[5, 0], [0, 7]]
    assert dense("m.csv", heading=True) == [[0, 7]]


@pytest.mark.parametrize("has_index", [False, True])
def test_a_table_of_two_samples_in_parquet_is_a_table(spb, here, has_index):
    table = pd.DataFrame({"gene": ["A", "B", "C"], "s1": [5, 0, 1], "s2": [0, 7, 0]})
    (table.set_index("gene") if has_index else table).to_parquet("m.parquet")
    spb("convert", "m.parquet", "m.h5ad")
    assert anndata.read_h5ad("m.h5ad").to_df().to_dict() == table.set_index("gene").to_dict()


def test_parquets_ids_of_text_are_names(spb, here):
    pd.DataFrame({"source": ["007", "7"], "target": ["7", "1"]}).to_parquet("g.parquet")
    spb("convert", "g.parquet", "g.npz", "--compact-ids", "ids.txt")
    assert Path("ids.txt").read_text().split() == ["007", "7", "1"]
    assert dense("g.npz") == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]


@pytest.mark.parametrize(("log", "name"), [("_delta_log", "Delta"), (".hoodie", "Hudi")])
def test_a_table_with_a_log_of_removed_parts_is_refused(spb, here, log, name):
    Path("t.parquet", log).mkdir(parents=True)
    pd.DataFrame({"row": [0], "col": [1]}).to_parquet("t.parquet/part-0.parquet")
    assert f"a {name} table" in spb("convert", "t.parquet", "m.npz", code=2).stderr


def test_parquet_is_written_in_encodings_that_every_reader_has(spb, here):
    spb("convert", "-", "m.parquet", input=INTEGERS)
    group = pyarrow.parquet.ParquetFile("m.parquet").metadata.row_group(0)
    assert {name for k in range(3) for name in group.column(k).encodings} <= {"PLAIN", "RLE"}
