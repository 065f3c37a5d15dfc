"""build by buckets, and the cases that it leaves to the radix sort."""

import numpy as np
import pytest
from engines import GPU_ENGINES

from spbench.bench.problems.build import BuildProblem
from spbench.core.algebra import builtin_operator
from spbench.core.matrix import WIDTH_PAIRS, Coo
from spbench.core.types import TYPES
from spbench.kernels.gpu.buckets import ROOM, WINDOW, Buckets

pytestmark = pytest.mark.parametrize("engine", GPU_ENGINES, ids=str, indirect=True)
SHORT = [*np.arange(9000) % 9]
BY_BUCKETS = {
    "one tuple in each row": [1] * 2000,
    "rows that are merged from runs": [31, 32, 33, 64, 65, 130, 256, 0, 3] * 8,
    "rows that end with a window": [WINDOW // 6] * 12 + [0] * 700,
    "a bucket that fills the room": [1] * (WINDOW - 1) + [ROOM - WINDOW + 1] + [2] * 900,
    "a bucket just beyond it": [1] * (WINDOW - 1) + [ROOM - WINDOW + 2] + [2] * 900,
    "a row over several windows": [*SHORT, 0, 2 * ROOM + 5, 0, 0, *SHORT],
    "empty rows all around": [0] * 5000 + [3] * 600 + [0] * 5000 + [1] + [0] * 5000,
}


def build(engine, monkeypatch, lengths, cols, type_name="fp64", widths=WIDTH_PAIRS[0], base=0):
    """Returns whether the buckets made the result. `minus` shows any change in a fold's order."""
    rng, value_type, finished = np.random.default_rng(0), TYPES[type_name], []
    rows = rng.permutation(np.repeat(np.arange(len(lengths)), lengths))
    values = rng.integers(1, 99, len(rows)).astype(value_type.dtype)
    tuples = Coo((len(lengths), cols), rows, rng.integers(cols, size=len(rows)), values)
    tuples = tuples.reindexed(widths.index_dtype, base)
    problem = BuildProblem(tuples, builtin_operator("minus", value_type), value_type, widths)
    finish = Buckets.finish
    monkeypatch.setattr(Buckets, "finish", lambda *a, **k: finished.append(1) or finish(*a, **k))
    problem.check(engine.run(problem), strict=True)
    return bool(finished)


@pytest.mark.parametrize("cols", [7, 2**30], ids=["duplicates", "none"])
@pytest.mark.parametrize("name", BY_BUCKETS)
def test_each_shape_of_bucket(engine, monkeypatch, name, cols):
    assert build(engine, monkeypatch, BY_BUCKETS[name], cols)


@pytest.mark.parametrize(
    ("type_name", "widths", "base"), [("int8", WIDTH_PAIRS[1], 1), ("fc64", WIDTH_PAIRS[2], 1)]
)
def test_types_widths_and_bases(engine, monkeypatch, type_name, widths, base):
    lengths = [*SHORT[:3000], 0, ROOM + 5, 70]
    assert build(engine, monkeypatch, lengths, 50, type_name, widths, base)


@pytest.mark.parametrize(
    ("lengths", "cols"),
    [([900] * 4, 50), ([900] * 4 + [0] * 900, 50), ([3] * 700, 2**50)],
    ids=["long on average", "long in a sample", "no room in the key"],
)
def test_the_radix_sort_takes_the_rest(engine, monkeypatch, lengths, cols):
    assert not build(engine, monkeypatch, lengths, cols, widths=WIDTH_PAIRS[2 * (cols > 50)])


def test_one_row_that_the_sample_misses_can_still_decline(engine, monkeypatch):
    monkeypatch.setattr("spbench.kernels.gpu.buckets._LONGEST_ROW", 300)
    assert not build(engine, monkeypatch, [*SHORT[:2000], 301], 50)
