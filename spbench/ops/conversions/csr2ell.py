"""Turn CSR into ELL, which pads each row to the length of the longest."""

from functools import cached_property

import numpy as np

from spbench.core.matrix import Coo, Csr
from spbench.problems.conversion import CsrConversion, require_room_for_padding
from spbench.problems.operand import Operand
from spbench.problems.options import Options
from spbench.problems.problem import Arrays, Signature, Traffic

EXAMPLES = ("--mtx matrices/poisson.mtx --backend c,scipy",)
DEFAULT_INPUT = "laplace3d:64"
MOVES_VALUES = True


class EllProblem(CsrConversion):
    """Slot s of row r is element s * rows + r. An empty one has the column -1 and the value 0."""

    @cached_property
    def width(self) -> int:
        return int(np.diff(self.matrix.row_ptr).max(initial=0))

    @property
    def slots(self) -> int:
        return self.width * self.matrix.shape[0]

    @property
    def padding(self) -> float:
        return 1 - self.nnz / self.slots if self.slots else 0.0

    @cached_property
    def ell(self) -> Arrays:
        matrix, rows = self.matrix, self.matrix.to_coo().rows - self.matrix.base
        places = (np.arange(self.nnz) - (matrix.row_ptr[rows] - matrix.base)) * matrix.shape[
            0
        ] + rows
        col_idx = np.full(self.slots, -1, matrix.col_idx.dtype)
        values = np.zeros(self.slots, matrix.values.dtype)
        col_idx[places], values[places] = matrix.col_idx, matrix.values
        return {"col_idx": col_idx, "values": values}


def fitting_ell(operand: Operand, options: Options) -> Csr:
    matrix = operand.csr(options)
    ell, slot_bytes = EllProblem(matrix), matrix.widths.index + matrix.values.itemsize
    require_room_for_padding(
        operand.name, f"ELL of width {ell.width:,}", ell.slots, ell.nnz, slot_bytes
    )
    return matrix


class Csr2ellProblem(EllProblem):
    op = "csr2ell"

    @cached_property
    def signature(self) -> Signature:
        sizes = {"col_idx": self.slots, "values": self.slots}
        return self.signed(self.matrix.arrays, sizes, ell_width=self.width)

    @cached_property
    def expected(self) -> Arrays:
        return self.ell

    @property
    def traffic(self) -> Traffic:
        """As rocSPARSE counts it, which leaves out the input's columns."""
        read, written = super().traffic
        return Traffic(read - self.matrix.col_idx.nbytes, written)

    def as_matrix(self, output: Arrays) -> Coo:
        given, used = self.matrix, np.flatnonzero(output["col_idx"] >= 0)
        rows = used % max(given.shape[0], 1) + given.base
        return Coo(given.shape, rows, output["col_idx"][used], output["values"][used], given.base)


def make(operand: Operand, options: Options) -> Csr2ellProblem:
    return Csr2ellProblem(fitting_ell(operand, options))
