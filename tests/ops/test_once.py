"""A conversion on any back end from nothing but its arguments, as the Python functions call it."""

from dataclasses import replace

import numpy as np
import pytest
import strategies as sp
from engines import EMULATED, skip_unless_available
from kernels.test_operations import BACKENDS_WITH

from spbench.bench.problems import operation
from spbench.core.errors import UnsupportedError
from spbench.core.matrix import WIDTH_PAIRS
from spbench.core.operations import CONVERSIONS
from spbench.core.signature import Arguments
from spbench.kernels.backends import BACKENDS
from spbench.ops import other_backends

CASES = [(op, name) for op in CONVERSIONS for name in BACKENDS_WITH[op]]
CASES += [(op, name) for op in CONVERSIONS if "cuda" in BACKENDS_WITH[op] for name in EMULATED]


@pytest.mark.slow
@pytest.mark.parametrize(("op", "backend"), CASES)
@pytest.mark.parametrize("spec", ["uniform:30,21,90", "uniform:3,4,0", "uniform:0,0,0"])
@pytest.mark.parametrize("base", [0, 1])
def test_the_arguments_are_enough(monkeypatch, op, backend, spec, base):
    if backend in EMULATED:
        monkeypatch.setitem(BACKENDS, backend, EMULATED[backend])
    skip_unless_available(backend)
    problem = sp.problem_of(op, spec, base=base)
    arguments = problem.arguments
    if op in ("csr2coo", "coo2csr"):  # Their callers give no number of columns.
        arguments = replace(arguments, numbers={**arguments.numbers, "cols": 0})
    if backend in ("mkl", "cusparse") and not problem.nnz:
        with pytest.raises(UnsupportedError, match="at least one entry"):
            other_backends.convert(arguments, backend, 2)
        return
    outputs = other_backends.convert(arguments, backend, 2)
    problem.check(outputs, strict=True)
    slots = [(name, (array.size, array.dtype)) for name, array in outputs.items()]
    assert slots == list(arguments.outputs.items())


@pytest.mark.parametrize(("op", "backend"), [case for case in CASES if "sort" in case[0]])
def test_duplicates_keep_their_order(monkeypatch, op, backend):
    if backend in EMULATED:
        monkeypatch.setitem(BACKENDS, backend, EMULATED[backend])
    skip_unless_available(backend)
    rows = np.repeat(np.arange(3, dtype=np.int32), 200)
    cols = np.random.default_rng(0).integers(5, size=600, dtype=np.int32)
    inputs = {"row_ptr": np.arange(0, 601, 200, np.int32)} if op == "csrsort" else {"row_idx": rows}
    inputs["col_idx"] = cols
    numbers = {"rows": 3, "cols": 5, "nnz": 600}
    arguments = Arguments(operation(op).signature, WIDTH_PAIRS[0], 0, inputs, numbers)
    if backend == "graphblas":
        with pytest.raises(UnsupportedError, match="duplicates"):
            other_backends.convert(arguments, backend, 1)
        return
    outputs = other_backends.convert(arguments, backend, 1)
    order = np.lexsort((cols, rows))
    np.testing.assert_array_equal(outputs["permutation"], order)
    np.testing.assert_array_equal(outputs["col_idx"], cols[order])
