"""coo2csr: sorted row indices to row pointers."""

from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from spbench.api.calls import checked_base, checked_size, device_call
from spbench.api.conversion import convert
from spbench.core.arguments import Arrays, arguments_for
from spbench.core.layer import trace
from spbench.core.matrix import Coo, Csr
from spbench.core.residence import is_on_device
from spbench.core.signature import NNZ, ROWS, Rule, Signature, indices, pointers
from spbench.core.types import Array
from spbench.matrices.scipy_arrays import index_array
from spbench.problems.conversion import Conversion
from spbench.problems.operation import Operation

SIGNATURE = Signature(
    "coo2csr",
    inputs=(indices("row_idx", "nnz", "rows", Rule.ASCENDING),),
    numbers=(NNZ, ROWS),
    outputs=(pointers("row_ptr", "rows", "nnz"),),
)
_LONG_ROW = 256  # LONG_ROW in csrc/cpu/coo2csr.c
_PIECE = 1024  # COMPRESS_PIECE in csrc/cpu/compress.h


def coo2csr(
    row_idx: ArrayLike,
    n_rows: int,
    *,
    base: int = 0,
    out: Array | None = None,
    backend: str = "c",
    threads: int | None = None,
) -> Array:
    """Compress ascending row indices into `n_rows + 1` row pointers.

    Indices and pointers count from `base`. The result is as wide as `row_idx`, unless it is
    written to `out`, which may be int32 or int64.
    """
    trace("coo2csr", **locals())
    rows, base = checked_size(n_rows, "n_rows"), checked_base(base)
    if is_on_device(row_idx):
        return cast(Array, device_call(backend, threads).coo2csr(row_idx, rows, base, out))
    row_idx = index_array(row_idx, "row_idx")
    numbers = {"rows": rows, "nnz": len(row_idx)}
    return convert(SIGNATURE, {"row_idx": row_idx}, numbers, backend, threads, base, out)["row_ptr"]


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
    SIGNATURE,
    "Compress sorted row indices into row pointers.",
    ("--mtx matrices/poisson.mtx --backend all",),
    coo2csr,
    lambda operand, options: Coo2csrProblem(operand.csr(options)),
)
