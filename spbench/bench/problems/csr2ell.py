"""How csr2ell is measured and verified."""

from functools import cached_property

import numpy as np

from spbench.bench.problems import Operation
from spbench.bench.problems.conversion import Conversion, padding_share, require_room_for_padding
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.core.matrix import Coo, Csr
from spbench.core.signature import Arrays, ArraySpec, Signature, arguments_for
from spbench.ops.csr2ell import SIGNATURE


def ell_width(matrix: Csr) -> int:
    return int(np.diff(matrix.row_ptr).max(initial=0))


def ell_arrays(matrix: Csr) -> Arrays:
    """The oracle's ELL."""
    rows, slots = matrix.to_coo().rows - matrix.base, ell_width(matrix) * matrix.shape[0]
    place_in_row = np.arange(matrix.nnz) - (matrix.row_ptr[rows] - matrix.base)
    places = place_in_row * matrix.shape[0] + rows
    col_idx, padded = np.full(slots, -1, matrix.col_idx.dtype), np.zeros(slots, matrix.values.dtype)
    col_idx[places], padded[places] = matrix.col_idx, matrix.values
    return {"col_idx": col_idx, "values": padded}


def matrix_for_ell(operand: Operand, options: Options) -> Csr:
    """Refuses a matrix whose ELL would be too large to measure."""
    matrix = operand.csr(options)
    width = ell_width(matrix)
    require_room_for_padding(
        operand.name, f"ELL of width {width:,}", width * matrix.shape[0], matrix
    )
    return matrix


class EllProblem(Conversion):
    def __init__(self, signature: Signature, matrix: Csr, inputs: Arrays) -> None:
        super().__init__(arguments_for(signature, matrix, inputs, ell_width=ell_width(matrix)))
        self.matrix = matrix

    @property
    def padding(self) -> float:
        return padding_share(self.nnz, self.matrix.shape[0] * self.arguments.numbers["ell_width"])


class Csr2ellProblem(EllProblem):
    def __init__(self, matrix: Csr) -> None:
        super().__init__(SIGNATURE, matrix, matrix.arrays)

    @cached_property
    def expected(self) -> Arrays:
        return ell_arrays(self.matrix)

    @property
    def nominal_bytes(self) -> int:
        """As rocSPARSE counts it, which leaves out the input's columns."""
        return super().nominal_bytes - self.matrix.col_idx.nbytes

    def locate_entry(self, array: ArraySpec, k: int) -> str:
        row, col = k % self.matrix.shape[0] + self.matrix.base, self.expected["col_idx"][k]
        return f"row {row}, column {col}" if col >= 0 else f"the padding of row {row}"

    def as_matrix(self, output: Arrays) -> Coo:
        matrix, used = self.matrix, np.flatnonzero(output["col_idx"] >= 0)
        rows = used % max(matrix.shape[0], 1) + matrix.base
        return Coo(matrix.shape, rows, output["col_idx"][used], output["values"][used], matrix.base)


OPERATION = Operation(
    signature=SIGNATURE,
    examples=("--mtx matrices/poisson.mtx --backend c,scipy",),
    make=lambda operand, options: Csr2ellProblem(matrix_for_ell(operand, options)),
    default_input="laplace3d:64",
)
