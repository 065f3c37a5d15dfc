"""How coo2csr is measured and verified."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from spbench.bench.problems import Operation
from spbench.bench.problems.conversion import Conversion
from spbench.core.matrix import Coo, Csr
from spbench.core.signature import Arrays, arguments_for
from spbench.ops.coo2csr import SIGNATURE

_LONG_ROW = 256  # LONG_ROW in csrc/cpu/coo2csr.c
_PIECE = 1024  # COMPRESS_PIECE in csrc/cpu/compress.h


class Coo2csrProblem(Conversion):
    def __init__(self, matrix: Csr) -> None:
        super().__init__(arguments_for(SIGNATURE, matrix, {"row_idx": matrix.to_coo().rows}))
        self.matrix = matrix

    @cached_property
    def expected(self) -> Arrays:
        return {"row_ptr": self.matrix.row_ptr}

    @cached_property
    def skippable_bytes(self) -> int:
        """Where rows are long on average, their starts are found by search. Otherwise a piece of
        the input is passed over if it lies within one row."""
        row_ptr = self.matrix.row_ptr
        if self.nnz >= _LONG_ROW * len(row_ptr):
            return self.input_bytes
        skipped = np.maximum(np.diff(row_ptr) - _PIECE, 0).sum()
        return int(skipped) * self.matrix.widths.index

    def as_matrix(self, output: Arrays) -> Coo:
        return replace(self.matrix, row_ptr=output["row_ptr"]).to_coo()


OPERATION = Operation(
    signature=SIGNATURE,
    examples=("--mtx matrices/poisson.mtx --backend all",),
    make=lambda operand, options: Coo2csrProblem(operand.csr(options)),
)
