"""How csr2bsr is measured and verified."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spbench.bench.problems import Operation
from spbench.bench.problems.conversion import Conversion, padding_share, require_room_for_padding
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options, Parameter
from spbench.core.matrix import Coo, Csr, Shape
from spbench.core.ordering import lengths, pointers_of, run_starts, stable_order
from spbench.core.signature import Arrays, ArraySpec, Role, Signature, arguments_for
from spbench.core.types import Array
from spbench.ops.csr2bsr import SIGNATURE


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
        row_ptr = pointers_of(block_rows, self.padded_shape[0] // side, matrix.base, matrix.widths)
        blocks = np.repeat(np.arange(len(starts)), lengths(starts, matrix.nnz))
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


BLOCK_DIM = Parameter("block_dim", 2, "The side of a block.", "N", least=1, tried=(2, 1, 3, 4, 7))


def blocks_for_bsr(operand: Operand, options: Options) -> BlockOracle:
    """Refuses a matrix whose BSR would be too large to measure, and widens indices if it must."""
    blocks = BlockOracle(operand.csr(options), BLOCK_DIM.value_in(options))
    matrix, layout = blocks.matrix, f"BSR of side {blocks.side:,}"
    require_room_for_padding(
        operand.name, layout, max(blocks.slots, blocks.padded_shape[0]), matrix
    )
    widths = options.widths(blocks.padded_shape, blocks.slots)
    if widths == matrix.widths:
        return blocks
    return BlockOracle(matrix.reindexed(widths, matrix.base), blocks.side)


class BsrProblem(Conversion):
    def __init__(self, signature: Signature, blocks: BlockOracle, inputs: Arrays) -> None:
        numbers = {"block_dim": blocks.side, "blocks": blocks.count}
        super().__init__(arguments_for(signature, blocks.matrix, inputs, **numbers))
        self.blocks = blocks

    @property
    def padding(self) -> float:
        return padding_share(self.nnz, self.blocks.slots)

    @property
    def params(self) -> dict[str, Any]:
        return {"block_dim": self.blocks.side} | super().params


class Csr2bsrProblem(BsrProblem):
    compressed_line = "block row"

    def __init__(self, blocks: BlockOracle) -> None:
        super().__init__(SIGNATURE, blocks, blocks.matrix.arrays)

    @cached_property
    def expected(self) -> Arrays:
        return self.blocks.bsr

    def locate_entry(self, array: ArraySpec, k: int) -> str:
        side, base, bsr = self.blocks.side, self.arguments.base, self.expected
        block, slot = divmod(k, side**2) if array.role is Role.VALUE else (k, 0)
        block_row = int(bsr["row_ptr"].searchsorted(block + base, "right")) - 1
        row = block_row * side + slot // side + base
        col = (int(bsr["col_idx"][block]) - base) * side + slot % side + base
        return f"row {row}, column {col}"

    def as_matrix(self, output: Arrays) -> Coo:
        return self.blocks.cropped(self.blocks.spread(output))


OPERATION = Operation(
    signature=SIGNATURE,
    examples=("--mtx matrices/poisson.mtx --block-dim 4 --backend all",),
    make=lambda operand, options: Csr2bsrProblem(blocks_for_bsr(operand, options)),
    parameters=(BLOCK_DIM,),
)
