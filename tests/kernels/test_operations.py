"""Which back end has which operation. The tests of the operations choose their cases by this."""

import pytest

from spbench.core.errors import UnavailableError
from spbench.core.operations import OPERATIONS
from spbench.kernels.backends import BACKENDS, Implementation

_TABLE = {
    "build": "c scipy graphblas mkl cuda cusparse hip",
    "reduce": "c scipy graphblas mkl cuda cusparse hip",
    "csr2coo": "c scipy graphblas mkl cuda cusparse hip rocsparse",
    "coo2csr": "c scipy mkl cuda cusparse hip rocsparse",
    "csr2csc": "c scipy graphblas mkl cuda cusparse hip",
    "coosort": "c scipy cuda hip",
    "csrsort": "c scipy graphblas mkl cuda hip",
    "csr2ell": "c scipy",
    "ell2csr": "c scipy",
    "csr2bsr": "c scipy mkl",
    "bsr2csr": "c scipy mkl",
    "csr2sell": "c",
    "spmv": "c scipy graphblas mkl cuda cusparse hip rocsparse",
    "spmm": "c scipy graphblas mkl",
    "spgemm": "c scipy graphblas mkl cusparse",
    "rebuild": "c scipy cuda hip",
    "read": "c scipy",
    "write": "c scipy",
}
BACKENDS_WITH = {op: names.split() for op, names in _TABLE.items()}


def test_the_table_has_every_operation_and_only_real_back_ends():
    assert set(BACKENDS_WITH) == set(OPERATIONS)
    assert {name for names in BACKENDS_WITH.values() for name in names} == set(BACKENDS)


@pytest.mark.parametrize("name", BACKENDS)
def test_a_back_end_has_the_operations_of_the_table(name):
    try:
        found = {op for op in OPERATIONS if BACKENDS[name].has(op)}
    except UnavailableError as reason:
        pytest.skip(str(reason))
    expected = {op for op, names in BACKENDS_WITH.items() if name in names}
    assert found == expected - {"read", "write"}  # which are no kernels


def test_a_misspelt_operation_is_refused():
    with pytest.raises(ValueError, match="'csr2cooo' is not in"):
        Implementation(probe=str).implements("csr2cooo")
