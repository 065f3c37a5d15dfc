"""METIS's graph files."""

import shutil
import subprocess

import numpy as np
import pytest
from scipy import sparse
from test_edge_lists import entries

import spbench
from spbench.core.errors import InputError
from spbench.files.formats.text import chunks
from spbench.files.read.opening import read_stored

PATH = [(0, 1, 1), (1, 0, 1), (1, 2, 1), (2, 1, 1)]
WEIGHTED = [(0, 1, 5), (1, 0, 5), (1, 2, 7), (2, 1, 7)]
GRAPHS = {
    "3 2\n2\n1 3\n2\n": (3, PATH),
    "% title\n3 2 0\n2 \n% between\n 1\t3 % after\n2\n\n\n": (3, PATH),
    "4 2\n2\n1 3\n2\n\n": (4, PATH),
    "5 2\n2\n1 3\n2": (5, PATH),
    "3 1\n3\n\n1\n": (3, [(0, 2, 1), (2, 0, 1)]),
    "3 2 1\n2 5\n1 5 3 7\n2 7\n": (3, WEIGHTED),
    "3 2 010\n9 2\n0 1 3\n9 2\n": (3, PATH),
    "3 2 11 2\n8 9 2 5\n8 9 1 5 3 7\n8 9 2 7\n": (3, WEIGHTED),
    "3 2 111\n8 9 2 5\n8 9 1 5 3 7\n8 9 2 7\n": (3, WEIGHTED),
    "2 1 1\n2 0.5\n1 0.5\n": (2, [(0, 1, 0.5), (1, 0, 0.5)]),
    "2 2\n1 2\n1\n": (2, [(0, 0, 1), (0, 1, 1), (1, 0, 1)]),
    "0 0\n": (0, []),
}


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "g.graph").write_bytes(text.encode())
        return read_stored(tmp_path / "g.graph")

    return read_text


def random_graph(nodes, edges):
    """It has a hub, nodes with no edges, and weights."""
    rng = np.random.default_rng(0)
    rows, cols = rng.integers(1, nodes - 2, (2, edges))
    rows[: edges // 2] = 3
    upper = sparse.triu(
        sparse.coo_array((rng.integers(1, 99, edges), (rows, cols)), (nodes,) * 2), 1
    )
    return sparse.csr_array(upper + upper.T)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=["LF", "CRLF", "CR"])
@pytest.mark.parametrize("text", GRAPHS)
def test_each_kind_of_graph_is_read(read, text, end):
    nodes, expected = GRAPHS[text]
    stored = read(text.replace("\n", end))
    assert (stored.tuples.shape, entries(stored)) == ((nodes, nodes), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("% only this\n", "ends before its header"),
        ("3\n", "line 1: expected the header"),
        ("3 2 2\n", "FMT must be"),
        ("3 2 1 2\n", "NCON"),
        ("3 2\n2\n0 3\n2\n", "line 3: the neighbour 0 .* counted from 1"),
        ("3 2\n2\n%\n1 4\n2\n", "line 4: the neighbour 4 is not in 1..3"),
        ("3 2\n2\n1 2.5\n2\n", "line 3: the neighbour 2.5"),
        ("3 2\n2\n1 x\n2\n", "line 3: 'x' is not a number"),
        ("3 2\n2\n1 3\n", "2 edges promised, which makes 4 neighbours, and 3 found"),
        ("3 2\n\n2\n1 3\n2\n", "line 5: 3 nodes promised.*blank line"),
        ("3 2\n2\n1 3\n1\n", "line 4: node 3 lists 1, but node 1 does not"),
        ("2 1 1\n2 5\n1 6\n", "node 1 lists 2, but"),
        ("2 1 1\n2 5\n1\n", "line 3: the last neighbour on the line has no weight"),
        ("2 0 10\n5\n\n", "line 3: the line lacks"),
        ("2 1000000000000000\n2\n1\n", "2 found"),
    ],
)
def test_a_bad_graph_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(("name", "nodes", "count"), [("karate", 34, 156), ("lesmis", 77, 508)])
def test_public_graphs(shared, name, nodes, count):
    tuples = read_stored(shared / f"public/networkit/{name}.graph").tuples
    assert (tuples.shape, tuples.count) == ((nodes, nodes), count)


@pytest.mark.parametrize("chunk_bytes", [23, 64, 301])
def test_a_line_may_be_cut_into_chunks_anywhere(tmp_path, monkeypatch, chunk_bytes):
    matrix, path = random_graph(300, 900), tmp_path / "g.graph"
    spbench.write(path, matrix)
    path.write_bytes(path.read_bytes().replace(b"\n", b" \r\n% a b c\r\n"))
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk_bytes)
    assert (spbench.read(path) != matrix).nnz == 0


def test_a_hub_may_have_a_line_of_megabytes(tmp_path):
    matrix, path = random_graph(400_000, 600_000), tmp_path / "g.graph"
    spbench.write(path, matrix)
    assert max(map(len, path.read_bytes().splitlines())) > 2_000_000
    assert (spbench.read(path) != matrix).nnz == 0


def test_one_refusal_names_all_the_options_that_make_a_graph(spb, tmp_path):
    (source := tmp_path / "g.el").write_text("0 1 0.5\n1 1 2\n1 3 4\n")
    output, flags = tmp_path / "g.graph", ["--symmetrize", "--drop-diagonal", "--pattern"]
    assert f"convert with {' '.join(flags)}" in spb("convert", source, output, code=2).stderr
    assert not output.exists()
    spb("convert", source, output, *flags)
    assert output.read_text() == "4 2\n2\n1 4\n\n2\n"
    source.write_text("0 1 2\n1 0 3\n")
    assert "differ in weight" in spb("convert", source, output, "--symmetrize", code=2).stderr


def test_node_weights_are_not_lost_silently(spb, tmp_path):
    (path := tmp_path / "g.graph").write_text("3 2 010\n9 2\n0 1 3\n9 2\n")
    assert "left out the weights of the nodes" in spb("convert", path, "-").stderr
    for output in (path, tmp_path / "other.graph"):
        assert "--lossy" in spb("convert", path, output, code=2).stderr


def test_fmt_100_is_node_sizes_or_a_multigraph_of_dimacs10(tmp_path):
    (path := tmp_path / "g.graph").write_text("3 2 100\n9 2\n1 1 3\n9 2\n")
    assert spbench.read(path).toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    path.write_text("3 4 100\n2 2\n1 1 3\n2 3\n")
    assert spbench.read(path).toarray().tolist() == [[0, 2, 0], [2, 0, 1], [0, 1, 1]]


@pytest.mark.parametrize(("weight", "code"), [(2**31 - 1, 0), (2**31, 2)])
def test_a_weight_must_fit_32_bits(spb, tmp_path, weight, code):
    words = "convert", "-", tmp_path / "g.graph", "--input-format=el", "--symmetrize"
    assert ("2^31 - 1" in spb(*words, input=f"0 1 {weight}\n", code=code).stderr) == bool(code)


@pytest.mark.skipif(not shutil.which("graphchk"), reason="METIS's programs are absent")
@pytest.mark.parametrize("flags", [[], ["--pattern"]])
def test_metis_accepts_and_partitions_what_we_write(spb, tmp_path, flags):
    spbench.write(tmp_path / "g.mtx", random_graph(500, 3000))
    spb("convert", tmp_path / "g.mtx", path := tmp_path / "g.graph", *flags)
    checked = subprocess.run(["graphchk", path], capture_output=True, text=True, check=True)
    assert "The format of the graph is correct" in checked.stdout
    subprocess.run(["gpmetis", path, "4"], capture_output=True, check=True)
    assert len((tmp_path / "g.graph.part.4").read_text().split()) == 500
