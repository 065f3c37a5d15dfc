"""convert's options for graphs, and edge lists with sparse or named ids."""

import gzip

import numpy as np
import pytest
from scipy import sparse

import spbench
from spbench.files.formats.text import chunks


def entries(path):
    matrix = sparse.load_npz(path).tocoo()
    return list(zip(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), strict=True))


@pytest.fixture
def compact(spb, tmp_path):
    """Returns the old ids, the entries and the notes, or only the message of a refusal."""

    def convert(text, *flags, name="g.txt", code=0):
        source, output, ids = tmp_path / name, tmp_path / "g.npz", tmp_path / "ids.txt"
        source.write_bytes(text.encode())
        result = spb("convert", source, output, "--compact-ids", ids, *flags, code=code)
        if code:
            assert list(tmp_path.iterdir()) == [source]
            return result.stderr
        return ids.read_text().splitlines(), entries(output), result.stderr

    return convert


CHAIN = [(0, 1, 1), (1, 2, 1)]
WEIGHTED = [(0, 1, 1.5), (1, 2, 4)]
NAMED_LISTS = {
    "b a\na c\n": ("bac", CHAIN),
    "source,target\nb,a\na,c\n": ("bac", CHAIN),
    "My friends\nfrom\tto\nb\ta\na\tc\n": ("bac", CHAIN),
    "My friends\nb\ta\na\tc\n": ("bac", CHAIN),
    "target;source\na;b\nc;a\n": ("bac", CHAIN),
    "node1 node2 weight\nb a 1.5\na c 4\n": ("bac", WEIGHTED),
    "source target\nb a 1.5\na c 4\n": ("bac", WEIGHTED),
    "# comment\nb, a, 1.5\n\na, c, 4\n": ("bac", WEIGHTED),
    ",source,target,weight\n0,b,a,1.5\n1,a,c,4\n": ("bac", WEIGHTED),
    '"from" "to"\n"1" "b" "a"\n"2" "a" "c"\n': ("bac", CHAIN),
    "source,target,kind\nb,a,friend\na,c,foe\n": ("bac", CHAIN),
    "b a {'weight': 1.5}\na c {'weight': 4}\n": ("bac", WEIGHTED),
    "New York\tSão Paulo\nSão Paulo\tRome\n": (["New York", "São Paulo", "Rome"], CHAIN),
    '"Doe, J","A ""B"""\n"A ""B""",c\n': (["Doe, J", 'A "B"', "c"], CHAIN),
    "C#\tCaf%C3%A9\nCaf%C3%A9\tx y\n": (["C#", "Caf%C3%A9", "x y"], CHAIN),
    "7 007\n007 034X\n": (["7", "007", "034X"], CHAIN),
    "source,target\nb\tb,a\na,c\n": (["b\tb", "a", "c"], CHAIN),
    "source target\n#b %a\n# a remark\n%a c # another\n": (["#b", "%a", "c"], CHAIN),
    "sp|P1|A sp|P2|B\nsp|P2|B c\n": (["sp|P1|A", "sp|P2|B", "c"], CHAIN),
    "source|target\nb|a\na|c\n": ("bac", CHAIN),
    "b 5\n5 c\n": ("b5c", CHAIN),
    "u v\n900 40\n40 5\n": (["5", "40", "900"], [(1, 0, 1), (2, 1, 1)]),
    "-5 18446744073709551615\n3 -5\n": (["-5", "3", str(2**64 - 1)], [(0, 2, 1), (1, 0, 1)]),
    "7.0,1e+05 # R\n100000,200000\n": (["7", "100000", "200000"], CHAIN),
    "% asym\n% 2 90 90\n10 20\n20 90\n": (["10", "20", "90"], CHAIN),
    "% bip\n5 5\n9 7\n": ("5957", [(0, 0, 1), (1, 1, 1)]),
    "% bip\n% 2 9 9\n5 5\n9 7\n": ("5957", [(0, 0, 1), (1, 1, 1)]),
    "# Undirected graph\n70 30\n": (["30", "70"], [(0, 1, 1), (1, 0, 1)]),
    "%%MatrixMarket matrix coordinate pattern general\n9 9 2\n2 4\n4 9\n": ("249", CHAIN),
}


@pytest.mark.parametrize("end", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize("text", NAMED_LISTS)
def test_numbers_ascend_and_names_keep_their_order(compact, text, end):
    ids, expected = NAMED_LISTS[text]
    assert compact(text.replace("\n", end))[:2] == (list(ids), expected)


def test_a_shape_that_is_not_square_keeps_two_numberings(compact):
    text = "user,movie,rating,time\nann,900,4,1\nbo,900,3,2\nann,17,5,3\n"
    flags = "--columns", "user,movie,rating", "--shape"
    assert "larger than --shape" in compact(text, *flags, "1,2", code=2)
    assert "different things" in compact(text, *flags, "2,3", "--symmetrize", code=2)
    ids, found, notes = compact(text, *flags, "2,3")
    assert (ids, found) == (["ann", "bo", "17", "900"], [(0, 0, 5), (0, 1, 4), (1, 1, 3)])
    assert "2 rows, and then 2 columns" in notes


def test_a_first_line_that_may_be_a_heading_is_refused(compact):
    text = "left,right\na,b\n#tag,a\n"
    assert "give --heading yes" in compact(text, code=2)
    assert compact(text, "--heading", "yes")[0] == ["a", "b", "#tag"]
    assert compact(text, "--heading", "no")[0] == ["left", "right", "a", "b", "#tag"]
    assert compact(text, "--columns", "left,right")[0] == ["a", "b", "#tag"]
    assert compact(text, "--columns", "1,2")[0] == ["left", "right", "a", "b", "#tag"]
    assert "since 'NA' is not a whole number" in compact("1,2\nNA,3\n")[2]


@pytest.mark.parametrize(
    "text",
    [
        "a b\nb a\n#x #y\n",
        "a\tb\nb\ta\n#\ta\n",
        "a,b\nb,a\n#x,a,,\n",
        'a,b\nb,a\n"#x, y",a\n',
        "a b {'weight': 2}\nb a {}\n#x b {'weight': 3}\n",
    ],
)
def test_among_named_nodes_a_name_may_begin_like_a_comment(compact, text):
    ids, found, _ = compact(text)
    assert ids[2].startswith("#") and len(found) == 3


@pytest.mark.parametrize("text", ["a #x\na b\nb a\n", "%x,a\na,b\nb,a\n"])
def test_a_comment_above_the_first_edge_that_may_be_one_is_refused(compact, text):
    assert "may be comments or edges" in compact(text, code=2)


def test_among_numbers_an_edge_can_be_commented_out(compact):
    assert compact("1 2\n#2 7\n2 1\n")[0] == ["1", "2"]


@pytest.mark.parametrize("comment", ["#source,target", "# friends", "# Nodes: 2, Edges: 2"])
def test_a_plain_comment_is_no_edge(compact, comment):
    assert compact(f"{comment}\na,b\nb,a\n")[0] == ["a", "b"]


def test_ids_of_every_length_are_restored(compact):
    ids = [int("1234567890123456789"[:length]) for length in range(1, 20)]
    found_ids, found, _ = compact("".join(f"{i} {j}\n" for i in ids for j in ids))
    assert found_ids == list(map(str, ids))
    assert found == [(i, j, 1) for i in range(19) for j in range(19)]


def test_lines_are_counted_across_chunks(compact, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 50_000)
    text = "1 2\n" * 40_000 + "\n" + "a b\n" * 40_000 + "c\n"
    assert "line 80002: wrong number of items" in compact(text, code=2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\nb,c\nc,a\nc,\n", "line 4: a cell is empty"),
        ("a b\nb c\nc d e\n", "line 3: wrong number of items"),
        ("a b 1\nb c 2\nc d x\n", "line 3: 'x' is not a number"),
        ("source,target,weight\na,b,\nb,c,2\n", "line 2: a cell is empty"),
        ("u,v,w\na,b,NA\nb,c,2\n", "line 2: 'NA' is not a number"),
        ('source,target\na,"b\nc"\nb,c\n', "line 2: a quote is not closed"),
        ("a,b\nb,#N/A\n", "spreadsheet's error"),
    ],
)
def test_a_bad_named_list_leaves_no_file(compact, text, message):
    assert message in compact(text, code=2)


@pytest.mark.parametrize("spell", [str, "node {}".format], ids=["numbers", "names"])
def test_a_long_list_agrees_with_sets_and_dictionaries(compact, monkeypatch, spell):
    rng = np.random.default_rng(0)
    edges = rng.integers(0, 2**63, 20_000)[rng.integers(0, 20_000, (60_000, 2))].tolist()
    in_use = list(dict.fromkeys(node for edge in edges for node in edge))
    numbers = {node: k for k, node in enumerate(sorted(in_use) if spell is str else in_use)}
    pairs = {(numbers[i], numbers[j]) for edge in edges for i, j in (edge, edge[::-1])}
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 50_000)
    text = "".join(f"{spell(i)}\t{spell(j)}\n" for i, j in edges)
    ids, found, _ = compact(text, "--symmetrize", "--pattern", "--drop-diagonal")
    assert ids == [spell(node) for node in numbers]
    assert found == sorted((i, j, 1) for i, j in pairs if i != j)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--symmetrize", [(0, 1, 5), (0, 2, 0), (1, 0, 7), (1, 1, 4), (2, 0, 0)]),
        ("--symmetrize --dup max", [(0, 1, 3), (0, 2, 0), (1, 0, 7), (1, 1, 4), (2, 0, 0)]),
        ("--drop-diagonal", [(0, 1, 5), (1, 0, 7), (2, 0, 0)]),
        ("--pattern", [(0, 1, 1), (1, 0, 1), (1, 1, 1), (2, 0, 1)]),
    ],
)
def test_each_edit_changes_only_what_it_names(spb, tmp_path, flags, expected):
    (source := tmp_path / "g.el").write_text("0 1 2\n0 1 3\n1 0 7\n1 1 4\n2 0 0\n")
    spb("convert", source, tmp_path / "g.npz", *flags.split())
    assert entries(tmp_path / "g.npz") == expected


def test_a_pattern_is_written_as_one(spb):
    text = spb("convert", "matrices/poisson.mtx", "-", "--pattern", "--symmetric").stdout
    assert text.startswith("%%MatrixMarket matrix coordinate pattern symmetric\n")


@pytest.mark.parametrize("text", ["0 5000000\n", f"0 {2**62}\n", f"0 {2**64 - 1}\n", "a b\nb c\n"])
def test_compacting_is_suggested(spb, tmp_path, text):
    (source := tmp_path / "g.el").write_text(text)
    code = 0 if text == "0 5000000\n" else 2
    assert "--compact-ids" in spb("convert", source, tmp_path / "g.npz", code=code).stderr


def test_neither_output_harms_another_file(spb, tmp_path):
    source, ids, output = tmp_path / "g.el", tmp_path / "ids.gz", tmp_path / "g.graph"
    source.write_text("5 9\n")
    ids.write_text("old")
    for words, message in (
        ([output, "--compact-ids", source], "would replace the input"),
        ([source, "--compact-ids", ids], "would replace the input"),
        ([source, "--pattern"], "would replace the input"),
        ([output, "--compact-ids", output], "the matrix goes there"),
        ([output, "--compact-ids", ids], "convert with --symmetrize"),
        ([source, tmp_path / "all", "--to", "npz", "--compact-ids", ids], "one file of ids"),
    ):
        assert message in spb("convert", source, *words, code=2).stderr
        assert {path: path.read_text() for path in tmp_path.iterdir()} == {
            source: "5 9\n",
            ids: "old",
        }
    spb("convert", source, output, "--compact-ids", ids, "--symmetrize")
    assert (gzip.decompress(ids.read_bytes()), output.read_text()) == (b"5\n9\n", "2 1\n2\n1\n")


def test_the_names_of_genes_follow_their_rows(spb, tmp_path):
    (source := tmp_path / "counts").mkdir()
    spbench.write(source / "matrix.mtx", sparse.coo_array([[0, 0, 0], [1, 0, 2], [0, 0, 3]]))
    (source / "genes.tsv").write_text("E1\tg1\nE2\tg2\nE3\tg3\n")
    (source / "barcodes.tsv").write_text("c1\nc2\nc3\n")
    output = tmp_path / "used"
    spb("convert", source, output, "--to", "10x", "--compact-ids", tmp_path / "ids.txt")
    assert gzip.decompress((output / "barcodes.tsv.gz").read_bytes()) == b"c1\nc3\n"
    features = gzip.decompress((output / "features.tsv.gz").read_bytes()).decode().splitlines()
    assert [line.split("\t")[:2] for line in features] == [["E2", "g2"], ["E3", "g3"]]
    assert (tmp_path / "ids.txt").read_text().split() == ["2", "3", "1", "3"]
