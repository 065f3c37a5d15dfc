"""Turn BSR into CSR. The zeros of its blocks stay, and the shape is a whole number of blocks."""

from functools import cached_property

from spbench.core.matrix import Coo, Csr
from spbench.ops.conversions import csr2bsr
from spbench.problems.problem import Arrays, Signature

EXAMPLES = csr2bsr.EXAMPLES
MOVES_VALUES = True
PARAMETERS = csr2bsr.PARAMETERS


class Bsr2csrProblem(csr2bsr.BsrProblem):
    op = "bsr2csr"

    @cached_property
    def signature(self) -> Signature:
        rows = self.block_shape[0] * self.dim
        sizes = {"row_ptr": rows + 1, "col_idx": self.slots, "values": self.slots}
        return self.signed(self.bsr, sizes, block_dim=self.dim)

    @cached_property
    def expected(self) -> Arrays:
        return self.spread(self.bsr).arrays

    def as_matrix(self, output: Arrays) -> Coo:
        shape = self.block_shape[0] * self.dim, self.block_shape[1] * self.dim
        return self.cropped(Csr(shape, **output, base=self.matrix.base))


make = Bsr2csrProblem.fitting
