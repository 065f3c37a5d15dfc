"""How csr2sell is measured and verified."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spbench.bench.problems import Operation
from spbench.bench.problems.conversion import Conversion, padding_share, require_room_for_padding
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.core.matrix import Coo, Csr
from spbench.core.signature import Arrays, ArraySpec, arguments_for
from spbench.core.types import Array
from spbench.ops.csr2sell import SELL, SIGNATURE, SLICE

WINDOW = 16384
"""The rows that are sorted together. Their part of y stays in cache."""


@dataclass(frozen=True)
class SliceOracle:
    matrix: Csr

    @cached_property
    def _order(self) -> Array:
        lengths = np.diff(self.matrix.row_ptr)
        return np.lexsort((-lengths, np.arange(len(lengths)) // WINDOW))

    @cached_property
    def _slice_starts(self) -> Array:
        widths = np.diff(self.matrix.row_ptr)[self._order[::SLICE]]
        return np.insert(np.cumsum(widths, dtype=np.int64), 0, 0)

    @property
    def steps(self) -> int:
        return int(self._slice_starts[-1])

    @property
    def sell(self) -> Arrays:
        matrix, base, index = self.matrix, self.matrix.base, self.matrix.col_idx.dtype
        places = np.argsort(self._order)
        first_slots = self._slice_starts[places // SLICE] * SLICE + places % SLICE
        row_starts = matrix.row_ptr[:-1].astype(np.int64) - base
        slots = np.repeat(first_slots - SLICE * row_starts, np.diff(matrix.row_ptr))
        slots += SLICE * np.arange(matrix.nnz)
        col_idx = np.full(self.steps * SLICE, -1, index)
        values = np.zeros(self.steps * SLICE, matrix.values.dtype)
        col_idx[slots], values[slots] = matrix.col_idx, matrix.values
        by_step = col_idx.reshape(-1, SLICE)
        is_run = (np.diff(by_step) == 1).all(axis=1)
        return {
            "row_ptr": (self._slice_starts + base).astype(matrix.row_ptr.dtype),
            "row_idx": (self._order + base).astype(index),
            "col_idx": col_idx,
            "values": values,
            "col_runs": np.where(is_run, by_step[:, 0], -1),
        }


def rows_of_slots(sell: Arrays) -> Array:
    """The row of each slot, or -1 in the lanes that the last slice has no rows for."""
    rows = np.pad(sell["row_idx"], (0, -len(sell["row_idx"]) % SLICE), constant_values=-1)
    return np.repeat(rows.reshape(-1, SLICE), np.diff(sell["row_ptr"]), axis=0).ravel()


class Csr2sellProblem(Conversion):
    compressed_line = "slice"

    def __init__(self, slices: SliceOracle) -> None:
        matrix = slices.matrix
        super().__init__(arguments_for(SIGNATURE, matrix, matrix.arrays, steps=slices.steps))
        self.slices = slices

    @cached_property
    def expected(self) -> Arrays:
        return self.slices.sell

    @property
    def padding(self) -> float:
        return padding_share(self.nnz, SLICE * self.slices.steps)

    def locate_entry(self, array: ArraySpec, k: int) -> str:
        sell = self.expected
        if array is SELL[1]:
            return f"slice {k // SLICE + self.arguments.base}"
        slot = k * SLICE if array is SELL[-1] else k
        row, col = rows_of_slots(sell)[slot], sell["col_idx"][slot]
        return f"row {row}, column {col}" if col >= 0 else "a slot of padding"

    def as_matrix(self, output: Arrays) -> Coo:
        matrix = self.slices.matrix
        slots = rows_of_slots(output), output["col_idx"], output["values"]
        return Coo(matrix.shape, *slots, matrix.base).take(output["col_idx"] >= 0)


def make(operand: Operand, options: Options) -> Csr2sellProblem:
    slices = SliceOracle(operand.csr(options))
    require_room_for_padding(operand.name, "sliced ELL", SLICE * slices.steps, slices.matrix)
    return Csr2sellProblem(slices)


OPERATION = Operation(
    signature=SIGNATURE,
    examples=("--mtx matrices/poisson.mtx",),
    make=make,
)
