"""Every text format at a realistic length with each line end, and headers that are very long."""

import subprocess
import sys

import numpy as np
import pytest

from spbench.files.read.opening import read_stored

COUNT = 1000
EDGES = [(k, (7 * k) % COUNT, k + 0.5) for k in range(COUNT)]


def edge_lines(separator, base=0):
    return [separator.join(map(str, (i + base, j + base, x))) for i, j, x in EDGES]


BY_COLUMN = sorted(EDGES, key=lambda edge: edge[1])
LONG_FILES = {
    "m.mtx": [
        "%%MatrixMarket matrix coordinate real general",
        f"{COUNT} {COUNT} {COUNT}",
        *edge_lines(" ", base=1),
    ],
    "m.el": edge_lines(" "),
    "m.csv": ["row,col,value", *edge_lines(",")],
    "m.tsv": edge_lines("\t"),
    "snap.txt": ["# Directed graph", *edge_lines("\t")],
    "harwell-boeing": [
        "A title",
        f"{3 * COUNT + 1} {COUNT + 1} {COUNT} {COUNT}",
        f"RUA {COUNT} {COUNT} {COUNT} 0",
        "(1I8) (1I8) (1F8.1)",
        *(f"{k + 1:8}" for k in range(COUNT + 1)),
        *(f"{i + 1:8}" for i, _, _ in BY_COLUMN),
        *(f"{x:8}" for _, _, x in BY_COLUMN),
    ],
    "m.smtx": [
        f"{COUNT}, {COUNT}, {COUNT}",
        *map(str, range(COUNT + 1)),
        *(str(j) for _, j, _ in EDGES),
    ],
}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=["LF", "CRLF", "CR"])
@pytest.mark.parametrize("name", LONG_FILES)
def test_a_thousand_lines_are_read_with_each_line_end(tmp_path, name, end):
    (tmp_path / name).write_bytes((end.join(LONG_FILES[name]) + end).encode())
    stored = read_stored(tmp_path / name)
    got = np.column_stack([stored.tuples.rows, stored.tuples.cols, stored.tuples.values])
    expected = [[i, j, 1 if name == "m.smtx" else x] for i, j, x in EDGES]
    assert (stored.tuples.shape, sorted(got.tolist())) == ((COUNT, COUNT), expected)


RUN = 300_000
HB_HEAD = "title\n1 1 1 1\nRUA 1 1 1 0\n"
LONG_HEADERS = {
    "blanks-before-heading.csv": " " * RUN + "a,b\n0,1\n",
    "blanks-in-heading.csv": "a" + " " * RUN + "b c\n0,1\n",
    "quotes.csv": '"' * RUN + "\n" + 'a"' * RUN + "\n0,1\n",
    "commas.csv": "a" + ", " * RUN + "\n0,1\n",
    "braces.el": "0 1 " + "{" * RUN + "\n",
    "tabs-in-comment.el": "#" + "\t" * RUN + "\n0 1\n",
    "empty-lines.txt": "\r\n" * RUN,
    "long-exponent.el": "0 " + "1" * RUN + "e" + "9" * 30 + "\n",
    "blanks-in-banner.mtx": " " * RUN + "%%" + " " * RUN + "matrix\n",
    "digits-in-type-line.rua": "title\n1\nRUA 1 1 " + "1" * RUN + "x\n",
    "parentheses.rua": HB_HEAD + "(" * RUN + "()" * RUN + "\n",
    "nested-groups.rua": HB_HEAD + "(9999(9999(9999(I1)))) (I1) (I1)\n",
}


@pytest.mark.slow
def test_no_header_takes_more_than_linear_time(tmp_path):
    """Each of these would take minutes if the time grew with the square of its length."""
    for name, text in LONG_HEADERS.items():
        (tmp_path / name).write_bytes(text.encode())
    script = """
import sys
from spbench.core.errors import InputError
from spbench.files.read.opening import read_stored
for path in sys.argv[1:]:
    try:
        read_stored(path)
    except InputError:
        pass
    print(path)
"""
    command = [sys.executable, "-c", script, *LONG_HEADERS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == list(LONG_HEADERS), done.stderr
