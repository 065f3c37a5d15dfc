"""What a wrong result says, and what --save keeps of it."""

from dataclasses import replace

import numpy as np
import pytest

import spbench
from spbench.bench.problems import operation
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.core.errors import WrongResultError
from spbench.core.matrix import Coo
from spbench.kernels.backends import BACKENDS
from spbench.kernels.cpu.backend import C
from spbench.kernels.job import Settings

# Row 1 is empty, and the value 30 lies at row 2, column 1.
MATRIX = Coo((3, 4), np.array([0, 0, 2, 2]), np.array([0, 3, 1, 2]), np.array([10.0, 20, 30, 40]))


def fault(op, matrix, spoil, **options):
    problem = operation(op).make(Operand(matrix, "a"), Options(**options))
    output = BACKENDS["c"].prepare(problem, Settings()).fetch()
    spoil(problem.arrays_of(output))
    with pytest.raises(WrongResultError) as caught:
        problem.check(output, True)
    return str(caught.value)


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("op", ["build", "csr2csc", "csr2ell", "ell2csr", "csr2bsr", "bsr2csr"])
def test_a_wrong_value_is_given_by_row_and_column(op, base):
    def spoil(arrays):
        arrays["values"][arrays["values"] == 30] = 31

    message = fault(op, MATRIX, spoil, base=base)
    assert f"is 31.0; expected 30.0, at row {2 + base}, column {1 + base} (1 of " in message


def test_a_wrong_sum_is_given_by_its_own_row_though_rows_before_it_are_empty():
    message = fault("reduce", MATRIX, lambda out: out["values"].put(2, 1), own={"axis": "rows"})
    assert message == "result[2] is 1.0; expected 70.0, at row 2 (1 of 3 elements differs)"


def test_a_wrong_pointer_is_given_by_the_column_that_it_ends():
    assert "at the end of column 1" in fault(
        "csr2csc", MATRIX, lambda out: out["col_ptr"].put(2, 0)
    )


def test_build_counts_the_differences_of_all_its_pieces():
    places = np.arange(3_000_000)
    diagonal = Coo((len(places),) * 2, places, places, np.ones(len(places)))
    message = fault("build", diagonal, lambda out: out["values"].put([7, 2_999_999], 2))
    assert message.endswith("at row 7, column 7 (2 of 3,000,000 elements differ)")


@pytest.fixture
def spoil_csr2csc(monkeypatch):
    def install(name, value):
        prepare = C.operations["csr2csc"]

        def spoilt(problem, settings):
            job = prepare(problem, settings)

            def fetch():
                arrays = job.fetch()
                arrays[name][1] = value
                return arrays

            return replace(job, fetch=fetch)

        monkeypatch.setitem(C.operations, "csr2csc", spoilt)

    return install


RUN = "csr2csc", "--mtx", "matrices/poisson.mtx", "--iters=1"


def test_save_keeps_a_wrong_result_but_replaces_no_file_with_it(spb, spoil_csr2csc, tmp_path):
    spoil_csr2csc("values", 77)
    path = tmp_path / "out.mtx"
    spb(*RUN, "--backend=c", "--save", path, code=1)
    assert 77 in spbench.read(path).data
    spb(*RUN, "--backend=c,scipy", "--save", path, code=1)
    spb(*RUN, "--backend=c", "--save", path, code=1)
    assert 77 not in spbench.read(path).data
    assert 77 in spbench.read(tmp_path / "out.c.wrong.mtx").data


@pytest.mark.parametrize(("name", "value"), [("row_idx", -5), ("col_ptr", 2**31 - 1)])
def test_arrays_that_form_no_matrix_are_saved_as_they_are(
    spb, spoil_csr2csc, tmp_path, name, value
):
    spoil_csr2csc(name, value)
    spb(*RUN, "--backend=c", "--save", tmp_path / "out.mtx", code=1)
    assert np.load(tmp_path / "out.c.wrong.npz")[name][1] == value
