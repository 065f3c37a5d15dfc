"""csr2coo: row pointers to row indices."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from spbench.api.calls import checked_base, device_call
from spbench.api.conversion import convert
from spbench.core.arguments import Arrays, arguments_for
from spbench.core.layer import trace
from spbench.core.matrix import Coo, Csr
from spbench.core.residence import is_on_device
from spbench.core.signature import NNZ, ROWS, Signature, indices, pointers
from spbench.core.types import Array
from spbench.matrices.scipy_arrays import pointer_array
from spbench.problems.conversion import Conversion
from spbench.problems.operand import Operand
from spbench.problems.operation import Operation
from spbench.problems.options import Options, Parameter

SIGNATURE = Signature(
    "csr2coo",
    inputs=(pointers("row_ptr", "rows", "nnz"),),
    numbers=(NNZ, ROWS),
    outputs=(indices("row_idx", "nnz", "rows"),),
    nothing_to_do="rows == 0 || nnz == 0",
)
ALGORITHM = Parameter(
    "algorithm",
    "auto",
    "On a GPU: a group of lanes for each row, or equal shares of rows and entries.",
    choices=("auto", "lanes", "balanced"),
)


def csr2coo(
    row_ptr: ArrayLike,
    *,
    base: int = 0,
    out: Array | None = None,
    backend: str = "c",
    threads: int | None = None,
) -> Array:
    """Expand row pointers into one row index for each entry.

    Pointers and indices count from `base`. The result is as wide as `row_ptr`, unless it is
    written to `out`, which may be int32 or int64.
    """
    trace("csr2coo", **locals())
    base = checked_base(base)
    if is_on_device(row_ptr):
        return cast(Array, device_call(backend, threads).csr2coo(row_ptr, base, out))
    row_ptr = pointer_array(row_ptr, base)
    numbers = {"rows": len(row_ptr) - 1, "nnz": int(row_ptr[-1]) - base}
    return convert(SIGNATURE, {"row_ptr": row_ptr}, numbers, backend, threads, base, out)["row_idx"]


class Csr2cooProblem(Conversion):
    def __init__(
        self, matrix: Csr, algorithm: str = "auto", whole: Callable[[], Csr] | None = None
    ) -> None:
        """If `matrix` is only an outline, `whole` gives it with its columns and values."""
        arguments = arguments_for(SIGNATURE, matrix, {"row_ptr": matrix.row_ptr})
        choices = {} if algorithm == "auto" else {"algorithm": algorithm}
        super().__init__(replace(arguments, choices=choices))
        self.matrix, self._whole = matrix, whole

    @cached_property
    def expected(self) -> Arrays:
        return {"row_idx": self.matrix.to_coo().rows}

    @cached_property
    def skippable_bytes(self) -> int:
        """The pointers of the empty rows before the first entry and after the last."""
        row_ptr = self.matrix.row_ptr
        first = int(np.searchsorted(row_ptr, row_ptr[0], "right")) - 1
        last = int(np.searchsorted(row_ptr, row_ptr[-1]))
        needed = max(last - first, 0) + 1
        return (len(row_ptr) - needed) * row_ptr.itemsize

    def check(self, output: Arrays, strict: bool) -> None:
        try:
            super().check(output, strict)
        finally:
            del self.expected  # It is as large as the output, and quick to make again.

    def as_matrix(self, output: Arrays) -> Coo:
        matrix = self._whole() if self._whole else self.matrix
        return Coo(matrix.shape, output["row_idx"], matrix.col_idx, matrix.values, matrix.base)


def make(operand: Operand, options: Options) -> Csr2cooProblem:
    whole = partial(operand.csr, options)
    return Csr2cooProblem(operand.outline(options), ALGORITHM.value_in(options), whole)


OPERATION = Operation(
    SIGNATURE,
    "Expand row pointers into a row index for each entry.",
    (
        "--mtx matrices/poisson.mtx --backend all",
        "--gen laplace2d:500 --index i64 --base 1 --format csv",
    ),
    csr2coo,
    make,
    (ALGORITHM,),
    c_note="With no rows or no entries it succeeds, even if the arrays are null.",
)
