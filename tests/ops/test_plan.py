"""A plan gives the bits of build, and shares no array with its caller."""

import json
import weakref

import numpy as np
import pytest
from conftest import ROOT
from scipy import sparse

import spbench
from spbench.core.algebra import all_operators

RNG = np.random.default_rng(0)
ROWS, COLS = RNG.integers(30, size=(2, 2000), dtype=np.int32)
SHAPE = 33, 31


def assert_same_bits(got, wanted):
    for name in ("indptr", "indices", "data"):
        ours, theirs = getattr(got, name), getattr(wanted, name)
        assert (ours.dtype, ours.tobytes()) == (theirs.dtype, theirs.tobytes())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*wrapped around")
@pytest.mark.parametrize(
    ("dup", "dtype"),
    [
        *((op.name, op.type.dtype) for op in all_operators() if op.name != "error"),
        ("lxor", np.float64),
        ("plus:fp64", np.float32),
        (None, np.float32),
    ],
)
def test_every_operator_and_type_gives_the_bits_of_build(dup, dtype):
    plan, out = spbench.plan(ROWS, COLS, SHAPE), None
    for _ in range(2):
        values = (RNG.random(len(ROWS)) * 4).round(1).astype(dtype)
        values[::7] *= values.dtype.type(0)
        out = plan.build(values, dup=dup, out=out)
        assert_same_bits(out, spbench.build(ROWS, COLS, values, SHAPE, dup=dup))


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (2, 2)])
def test_a_plan_may_be_empty(shape):
    assert_same_bits(spbench.plan([], [], shape).build([]), spbench.build([], [], [], shape))


def test_a_lone_negative_zero_keeps_its_sign():
    assert np.signbit(spbench.plan([0], [0], (1, 1)).build([-0.0]).data[0])


def test_nothing_is_shared():
    rows, cols, values = ROWS.copy(), COLS.copy(), RNG.random(len(ROWS))
    plan, held = spbench.plan(rows, cols, SHAPE), weakref.ref(rows)
    rows[:] = cols[:] = 0
    del rows
    first = plan.build(values)
    first.indices[:] = first.indptr[:] = first.data[:] = 0
    assert held() is None
    assert_same_bits(plan.build(values), spbench.build(ROWS, COLS, values, SHAPE))


def test_out_gets_the_values_in_place_even_from_itself():
    plan = spbench.plan([1, 0], [0, 0], (2, 1))
    out = plan.build([1.0, 2.0])
    data = out.data
    assert plan.build(out.data, out=out) is out and out.data is data
    assert data.tolist() == [1, 2]


def test_what_does_not_fit_the_plan_is_refused():
    plan = spbench.plan([0, 0, 1], [0, 0, 1], (2, 2))
    out = plan.build(np.int8([1, 2, 3]))
    for values, keywords, message in [
        ([1, 2], {}, "the plan has 3 tuples"),
        ([1, 2, 3], {"dup": "error"}, r"tuple 1 is a duplicate, at \(0, 0\)"),
        ([1.0, 2, 3], {"out": out}, "out holds int8"),
        ([1.0, 2, 3], {"out": sparse.csr_array([[0, 1.0], [1, 0]])}, "this plan's pattern"),
        ([1.0, 2, 3], {"out": np.zeros(2)}, "must be CSR"),
        (np.int8([100, 100, 1]), {"out": out}, "does not fit int8"),
    ]:
        with pytest.raises(ValueError, match=message):
            plan.build(values, **keywords)
    assert out.data.tolist() == [3, 3]
    with pytest.raises(ValueError, match="outside the 2 by 2"):
        spbench.plan([0], [2], (2, 2))


def test_the_command_times_the_plan_beside_a_peer_and_a_plugin(results):
    plugin = f"--plugin=mine={ROOT}/examples/plugins/kernels.py"
    ours, *others = results("rebuild", "--gen=fem3d:12", "--backend=c,scipy", plugin, "--iters=6")
    assert all(result["verified"] and result["convert_seconds"] for result in (ours, *others))
    assert len(others) == 2 and ours["break_even"] >= 1


@pytest.mark.parametrize("dup", ["absmax", "argmin"])
@pytest.mark.parametrize("jit", ["on", "off"])
def test_the_command_takes_defined_operators(spb, dup, jit):
    words = "--define=examples/definitions.toml", f"--dup={dup}", f"--jit={jit}", "--format=json"
    (result,) = json.loads(spb("rebuild", "--gen=fem3d:3", *words, "--iters=1").stdout)["results"]
    assert result["verified"]
