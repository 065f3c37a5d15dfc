"""How ell2csr is measured and verified."""

from functools import cached_property

import numpy as np

from spbench.bench.problems import Operation
from spbench.bench.problems.csr2ell import EllProblem, ell_arrays, matrix_for_ell
from spbench.core.matrix import Coo, Csr
from spbench.core.signature import Arrays
from spbench.kernels.job import Traffic
from spbench.ops.ell2csr import SIGNATURE


class Ell2csrProblem(EllProblem):
    def __init__(self, matrix: Csr) -> None:
        super().__init__(SIGNATURE, matrix, ell_arrays(matrix))

    @cached_property
    def expected(self) -> Arrays:
        return self.matrix.arrays

    @cached_property
    def traffic(self) -> Traffic:
        """Of the padding, only the column that ends each short row must be read."""
        matrix = self.matrix
        short_rows = int((np.diff(matrix.row_ptr) < self.arguments.numbers["ell_width"]).sum())
        read = matrix.col_idx.nbytes + matrix.values.nbytes + short_rows * matrix.widths.index
        return Traffic(read, self.output_bytes)

    def as_matrix(self, output: Arrays) -> Coo:
        return Csr(self.matrix.shape, **output, base=self.matrix.base).to_coo()


OPERATION = Operation(
    signature=SIGNATURE,
    examples=("--mtx matrices/poisson.mtx --backend c,scipy",),
    make=lambda operand, options: Ell2csrProblem(matrix_for_ell(operand, options)),
    default_input="laplace3d:64",
)
