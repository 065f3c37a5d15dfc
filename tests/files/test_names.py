"""Dense tables, and names and ids for one side of any matrix."""

import io

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import spbench
from spbench.files.formats.options import Reading
from spbench.files.read.opening import read_stored

TABLES = {
    "pandas": ",a,b,c\nG 1,5,0,2\nG2,0,7,0\n",
    "a corner, and tabs": "gene\ta\tb\tc\nG 1\t5\t0\t2\nG2\t0\t7\t0",
    "R's write.table": '"a" "b" "c"\n"G 1" 5 0 2\n"G2" 0 7 0\n',
    "R's write.csv": '"","a","b","c"\r\n"G 1",5,0,2\r\n"G2",0,7,0\r\n',
    "a spreadsheet": "\ufeffCounts;;;;\r;;;;\rgene;a;b;c;\rG 1;5;0;2;\r;;;;\rG2;0;7;0;\r",
    "blanks and quotes": 'gene, a, b, c\nG 1, "5", 0, 2\n\nG2, 0, 7, 0\n# the end\n',
    "BIOM": "# Constructed from a file\n#OTU ID\ta\tb\tc\nG 1\t5.0\t0.0\t2.0\nG2\t0.0\t7e0\t0.0\n",
}


def read(text, **options):
    return read_stored(io.BytesIO(text.encode()), Reading(**options))


@pytest.mark.parametrize("name", TABLES)
def test_a_table_is_read_as_people_save_it(name):
    stored = read(TABLES[name])
    tuples = stored.tuples
    assert (stored.row_labels.names, stored.col_labels.names) == (["G 1", "G2"], [*"abc"])
    assert [tuples.rows.tolist(), tuples.cols.tolist(), tuples.values.tolist()] == [
        [0, 0, 1],
        [0, 2, 1],
        [5, 2, 7],
    ]
    assert tuples.values.dtype == (np.float64 if name == "BIOM" else np.int64)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("y,1,NA,3", "'NA' is not a number, in the column 'b'"),
        ("y,1,,3", "a cell is empty"),
        ("y,1 2,,3", "'1 2' is not a number"),
        ("y,1,2,3%", "'3%' is not a number"),
        ("y,1,2,-", "'-' is not a number"),
        ("y,1,2,", "it has 2 cells"),
        ("y,1,2", "it has 2 cells after its name; expected 3"),
        ("y,1,2,3,4", "it has 4 cells"),
        (",1,2,3", "the row has no name"),
        ("y,1,2,1e400", "'1e400' does not fit fp64"),
    ],
)
def test_a_bad_cell_is_refused_with_its_line(row, cause):
    with pytest.raises(ValueError, match=f"line 3: {cause}"):
        read(f",a,b,c\nx,1,2,3\n{row}\nz,1,2,3\n")
    with pytest.raises(ValueError, match=f"line 2: {cause}|line 3: it has 3 cells"):
        read(f",a,b,c\n{row}\nz,1,2,3\n")


def test_a_row_of_totals_needs_the_flag():
    text = ",a,b\nx,1,2\ny,3,4\nTotal,4,6\n"
    with pytest.raises(ValueError, match="row of totals"):
        read(text)
    assert read(text, format="table").tuples.shape == (3, 2)


def test_numbers_as_names_need_the_flag():
    for text, flag, choice in [
        ("GeneID,s1,s2\n7157,4,0\n1956,2,9\n", "input-format", {"format": "table"}),
        ("gene,1,2\nx,4,0\ny,2,9\n", "--heading", {"heading": True}),
    ]:
        with pytest.raises(ValueError, match=flag):
            read(text)
        stored = read(text, **choice)
        assert (stored.tuples.shape, stored.tuples.values.tolist()) == ((2, 2), [4, 2, 9])


@pytest.mark.slow
def test_a_table_with_long_lines_equals_what_pandas_wrote(spb, here):
    cells = np.random.default_rng(0).poisson(0.1, (4, 70_000)) * np.r_[1, 1, 1, 0.5][:, None]
    columns = [f"ACGTACGTACGT-{k}" for k in range(70_000)]
    pd.DataFrame(cells, [f"g{k}" for k in range(4)], columns).to_csv("t.txt", float_format="%g")
    spb("convert", "t.txt", "t.h5ad", "--transpose")
    data = anndata.read_h5ad("t.h5ad")
    assert (list(data.obs_names), data.var_names[3]) == (columns, "g3")
    assert np.array_equal(data.X.toarray(), cells.T)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("x y\nz\n", ""),
        ('"","x"\r\n"1","x y"\r\n"2","z"\r\n', ""),
        ("barcode,reads\nx y,3\nz,4\n", ""),
        ("code,Label\np,x y\nq,z\n", ":label"),
        ("Cells of 2020;\n;\ncode;label\np;x y\n;\nq;z\n", ":label"),
        ("p\tx y\nq\tz\n", ":2"),
    ],
)
def test_names_come_from_a_list_or_a_column(spb, here, text, column):
    spbench.write("m.npz", sparse.coo_array([[1, 2, 3], [0, 0, 4]]))
    (here / "names.csv").write_text(text)
    run = spb("reduce", "m.npz", "--axis=rows", "--table=-", f"--row-names=names.csv{column}")
    assert run.stdout == "row,plus\nx y,6\nz,4\n"


def test_names_that_do_not_fit_are_refused(spb, here):
    spbench.write("m.npz", sparse.coo_array([[1, 2, 3], [0, 0, 4]]))
    (here / "n.csv").write_text("id,name\na,b\nc,d\n")
    (here / "two.txt").write_text("a\nb\n")
    for flag, cause in {
        "--col-names=two.txt": "swap --row-names and --col-names",
        "--row-names=n.csv:symbol": "no column 'symbol'; give one of id, name",
        "--row-names=gone.txt": "cannot read gone.txt",
    }.items():
        assert cause in spb("convert", "m.npz", "m.h5ad", flag, code=2).stderr
    assert (
        "would replace the input"
        in spb("convert", "m.npz", "n.csv", "--row-names=n.csv", code=2).stderr
    )


def test_new_names_reach_a_copied_h5ad(spb, here):
    data = anndata.AnnData(sparse.csr_array([[1, 2]]), pd.DataFrame({"kind": ["t"]}, ["A"]))
    data.var["length"], data.layers["twice"] = [3, 4], 2 * data.X
    data.write_h5ad("a.h5ad")
    (here / "names.txt").write_text("B\n")
    spb("convert", "a.h5ad", "b.h5ad", "--row-names=names.txt")
    found = anndata.read_h5ad("b.h5ad")
    assert (found.obs.to_dict(), list(found.var["length"])) == ({"kind": {"B": "t"}}, [3, 4])
    assert found.layers["twice"].sum() == 6


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_each_side_can_be_numbered_by_itself(spb, here, ending):
    ratings = pd.DataFrame({"user": ["bo", "al", "bo"], "item": [7, 2, 2], "rating": [5, 4, 3]})
    getattr(ratings, f"to_{ending}")(f"r.{ending}", index=False)
    words = "convert", f"r.{ending}", "m.npz"
    spb(*words, "--row-ids=users", "--col-ids=items")
    assert [(here / name).read_text() for name in ("users", "items")] == ["bo\nal\n", "2\n7\n"]
    assert sparse.load_npz("m.npz").toarray().tolist() == [[3, 5], [4, 0]]
    spb(*words, "--row-ids=users", "--input-base=1", "--shape=2,9")
    matrix = sparse.load_npz("m.npz")
    assert (matrix.shape, dict(matrix.todok().items())) == (
        (2, 9),
        {(0, 1): 3, (0, 6): 5, (1, 1): 4},
    )
    assert "give --row-ids FILE or" in spb(*words, "--col-ids=items", code=2).stderr


def test_one_side_of_a_square_matrix_loses_its_unused_numbers(spb, here):
    spbench.write("m.mtx", sparse.coo_array([[0, 0, 0], [0, 0, 5], [0, 0, 6]]))
    spb("convert", "m.mtx", "m.npz", "--col-ids=ids")
    assert ((here / "ids").read_text(), sparse.load_npz("m.npz").toarray().tolist()) == (
        "3\n",
        [[0], [5], [6]],
    )
