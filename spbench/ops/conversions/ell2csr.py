"""Turn ELL into CSR, dropping its padding."""

from functools import cached_property

from spbench.core.matrix import Coo, Csr
from spbench.ops.conversions import csr2ell
from spbench.problems.operand import Operand
from spbench.problems.options import Options
from spbench.problems.problem import Arrays, Signature

EXAMPLES = csr2ell.EXAMPLES
DEFAULT_INPUT = csr2ell.DEFAULT_INPUT
MOVES_VALUES = True


class Ell2csrProblem(csr2ell.EllProblem):
    op = "ell2csr"

    @cached_property
    def signature(self) -> Signature:
        sizes = {name: len(array) for name, array in self.matrix.arrays.items()}
        return self.signed(self.ell, sizes, ell_width=self.width)

    @cached_property
    def expected(self) -> Arrays:
        return self.matrix.arrays

    def as_matrix(self, output: Arrays) -> Coo:
        return Csr(self.matrix.shape, **output, base=self.matrix.base).to_coo()


def make(operand: Operand, options: Options) -> Ell2csrProblem:
    return Ell2csrProblem(csr2ell.fitting_ell(operand, options))
