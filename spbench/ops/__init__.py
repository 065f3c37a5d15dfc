"""The table of operations. Each is the module of its name, which declares it as `OPERATION`.

A module is imported only when its operation is used, so that commands start quickly.
"""

from enum import Enum, auto
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spbench.problems.operation import Operation


class Kind(Enum):
    ALGEBRA = auto()  # Its kernel is specialised by an operator and its types.
    CONVERSION = auto()  # Its kernel moves indices and values, and its signature says all about it.
    PRODUCT = auto()  # It has a kernel for each layout and type.
    FILE = auto()


OPERATIONS = {
    "build": Kind.ALGEBRA,
    "reduce": Kind.ALGEBRA,
    "csr2coo": Kind.CONVERSION,
    "bsr2csr": Kind.CONVERSION,
    "coo2csr": Kind.CONVERSION,
    "coosort": Kind.CONVERSION,
    "csr2bsr": Kind.CONVERSION,
    "csr2csc": Kind.CONVERSION,
    "csr2ell": Kind.CONVERSION,
    "csrsort": Kind.CONVERSION,
    "ell2csr": Kind.CONVERSION,
    "csr2sell": Kind.CONVERSION,
    "spmv": Kind.PRODUCT,
    "rebuild": Kind.ALGEBRA,
    "read": Kind.FILE,
    "write": Kind.FILE,
}
FUNCTIONS = {"plan" if name == "rebuild" else name: name for name in OPERATIONS}
"""The operation of each public function."""
CONVERSIONS = tuple(name for name, kind in OPERATIONS.items() if kind is Kind.CONVERSION)
ALL_IN_A_SUITE = tuple(OPERATIONS)[:11]
"""What `op = "all"` means. A stored suite keeps its cases, so new operations go after these."""


@cache
def operation(name: str) -> "Operation":
    declared: Operation = import_module(f"{__name__}.{name}").OPERATION
    return declared
