"""Compress sorted row indices into row pointers."""

from functools import cached_property

from spbench.core.matrix import Coo, Csr
from spbench.problems.conversion import CsrConversion
from spbench.problems.operand import Operand
from spbench.problems.options import Options
from spbench.problems.problem import Arrays, Signature

EXAMPLES = ("--mtx matrices/poisson.mtx --backend all",)


class Coo2csrProblem(CsrConversion):
    op = "coo2csr"

    @cached_property
    def signature(self) -> Signature:
        inputs = {"row_idx": self.matrix.to_coo().rows}
        return self.signed(inputs, {"row_ptr": self.matrix.shape[0] + 1})

    @cached_property
    def expected(self) -> Arrays:
        return {"row_ptr": self.matrix.row_ptr}

    def as_matrix(self, output: Arrays) -> Coo:
        given = self.matrix
        return Csr(given.shape, output["row_ptr"], given.col_idx, given.values, given.base).to_coo()


def make(operand: Operand, options: Options) -> Coo2csrProblem:
    return Coo2csrProblem(operand.csr(options))
