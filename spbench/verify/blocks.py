"""The oracle of BSR: a matrix gathered into square blocks, and the blocks spread out again."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spbench.core.arguments import Arrays
from spbench.core.matrix import Coo, Csr, Shape
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import Array
from spbench.verify import oracle


@dataclass(frozen=True)
class BlockOracle:
    matrix: Csr
    side: int

    @property
    def padded_shape(self) -> Shape:
        """The matrix's shape, rounded up to whole blocks."""
        rows, cols = (-(-size // self.side) * self.side for size in self.matrix.shape)
        return rows, cols

    @cached_property
    def _by_block(self) -> tuple[Coo, Array]:
        """The zero-based entries in the order of their blocks, and where each block's begin."""
        entries, side = self.matrix.to_coo().reindexed(self.matrix.col_idx.dtype, 0), self.side
        entries = entries.take(stable_order(entries.rows // side, entries.cols // side))
        return entries, run_starts(entries.rows // side, entries.cols // side)

    @property
    def count(self) -> int:
        return len(self._by_block[1])

    @property
    def slots(self) -> int:
        return self.count * self.side**2

    @cached_property
    def bsr(self) -> Arrays:
        (entries, starts), side, matrix = self._by_block, self.side, self.matrix
        block_rows = entries.rows[starts] // side + matrix.base
        row_ptr = oracle.pointers_of(
            block_rows, self.padded_shape[0] // side, matrix.base, matrix.widths
        )
        blocks = np.repeat(np.arange(len(starts)), oracle.lengths(starts, matrix.nnz))
        values = np.zeros(self.slots, entries.values.dtype)
        values[(blocks * side + entries.rows % side) * side + entries.cols % side] = entries.values
        col_idx = entries.cols[starts] // side + matrix.base
        return {"row_ptr": row_ptr, "col_idx": col_idx, "values": values}

    def spread(self, bsr: Arrays) -> Csr:
        """Every slot of the blocks as an entry. A strip is one row of one block."""
        side, base, block_cols = self.side, self.matrix.base, bsr["col_idx"]
        block_ptr = bsr["row_ptr"].astype(np.int64) - base
        strips_in_row = np.repeat(np.diff(block_ptr), side)
        strip_ptr = np.insert(np.cumsum(strips_in_row), 0, 0)
        strips_ahead_of_blocks = strip_ptr[:-1] - np.repeat(block_ptr[:-1], side)
        block = np.arange(self.count * side) - np.repeat(strips_ahead_of_blocks, strips_in_row)
        row_in_block = np.repeat(np.arange(len(strips_in_row)) % side, strips_in_row)
        first_cols = (block_cols[block] - base) * side + base
        cols = first_cols[:, None] + np.arange(side if self.count else 0, dtype=block_cols.dtype)
        values = bsr["values"].reshape(-1, side)[block * side + row_in_block]
        return Csr(self.padded_shape, strip_ptr * side + base, cols.ravel(), values.ravel(), base)

    def cropped(self, padded: Csr) -> Coo:
        """The entries of `padded`, zeros too, that lie inside the matrix's own shape."""
        tuples, (rows, cols), base = padded.to_coo(), self.matrix.shape, self.matrix.base
        inside = (tuples.rows < rows + base) & (tuples.cols < cols + base)
        return replace(tuples.take(inside), shape=(rows, cols))
