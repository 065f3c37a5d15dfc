"""The files of ../shared/everyday, through the command, against their expected answers."""

import json

import numpy as np
import pytest
from conftest import ROOT
from scipy import sparse

EXPECTED_FILE = ROOT.parent / "shared/everyday/expected.json"
EXPECTED = json.loads(EXPECTED_FILE.read_text()) if EXPECTED_FILE.exists() else {}
CAUSES = {
    "named-edges-first.el": "line 1: 'a b' looks like an edge with named nodes",
    "no-banner.mtx": "looks like a size line; add a banner",
    "second-stream-damaged.el.bz2": "stream 2 is damaged",
}
"""Of the files that may be refused, only these are."""


@pytest.mark.parametrize("name", EXPECTED)
def test_an_everyday_file_gives_its_expected_answer(spb, shared, tmp_path, name):
    expected, output = EXPECTED[name], tmp_path / "m.npz"
    words = "convert", shared / "everyday" / name, output, *expected.get("flags", ())
    if "refuse" in expected or (expected.get("or_refuse") and name in CAUSES):
        assert CAUSES.get(name, name) in spb(*words, code=2).stderr
        return
    spb(*words)
    matrix = sparse.load_npz(output).tocoo()
    entries = np.column_stack([matrix.row + 1, matrix.col + 1, matrix.data]).tolist()
    assert (list(matrix.shape), entries) == (expected["shape"], expected["entries"])
