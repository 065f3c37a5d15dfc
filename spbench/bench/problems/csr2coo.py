"""How csr2coo is measured and verified."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from spbench.bench.problems import Operation
from spbench.bench.problems.conversion import Conversion
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options, Parameter
from spbench.core.matrix import Coo, Csr
from spbench.core.signature import Arrays, arguments_for
from spbench.ops.csr2coo import SIGNATURE

ALGORITHM = Parameter(
    "algorithm",
    "auto",
    "On a GPU: a group of lanes for each row, or equal shares of rows and entries.",
    choices=("auto", "lanes", "balanced"),
)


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
    signature=SIGNATURE,
    examples=(
        "--mtx matrices/poisson.mtx --backend all",
        "--gen laplace2d:500 --index i64 --base 1 --format csv",
    ),
    make=make,
    parameters=(ALGORITHM,),
)
