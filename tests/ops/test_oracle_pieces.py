"""The oracles work in blocks, whose borders must change nothing."""

from dataclasses import replace

import numpy as np
import pytest

from spbench.bench.oracles.building import BuildOracle
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.core import ordering
from spbench.core.algebra import builtin_operator
from spbench.core.errors import WrongResultError
from spbench.core.matrix import WIDTH_PAIRS, Coo
from spbench.core.types import TYPES

INT64, WIDTHS = TYPES["int64"], WIDTH_PAIRS[0]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(ordering, "BLOCK", 4)


def random_tuples(side, count):
    rng = np.random.default_rng(side)
    rows, cols = rng.integers(0, side, (2, count), np.int32)
    return Coo((side, side), rows, cols, rng.integers(1, 100, count))


@pytest.mark.parametrize("scale", [1, 2**20, 2**27, 2**40])
@pytest.mark.parametrize("arrange", ["as drawn", "by row", "by column"])
def test_order_and_duplicates_are_those_of_python(scale, arrange):
    rng = np.random.default_rng(0)
    for count in range(30):
        pairs = [tuple(pair) for pair in (rng.integers(0, 12, (count, 2)) * scale).tolist()]
        if arrange != "as drawn":
            pairs.sort(key=lambda pair: pair if arrange == "by row" else pair[::-1])
        rows, cols = np.array(pairs, np.int64).reshape(-1, 2).T
        expected = sorted(range(count), key=pairs.__getitem__)
        assert ordering.stable_order(rows, cols).tolist() == expected
        assert ordering.has_duplicates(rows, cols) == (len(set(pairs)) < count)


@pytest.mark.parametrize("side", [1, 3, 8, 100])
def test_duplicates_are_folded_across_blocks(side):
    tuples, totals = random_tuples(side, 101), {}
    for row, col, value in zip(tuples.rows, tuples.cols, tuples.values, strict=True):
        totals[row, col] = totals[row, col] - value if (row, col) in totals else value
    entries = BuildOracle(tuples, builtin_operator("minus", INT64)).csr(INT64, WIDTHS).to_coo()
    got = list(zip(entries.rows, entries.cols, entries.values, strict=True))
    assert got == [(*place, total) for place, total in sorted(totals.items())]


@pytest.mark.parametrize("name", ["row_ptr", "col_idx", "values"])
def test_any_wrong_element_is_named(name):
    oracle = BuildOracle(random_tuples(8, 101), builtin_operator("plus", INT64))
    right = oracle.csr(INT64, WIDTHS)
    oracle.check(right, INT64, WIDTHS, strict=True)
    array = right.arrays[name]
    for k in range(len(array)):
        wrong = replace(right, **{name: array + (np.arange(len(array)) == k)})
        with pytest.raises(WrongResultError, match=rf"{name}\[{k}\] is"):
            oracle.check(wrong, INT64, WIDTHS, strict=True)
    for other_length in (array[:-1], np.append(array, 0)):
        with pytest.raises(WrongResultError, match=f"{name} has"):
            oracle.check(replace(right, **{name: other_length}), INT64, WIDTHS, strict=True)


@pytest.mark.parametrize("side", [3, 1000])
@pytest.mark.parametrize("base", [0, 1])
def test_an_outline_has_the_pointers_of_the_matrix(side, base):
    operand, options = Operand(random_tuples(side, 30), "m"), Options(base=base)
    outline, matrix = operand.outline(options), operand.csr(options)
    assert (outline.nnz, outline.widths, outline.base) == (matrix.nnz, matrix.widths, base)
    assert outline.row_ptr.tolist() == matrix.row_ptr.tolist()
