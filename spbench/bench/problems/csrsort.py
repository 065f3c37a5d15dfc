"""How csrsort is measured and verified."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from spbench.bench.problems import Operation
from spbench.bench.problems.conversion import Conversion
from spbench.core.matrix import Coo, Csr
from spbench.core.ordering import stable_order
from spbench.core.signature import Arrays, arguments_for
from spbench.files.read.generators import uniform
from spbench.ops.csrsort import SIGNATURE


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
    signature=SIGNATURE,
    examples=("--mtx matrices/poisson.mtx --backend all",),
    make=lambda operand, options: CsrsortProblem(operand.csr(options), options.seed),
    details="The input's columns are first shuffled within their rows, by --seed.",
)
