"""csr2coo: row pointers become one row index for each entry."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from spbench.core.matrix import Coo, Csr
from spbench.core.types import Array
from spbench.ops import oracle
from spbench.ops.build import as_csr
from spbench.ops.problem import Options, Traffic, index_params

ALGORITHMS = ("auto", "lanes", "balanced")


@dataclass(frozen=True)
class Csr2cooProblem:
    op: ClassVar[str] = "csr2coo"
    user_defined: ClassVar[bool] = False

    matrix: Csr
    """The kernels read its row pointers alone, and write indices as wide as its columns."""

    @cached_property
    def expected(self) -> Array:
        return self.matrix.to_coo().rows

    @property
    def nnz(self) -> int:
        return self.matrix.nnz

    @property
    def params(self) -> dict[str, Any]:
        return index_params(self.matrix.widths, self.matrix.base)

    @property
    def traffic(self) -> Traffic:
        return Traffic(self.matrix.row_ptr.nbytes, self.nnz * self.matrix.widths.index)

    def blank_output(self) -> Array:
        """No row is -1, so an entry that a back end skips is caught."""
        return np.full(self.nnz, -1, self.matrix.col_idx.dtype)

    def check(self, output: Array, strict: bool) -> None:
        oracle.require_equal("row_idx", output, self.expected)

    def value(self, output: Array) -> None:
        return None

    def stops_early(self, output: Array) -> bool:
        return False

    def as_matrix(self, output: Array) -> Coo:
        matrix = self.matrix
        return Coo(matrix.shape, output, matrix.col_idx, matrix.values, matrix.base)


def make(tuples: Coo, name: str, options: Options) -> Csr2cooProblem:
    return Csr2cooProblem(as_csr(tuples, name, options))
