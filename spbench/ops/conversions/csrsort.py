"""Sort the columns of each row, and give the permutation. The input's are shuffled by --seed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spbench.core.matrix import Coo
from spbench.core.ordering import stable_order
from spbench.core.types import Array
from spbench.cpu.random import uniform
from spbench.problems.conversion import CsrConversion
from spbench.problems.operand import Operand
from spbench.problems.options import Options
from spbench.problems.problem import Arrays, Signature, Traffic

EXAMPLES = ("--mtx matrices/poisson.mtx --backend all",)


@dataclass(frozen=True)
class CsrsortProblem(CsrConversion):
    op = "csrsort"

    seed: int = 0

    @cached_property
    def _shuffle(self) -> Array:
        keys = uniform(self.seed, "shuffle", 2**16, self.nnz)
        return stable_order(self.matrix.to_coo().rows, keys)

    @cached_property
    def signature(self) -> Signature:
        inputs = {"row_ptr": self.matrix.row_ptr, "col_idx": self.matrix.col_idx[self._shuffle]}
        return self.signed(inputs, {"col_idx": self.nnz, "permutation": self.nnz})

    @cached_property
    def expected(self) -> Arrays:
        places = np.empty_like(self._shuffle)
        places[self._shuffle] = np.arange(self.nnz)
        return {"col_idx": self.matrix.col_idx, "permutation": places}

    @property
    def traffic(self) -> Traffic:
        """As rocSPARSE counts it: each of the three arrays twice."""
        each = self.matrix.row_ptr.nbytes + super().traffic.written
        return Traffic(each, each)

    def as_matrix(self, output: Arrays) -> Coo:
        given = self.matrix.to_coo()
        values = given.values[self._shuffle][output["permutation"]]
        return Coo(given.shape, given.rows, output["col_idx"], values, given.base)


def make(operand: Operand, options: Options) -> CsrsortProblem:
    return CsrsortProblem(operand.csr(options), options.seed)
