from itertools import product

import numpy as np
import pytest
from scipy import sparse

from spbench.bench.case import Case, Setup
from spbench.bench.problems.operand import in_order
from spbench.bench.problems.options import Options
from spbench.bench.running import bench
from spbench.bench.timing.sampling import Timing
from spbench.core.algebra import all_monoids
from spbench.core.errors import InputError
from spbench.core.types import TYPES
from spbench.files.read.generators import generate
from spbench.files.read.inputs import Source
from spbench.ops.replay import digest


@pytest.mark.parametrize(
    ("spec", "of", "expected"),
    [
        ("laplace2d:9", "fp64", "822b96a330dd5ec13f17138ec6f0f645"),
        ("laplace3d:5", "int16", "fd630c9a51355ea88d1ee88c64036431"),
        ("rmat:9", "fp64", "919bb868d3523013cd6ff7c7373644f4"),
        ("rmat:8,3", "int8", "a1a933188edf5b6cbea1b967f013d794"),
        ("uniform:70,900,300000", "fp32", "9f2006997fa5799bff921149c86d5e73"),
        ("uniform:5,1000000000000,99", "fc64", "5aac6cc5ac6f3c531e8443fa5a21c5b0"),
        ("uniform:9,9,50", "bool", "94fad0c14c36a9a705bd285c4241f1a9"),
        ("uniform:9,9,50", "uint32", "4646771864bb235ffc7de74db65c87e0"),
        ("laplace3d:2,3,4", "fp64", "62fb1b2983e4d13acf4348cefe39546d"),
        ("distinct:30,20,500", "fp64", "b6312f291d38cc95d5e12c2b1c207c05"),
        ("heavy:50,900,700", "fp64", "3bc4f80fba6ce483799e634059bc12ec"),
        ("fem3d:4", "fp64", "8a294e385d05501f47d6e03e32d700b0"),
        ("fem3d:2,3", "int16", "b8105ab9bfee7ffe9c05de2d106f6a32"),
        ("counts:700,40,60", "fp32", "1f03fb54c82a3747cfbc068f4e26a8e3"),
    ],
)
def test_generated_matrices_never_change(spec, of, expected):
    assert digest(in_order(generate(spec, TYPES[of], seed=7), "shuffled", 7)) == expected


def test_laplacians_are_the_stencils_in_row_order():
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(4, 4))
    plane = sparse.kronsum(line, line)
    for spec, matrix in ("laplace2d:4", plane), ("laplace3d:4", sparse.kronsum(plane, line)):
        tuples, expected = generate(spec, TYPES["fp64"]), sparse.coo_array(matrix.toarray())
        np.testing.assert_array_equal([tuples.rows, tuples.cols], expected.coords)
        np.testing.assert_array_equal(tuples.values, expected.data)


def test_rmat_has_its_probabilities_at_every_level():
    tuples = generate("rmat:13", TYPES["fp64"])
    for bit in range(13):
        quadrants = np.bincount((tuples.rows >> bit & 1) * 2 + (tuples.cols >> bit & 1))
        assert quadrants / tuples.count == pytest.approx([0.57, 0.19, 0.19, 0.05], abs=0.01)


@pytest.mark.slow
def test_random_values_reach_no_terminal_value_even_summed():
    for monoid in (each for each in all_monoids() if each.terminal is not None):
        options = Options(type=monoid.type, own={"monoid": monoid.name})
        [[result]] = bench(
            [Case("reduce", Source("rmat:5,400", True), options, Setup(timing=Timing(1)))]
        )
        assert not result.stopped_early, monoid


def test_a_grid_may_have_unequal_sides():
    x, y = (sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(n, n)) for n in (5, 3))
    tuples = generate("laplace2d:5,3", TYPES["fp64"])
    found = sparse.coo_array((tuples.values, (tuples.rows, tuples.cols)), tuples.shape)
    np.testing.assert_array_equal(found.toarray(), sparse.kronsum(x, y).toarray())


@pytest.mark.parametrize("count", [0, 7, 600])
def test_distinct_has_exactly_its_entries(count):
    tuples = generate(f"distinct:30,20,{count}", TYPES["fp64"])
    assert len(set(zip(tuples.rows, tuples.cols, strict=True))) == tuples.count == count


def test_heavy_has_half_its_tuples_in_one_row():
    rows = generate("heavy:1000,1000,50000", TYPES["fp64"]).rows
    assert np.bincount(rows).max() / len(rows) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(("side", "dofs"), [(0, 2), (2, 0), (1, 1), (3, 1), (2, 3)])
def test_fem3d_gives_each_element_matrix_by_rows(side, dofs):
    expected = []
    for z, y, x in product(range(side), repeat=3):
        corners = product((z, z + 1), (y, y + 1), (x, x + 1))
        nodes = [np.ravel_multi_index(corner, (side + 1,) * 3) for corner in corners]
        unknowns = [node * dofs + unknown for node in nodes for unknown in range(dofs)]
        expected += product(unknowns, unknowns)
    tuples = generate(f"fem3d:{side},{dofs}", TYPES["fp64"])
    assert tuples.shape == ((side + 1) ** 3 * dofs,) * 2
    assert list(zip(tuples.rows, tuples.cols, strict=True)) == expected


@pytest.mark.parametrize(
    ("genes", "cells", "per_cell"),
    [(900, 30, 70), (50, 9, 50), (50, 9, 49), (50, 9, 1), (50, 9, 0), (50, 0, 9), (0, 0, 0)],
)
def test_counts_has_distinct_genes_in_column_order(genes, cells, per_cell):
    tuples = generate(f"counts:{genes},{cells},{per_cell}", TYPES["fp64"])
    assert tuples.shape == (genes, cells)
    np.testing.assert_array_equal(tuples.cols, np.repeat(np.arange(cells), per_cell))
    assert (np.diff(tuples.rows.reshape(cells, per_cell)) > 0).all()
    assert np.isin(tuples.rows, np.arange(genes)).all()


def test_counts_follows_a_power_law_over_shuffled_genes():
    lengths = np.bincount(generate("counts:4000,3000,200", TYPES["fp64"]).rows)
    ranked = np.sort(lengths)[::-1]
    assert ranked[300] / ranked[3000] == pytest.approx(10, rel=0.2)
    assert np.argsort(lengths)[-100:].mean() == pytest.approx(2000, rel=0.2)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("fem3d:100000", "would need"),
        ("fem3d:1,4000000000", "would need"),
        ("fem3d:1,2,3", r"write fem3d:N\[,DOFS\]"),
        ("counts:9,9,10", "cannot hold 10 distinct genes"),
        ("counts:9,4000000000000000000,9", "would need"),
        ("counts:5000000000,1,1", "at most 4,294,967,296 genes"),
    ],
)
def test_structured_matrices_that_do_not_fit_are_refused(spec, message):
    with pytest.raises(InputError, match=message):
        generate(spec, TYPES["fp64"])
