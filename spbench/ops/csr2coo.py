"""Expand row pointers into a row index for each entry."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from spbench.core.matrix import Coo, Csr
from spbench.core.types import Array
from spbench.problems.operand import Operand
from spbench.problems.options import Options, Parameter
from spbench.problems.problem import Arrays, Problem, Signature, Slot, Traffic, index_params
from spbench.verify import oracle

EXAMPLES = (
    "--mtx matrices/poisson.mtx --backend all",
    "--gen laplace2d:500 --index i64 --base 1 --format csv",
)
ALGORITHM = Parameter(
    "algorithm",
    "auto",
    "On a GPU: a group of lanes for each row, or equal shares of rows and entries.",
    choices=("auto", "lanes", "balanced"),
)
PARAMETERS = (ALGORITHM,)


@dataclass(frozen=True)
class Csr2cooProblem(Problem):
    op: ClassVar[str] = "csr2coo"

    matrix: Csr
    """The kernels read its row pointers alone, and write indices as wide as its columns."""
    algorithm: str = "auto"

    @cached_property
    def expected(self) -> Array:
        return self.matrix.to_coo().rows

    @property
    def nnz(self) -> int:
        return self.matrix.nnz

    @property
    def params(self) -> dict[str, Any]:
        chosen = {} if self.algorithm == "auto" else {"algorithm": self.algorithm}
        return chosen | index_params(self.matrix.widths, self.matrix.base)

    @property
    def traffic(self) -> Traffic:
        return Traffic(self.matrix.row_ptr.nbytes, self.nnz * self.matrix.widths.index)

    def blank_output(self) -> Array:
        """No row is -1, so an entry that a back end skips is caught."""
        return np.full(self.nnz, -1, self.matrix.col_idx.dtype)

    def check(self, output: Array, strict: bool) -> None:
        oracle.require_equal("row_idx", output, self.expected)

    @property
    def signature(self) -> Signature:
        matrix, outputs = self.matrix, {"row_idx": Slot(self.nnz, self.matrix.col_idx.dtype)}
        inputs = {"row_ptr": matrix.row_ptr}
        return Signature(matrix.shape, matrix.widths, matrix.base, inputs, outputs)

    def assemble(self, outputs: Arrays) -> Array:
        return outputs["row_idx"]

    def as_matrix(self, output: Array) -> Coo:
        matrix = self.matrix
        return Coo(matrix.shape, output, matrix.col_idx, matrix.values, matrix.base)


def make(operand: Operand, options: Options) -> Csr2cooProblem:
    return Csr2cooProblem(operand.csr(options), ALGORITHM.of(options))
