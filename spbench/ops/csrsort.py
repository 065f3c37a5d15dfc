"""csrsort: the columns of each row of CSR, sorted."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spbench.api.calls import checked_size, device_call
from spbench.api.conversion import convert
from spbench.core.arguments import Arrays, arguments_for
from spbench.core.layer import trace
from spbench.core.matrix import Coo, Csr
from spbench.core.ordering import stable_order
from spbench.core.residence import is_on_device
from spbench.core.signature import COLS, CSR, NNZ, ROWS, Signature, indices, permutation
from spbench.core.types import Array
from spbench.cpu.random import uniform
from spbench.matrices.scipy_arrays import index_array, pointer_array
from spbench.problems.conversion import Conversion
from spbench.problems.operation import Operation

SIGNATURE = Signature(
    "csrsort",
    inputs=CSR[:2],
    numbers=(NNZ, ROWS, COLS),
    outputs=(indices("col_idx", "nnz", "cols"), permutation("nnz")),
)


class SortedRows(NamedTuple):
    col_idx: Array
    permutation: Array


def csrsort(
    row_ptr: ArrayLike, col_idx: ArrayLike, *, backend: str = "c", threads: int | None = None
) -> SortedRows:
    """Sort the columns within each row of zero-based CSR. Duplicates keep their order.

    Returns `(col_idx, permutation)`. The sorted values are `values[permutation]`.
    """
    trace("csrsort", **locals())
    if is_on_device(row_ptr):
        return SortedRows(**device_call(backend, threads).csrsort(SIGNATURE, row_ptr, col_idx))
    row_ptr, col_idx = pointer_array(row_ptr), index_array(col_idx, "col_idx")
    cols = checked_size(int(col_idx.max(initial=0)) + 1, "the number of columns")
    numbers = {"rows": len(row_ptr) - 1, "cols": cols, "nnz": len(col_idx)}
    inputs = {"row_ptr": row_ptr, "col_idx": col_idx}
    return SortedRows(**convert(SIGNATURE, inputs, numbers, backend, threads))


class CsrsortProblem(Conversion):
    """The input is the matrix with the columns of each row shuffled."""

    def __init__(self, matrix: Csr, seed: int = 0) -> None:
        keys = uniform(seed, "shuffle", 2**16, matrix.nnz)
        self.matrix, self._shuffle = matrix, stable_order(matrix.to_coo().rows, keys)
        inputs = {"row_ptr": matrix.row_ptr, "col_idx": matrix.col_idx[self._shuffle]}
        super().__init__(arguments_for(SIGNATURE, matrix, inputs))

    @cached_property
    def expected(self) -> Arrays:
        places = np.empty_like(self._shuffle)
        places[self._shuffle] = np.arange(self.nnz)
        return {"col_idx": self.matrix.col_idx, "permutation": places}

    @property
    def nominal_bytes(self) -> int:
        """As rocSPARSE counts it: each of the three arrays twice."""
        return 2 * (self.matrix.row_ptr.nbytes + self.output_bytes)

    def as_matrix(self, output: Arrays) -> Coo:
        moved = self.matrix.values[self._shuffle][output["permutation"]]
        return replace(self.matrix, col_idx=output["col_idx"], values=moved).to_coo()


OPERATION = Operation(
    SIGNATURE,
    "Sort the columns of each row, and give the permutation.\n\n"
    "The input's columns are first shuffled within their rows, by --seed.",
    ("--mtx matrices/poisson.mtx --backend all",),
    csrsort,
    lambda operand, options: CsrsortProblem(operand.csr(options), options.seed),
    c_note="Duplicates keep their order.",
)
