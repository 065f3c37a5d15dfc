"""Turn CSR into CSC with sorted rows, which is to transpose it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spbench.core.matrix import Coo, Csr
from spbench.core.memory import require_memory
from spbench.core.ordering import stable_order
from spbench.problems.conversion import CsrConversion
from spbench.problems.operand import Operand
from spbench.problems.options import Options, Parameter
from spbench.problems.problem import Arrays, Signature

EXAMPLES = ("--mtx matrices/poisson.mtx --backend all", "--gen rmat:14 --action symbolic")
MOVES_VALUES = True
ACTION = Parameter(
    "action",
    "numeric",
    "Move the values too, or the pattern alone.",
    choices=("numeric", "symbolic"),
)
PARAMETERS = (ACTION,)


@dataclass(frozen=True)
class Csr2cscProblem(CsrConversion):
    op = "csr2csc"

    numeric: bool = True

    def _as_asked(self, arrays: dict[str, Any]) -> dict[str, Any]:
        return {name: each for name, each in arrays.items() if self.numeric or name != "values"}

    @cached_property
    def signature(self) -> Signature:
        sizes = {"col_ptr": self.matrix.shape[1] + 1, "row_idx": self.nnz, "values": self.nnz}
        return self.signed(self._as_asked(self.matrix.arrays), self._as_asked(sizes))

    @cached_property
    def expected(self) -> Arrays:
        tuples, base = self.matrix.to_coo(), self.matrix.base
        tuples = tuples.take(stable_order(tuples.cols, np.zeros(self.nnz, np.int8)))
        counts = np.bincount(tuples.cols + (1 - base), minlength=tuples.shape[1] + 1)
        col_ptr = np.cumsum(counts) + base
        return self._as_asked({"col_ptr": col_ptr, "row_idx": tuples.rows, "values": tuples.values})

    @property
    def params(self) -> dict[str, Any]:
        return {"action": "numeric" if self.numeric else "symbolic"} | super().params

    def from_transpose(self, transpose: Csr) -> Arrays:
        arrays = transpose.reindexed(self.matrix.widths, self.matrix.base).arrays.values()
        return self._as_asked(dict(zip(("col_ptr", "row_idx", "values"), arrays, strict=True)))

    def as_matrix(self, output: Arrays) -> Coo:
        """The same matrix, in column order."""
        arrays = output["col_ptr"], output["row_idx"], output.get("values", np.ones(self.nnz, bool))
        return Csr(self.matrix.shape[::-1], *arrays, self.matrix.base).to_coo().transposed()


def make(operand: Operand, options: Options) -> Csr2cscProblem:
    cols = operand.tuples.shape[1]
    require_memory(24 * (cols + 1), f"the pointers of {cols:,} columns, with the oracle's,")
    return Csr2cscProblem(operand.csr(options), ACTION.of(options) == "numeric")
