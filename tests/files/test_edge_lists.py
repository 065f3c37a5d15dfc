"""Edge lists as other programs write them: their columns, headings and comments."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.files.flow.batches import batches_of
from spbench.files.flow.stored import Stored
from spbench.files.formats.options import Reading
from spbench.files.formats.text import chunks
from spbench.files.read.opening import read_stored
from spbench.files.write.arranging import Writing
from spbench.files.write.writing import write_stored

WEIGHTED = [(0, 2, 1.5), (1, 0, 4)]
PATTERN = [(0, 2, 1), (1, 0, 1)]


@pytest.fixture
def read(tmp_path):
    def read_text(text, name="g.csv", **choices):
        (tmp_path / name).write_bytes(text.encode())
        return read_stored(tmp_path / name, Reading(**choices))

    return read_text


def entries(stored):
    arrays = stored.tuples.rows, stored.tuples.cols, stored.tuples.values
    return sorted(zip(*(array.tolist() for array in arrays), strict=True))


TABLES = {
    "value,col,row\n1.5,2,0\n4,0,1\n": WEIGHTED,
    "Target;Source;Weight;;\n2;0;1.5;;\n;;;;\n0;1;4;;\n": WEIGHTED,
    "to from w\n2 0 1.5\n0 1 4 # the last\n": WEIGHTED,
    "# value col row\n1.5 2 0\n4 0 1\n": WEIGHTED,
    ",row,col,data\n0,0,2,1.5\n1,1,0,4\n": WEIGHTED,
    "\ti\tj\tx\n0\t0\t2\t1.5\n1\t1\t0\t4\n": WEIGHTED,
    "Unnamed: 0,i,j\n0,0,2\n1,1,0\n": PATTERN,
    '"","i","j","x"\n"1",0,2,1.5\n"2",1,0,4\n': WEIGHTED,
    '"i" "j" "x"\n"7" 0 2 1.5\n"9" 1 0 4\n': WEIGHTED,
    "i\tj\nfirst\t0\t2\nsecond\t1\t0\n": PATTERN,
    'Source,Target,Type,Label,Weight\n0,2,Directed,"a, ""b""; #3",1.5\n1,0,Directed,,4\n': WEIGHTED,
    "name\tkind\trow\tcol\tvalue\nOne, two\t50% off\t0\t2\t1.5\n\t\t1\t0\t4\n": WEIGHTED,
    "source,target,label\n0,2,road\n1,0,rail\n": PATTERN,
    "row,col,value,remark\n0,2,1.5,\n1,0,4,late\n": WEIGHTED,
    "i,j,x\n0,2,1.5\n1,0,4\n": WEIGHTED,
    "v,j,i\n1.5,2,0\n4,0,1\n": WEIGHTED,
    "w v u\n1.5 2 0\n4 0 1\n": WEIGHTED,
    "movie_id,userId,timestamp,rating\n2,0,99,1.5\n0,1,98,4\n": WEIGHTED,
    "count,term,doc\n1.5,2,0\n4,0,1\n": WEIGHTED,
    "node2 node1\n2 0\n0 1\n": PATTERN,
    "user,count,src,dst,weight\n7,7,0,2,1.5\n7,7,1,0,4\n": WEIGHTED,
    "0|2|1.5\n1|0|4\n": WEIGHTED,
    "to|note|from\n2|one, two; three|0\n0||1\n": PATTERN,
    "# My graph\n0 2 1.5\n1 0 4\n": WEIGHTED,
    "My graph\nsource target\n0 2\n1 0\n": PATTERN,
    "0 2,1.5\n1 0,4\n": WEIGHTED,
    "0,2 # one, two\n1,0\n": PATTERN,
    "value,col,row\nkg,id,id\n1.5,2,0\n4,0,1\n": WEIGHTED,
    "My road network\ni j x\n0 2 1.5\n1 0 4\n": WEIGHTED,
    "to,from\n(id),(id)\n2,0\n0,1\n": PATTERN,
    "Roads, part 1 of 2\n0 2\n1 0\n": PATTERN,
    "source\t\ttarget\n0\t\t2\n1\t\t0\n": PATTERN,
    "source target\n0 2 1\n1 0 4\n": [(0, 2, 1), (1, 0, 4)],
    "0 2 {}\n1 0 {}\n": PATTERN,
    "0 2 {'weight': 1.5}\n1 0 {'color': 'red, #f00', 'weight': 4, 'n': 2}\n": WEIGHTED,
    "0,2,{'weight': np.float64(1.5)}\n1,0,{'weight': np.int64(4)}\n": WEIGHTED,
    "0 2 {}\n1 0 {'weight': 4}\n": [(0, 2, 1), (1, 0, 4)],
}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=["LF", "CRLF", "CR"])
@pytest.mark.parametrize("text", TABLES)
def test_the_columns_are_found(read, text, end):
    stored = read(text.replace("\n", end))
    assert (entries(stored), stored.pattern) == (TABLES[text], TABLES[text] == PATTERN)


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("u,m,rating,time\n0,2,1.5,99\n1,0,4,98\n", ("u", "M", "rating"), WEIGHTED),
        ("u,m,rating,time\n0,2,1.5,99\n1,0,4,98\n", (1, "m"), PATTERN),
        ("a,b,2,0,1.5\nc,d,0,1,4\n", (4, 3, 5), WEIGHTED),
        ("0 2 2024-01-01\n1 0 2024-01-02\n", (1, 2), PATTERN),
        ("# FromNodeId\tToNodeId\n2\t0\n0\t1\n", ("ToNodeId", "FromNodeId"), PATTERN),
        ("0 2 {'capacity': 3}\n1 0 {}\n", (1, 2), PATTERN),
        ("from to\n1 0 2\n2 1 0\n", (2, 3), PATTERN),
    ],
)
def test_columns_are_chosen_by_heading_or_number(read, text, columns, expected):
    assert entries(read(text, columns=columns)) == expected


@pytest.mark.parametrize(
    ("text", "choices", "message"),
    [
        ("u,m,r,t\n0,2,1,9\n", {}, "line 1: .* are 1 'u', 2 'm', 3 'r', 4 't'; .*--columns"),
        ("source,target,time\n0,2,9\n", {}, "such as --columns 1,2,3"),
        ("source,target,cost,time\n0,2,1,9\n", {}, "--columns"),
        ("t,source,target\n1,2,3\n", {}, "--columns 2,3,1"),
        ("value,x,y\n1,2,3\n", {}, "--columns"),
        (",a,b,c\na,0,1,2\nb,1,0,2\n", {"format": "el"}, "dense table"),
        ("gene,s1,s2\nG1,0,1\nG2,3,0\n", {"is_edge_list": True}, "dense table"),
        ("s1 s2 s3\nG1 0 1 4\nG2 3 0 2\n", {"format": "el"}, "dense table"),
        (",s1,s2\n7157,4,0\n1956,2,9\n", {}, "--columns"),
        ("4 3 2\n1 1 5\n4 2 6\n", {}, "line 1: '4 3 2' may be a size line"),
        ("4 3 2\n1 1 5\n4 2 6\n", {"numbers_nodes": True}, "may be a size line"),
        ("5 3\n0 1\n1 4\n4 2\n", {}, "may be a size line.*--columns 1,2$"),
        ("# Nodes: 3 Edges: 3\n0 1\n1 2\n", {"numbers_nodes": True}, "states 3 edges, but lists 2"),
        ("% asym\n% 3 3 3\n1 2\n", {}, "states 3 edges, but lists 1"),
        ("name,row,col,value\na,1,2,3\nb,1,1,4\nTotal,2,3,7\n", {}, "row of totals"),
        ("from to\n1 5 7\n2 7 2\n", {}, "R's row names"),
        ("i j\n1 5 7\n2 7 2\n3 2 5\n", {}, "R's row names"),
        ("a b\nb c\n1 2\n", {}, "line 1: 'a b' looks like an edge with named nodes"),
        ("source,target\na,b\n1,2\n", {}, "looks like an edge with named nodes"),
        ("from,to,weight\na,b,2\n1,2,3\n", {}, "line 2: 'a,b,2' looks like an edge"),
        ("0\t1\t2,5\n", {}, "line 1: '2,5' is not a number .write a decimal point"),
        ("name,row,col\n" + "n,1,2\n" * 20 + "Total,20,40\n", {"base": 1}, "row of totals"),
        ("a b 0.5\n1 2 3\n", {}, "looks like an edge with named nodes"),
        ("a b {}\n1 2 {}\n", {}, "looks like an edge with named nodes"),
        ("a b\n" * 9 + "1 2\n", {}, "nodes must be numbers"),
        ("0 1 {}\n1 2 {'capacity': 3}\n", {}, "line 2: no number is given as the 'weight'"),
        ("0 1 {'weight': 'heavy'}\n", {}, "line 1: .*'heavy'.* is not a number"),
        ("0 1 {}\n1 2 {'weight': 3\n", {}, "line 2: no number"),
        ("col,row\n1,2\n\n1,2,3\n", {}, "line 4: wrong number of items: 3 instead of 2"),
        ("col,row\n1,2\n1\n", {}, "line 3: wrong number of items: 1 instead of 2"),
        ("col,row\n1,2\n,3\n", {}, "line 3: a cell is empty"),
        ("0,1,\n1,2,3\n", {}, "line 1: a cell is empty"),
        ("# weights\n0;1;\n\n1;2;3\n", {"columns": (1, 2, 3)}, "line 2: a cell is empty"),
        ("col,row\n1,2\n3,#N/A\n", {}, "line 3: a cell holds a spreadsheet's error"),
        ("col,row\n1,2\n#N/A,3\n", {}, "line 3: a cell holds a spreadsheet's error"),
        ("col;row;value\n1;2;3,5\n", {}, "line 2: '3,5' is not a number"),
        ('row,col,note\n1,2,a\n1,2,"two\nlines"\n', {}, "line 3: a quote is not closed"),
        ("a,b\n1,2\n", {"columns": ("a", "c")}, "no column has the heading 'c'"),
        ("a,b\n1,2\n", {"columns": (1, 3)}, "there is no column 3"),
        ("a,b\n1,2\n", {"columns": (1, "a")}, "asked for twice"),
        ("0 1\n2 5\n", {"shape": (3, 5)}, "line 2: '5' is outside 0..4"),
        ("% bip\n% 1 2 3\n1 1\n", {"shape": (3, 3)}, "states the shape 2 by 3"),
        ("# Undirected graph\n0 1 2\n1 0 3\n", {}, "0 1 and 1 0 differ in weight"),
        ("# Undirected graph\n0 1\n", {"shape": (2, 3)}, "not square"),
    ],
)
def test_what_is_unclear_is_refused(read, text, choices, message):
    with pytest.raises(InputError, match=message):
        read(text, **choices)


def test_a_shape_keeps_empty_rows_and_columns(read):
    assert read("0 1\n", shape=(2, 7)).tuples.shape == (2, 7)
    empty = read("row,col\n", shape=(2, 7)).tuples
    assert (empty.shape, empty.count) == ((2, 7), 0)


@pytest.mark.parametrize("listed", ["once", "both ways", "mixed"])
def test_an_undirected_graph_is_symmetric_and_never_doubled(read, listed):
    rng = np.random.default_rng(0)
    lower = {(max(pair), min(pair)) for pair in rng.integers(0, 300, (3000, 2)).tolist()}
    expected = sorted({(a, b, a + b) for i, j in lower for a, b in ((i, j), (j, i))})
    ways = {"once": [0, 1], "both ways": [2], "mixed": [0, 1, 2]}[listed]
    pairs = []
    for i, j in lower:
        pairs += [{(i, j)}, {(j, i)}, {(i, j), (j, i)}][rng.choice(ways)]
    lines = "".join(f"{i}\t{j}\t{i + j}\r\n" for i, j in pairs)
    assert entries(read("# Undirected graph: g.txt\r\n" + lines, "g.txt")) == expected


@pytest.mark.parametrize(
    ("name", "text", "shape", "expected"),
    [
        ("g.txt", "# Directed graph (each pair once)\n0 1\n", (2, 2), [(0, 1, 1)]),
        ("out.g", "% sym unweighted\n% 1 4 4\n1 2\n", (4, 4), [(0, 1, 1), (1, 0, 1)]),
        ("out.g", "% sym unweighted\n1 2\n2 1\n", (2, 2), [(0, 1, 1), (1, 0, 1)]),
        (
            "out.g",
            "% sym positive\n1 2 1 10\n2 1 3 20\n",
            (2, 2),
            [(0, 1, 1), (0, 1, 3), (1, 0, 1), (1, 0, 3)],
        ),
        ("out.g", "% asym positive\n1 2\t5\t1100000000\n", (2, 2), [(0, 1, 5)]),
        ("out.g", "% bip unweighted\n1 3 \n2 1 \n", (2, 3), [(0, 2, 1), (1, 0, 1)]),
        ("g.edges", "% bip weighted\n% 1 2 9\n1 3 -2\n", (2, 9), [(0, 2, -2)]),
        ("g.konect", "1 2\n", (2, 2), [(0, 1, 1)]),
        ("out.csv", "1,2\n", (3, 3), [(1, 2, 1)]),
    ],
)
def test_snap_and_konect_are_taken_at_their_word(read, name, text, shape, expected):
    stored = read(text, name)
    assert (stored.tuples.shape, entries(stored)) == (shape, expected)


def test_a_real_konect_file(shared):
    tuples = read_stored(shared / "public/networkit/foodweb-baydry.konect").tuples
    assert (tuples.shape, tuples.count) == ((128, 128), 2137)


COMMENTS = [
    "N/A",
    "N/A,1",
    "REF! in row 3",
    " Undirected graph",
    "spbench: shape 9 9 type bool base 1",
]


@pytest.mark.parametrize("suffix", ["el", "csv", "tsv", "mtx"])
@pytest.mark.parametrize("comment", [*COMMENTS, " sym unweighted", " col row value"])
def test_no_comment_changes_what_we_wrote(tmp_path, suffix, comment):
    matrix = Coo((2, 3), np.array([0, 1]), np.array([2, 0]), np.array([1.5, 4]))
    write_stored(
        tmp_path / f"m.{suffix}", Stored(batches_of(matrix), comments=(comment,)), Writing()
    )
    stored = read_stored(tmp_path / f"m.{suffix}")
    assert (stored.tuples.shape, entries(stored)) == ((2, 3), WEIGHTED)
    assert [text.strip() for text in stored.comments] == [comment.strip()]


def test_a_comment_that_an_earlier_version_wrote_is_no_cell_error(read):
    declaration = "#spbench: shape 2 3 type fp64 base 0\n"
    assert entries(read(declaration + "#N/A values dropped\n0,2,1.5\n1,0,4\n")) == WEIGHTED
    with pytest.raises(InputError, match="line 2: a cell holds a spreadsheet's error"):
        read(declaration + "#N/A,2,1.5\n1,0,4\n")


@pytest.mark.slow
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=["LF", "CRLF", "CR"])
@given(size=st.integers(20, 400), threads=st.sampled_from([1, 2, 7]))
@settings(max_examples=5)
def test_a_table_may_be_cut_into_chunks_anywhere(read, end, size, threads):
    lines = ["label,value,col,row", *(f'"n, {k}",{k * k},{k + 1},{k}' for k in range(1000))]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHUNK_BYTES", size)
        stored = read(end.join(lines), threads=threads)
        assert entries(stored) == [(k, k + 1, k * k) for k in range(1000)]
        for bad in ("n,x,1,1", "n,1,1"):
            with pytest.raises(InputError, match="line 901: "):
                read(end.join([*lines[:900], bad, *lines[900:]]), threads=threads)


RATINGS = "user,movie,rating,time\n1,1,4.0,96\n1,5,3.5,97\n2,3,5.0,98\n"
FLAGS = "--columns", "user,2,rating", "--input-base", "1", "--shape", "2,6"


def test_every_command_takes_columns_and_shape(spb, results, tmp_path):
    (path := tmp_path / "ratings.txt").write_text(RATINGS)
    assert spb("convert", path, "-", *FLAGS).stdout.endswith("2 6 3\n1 1 4\n1 5 3.5\n2 3 5\n")
    assert json.loads(spb("info", path, *FLAGS, "--format", "json").stdout)["cols"] == 6
    for op in ("reduce", "read"):
        (result,) = results(op, "--mtx", path, *FLAGS, "--iters", 1)
        assert (result["matrix"]["cols"], result["matrix"]["nnz"]) == (6, 3)
    logged = spb("reduce", "--mtx", path, *FLAGS, "--iters", 1, env={"SPBENCH_LAYER": "2"})
    assert "--input-base 1 --columns user,2,rating --shape 2,6" in logged.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--columns 1", "each a heading or a number from 1"),
        ("--columns 0,1", "each a heading or a number from 1"),
        ("--shape 3x3", "two whole numbers"),
        ("--shape 3,-1", "two whole numbers"),
        ("--shape 3,3", "--shape is for edge lists"),
        ("--columns 1,2", "--columns is for edge lists"),
    ],
)
def test_bad_columns_and_shapes_are_refused(spb, flags, message):
    assert message in spb("info", "matrices/ring.mtx", *flags.split(), code=2).stderr


def test_a_suite_reads_one_file_in_two_ways(results, tmp_path):
    (tmp_path / "ratings.csv").write_text(RATINGS)
    (tmp_path / "suite.toml").write_text(
        'matrices = "ratings.csv"\nop = "csr2coo"\niters = 1\ninput_base = 1\n'
        '[[run]]\ncolumns = "user,movie,rating"\nshape = [2, 6]\n'
        '[[run]]\ncolumns = ["movie", 1]\nshape = "7,2"\n'
    )
    found = results("suite", tmp_path / "suite.toml", "--json", tmp_path / "results.json")
    assert [(row["matrix"]["rows"], row["matrix"]["cols"]) for row in found] == [(2, 6), (7, 2)]


def test_a_table_is_not_replaced_by_some_of_its_columns(spb, tmp_path):
    (path := tmp_path / "m.csv").write_text(text := "user,movie,rating,time\n1,2,4,99\n")
    error = spb("convert", path, path, "--columns", "1,2,3", code=2).stderr
    assert "lose 1 further column" in error and path.read_text() == text
