"""csr2bsr: CSR to BSR, and the layout of BSR."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from spbench.api import scipy_results
from spbench.api.calls import checked_size, checked_threads
from spbench.api.conversion import convert
from spbench.core.arguments import Arrays, arguments_for
from spbench.core.errors import UnsortedError
from spbench.core.layer import trace
from spbench.core.matrix import Coo, Csr
from spbench.core.signature import (
    COLS,
    CSR,
    NNZ,
    ROWS,
    ArraySpec,
    Number,
    Role,
    Rule,
    Signature,
    indices,
    pointers,
    values,
)
from spbench.matrices.scipy_arrays import as_csr, checked_shape
from spbench.problems.conversion import Conversion, padding_share, require_room_for_padding
from spbench.problems.operand import Operand
from spbench.problems.operation import Operation
from spbench.problems.options import Options, Parameter
from spbench.verify.blocks import BlockOracle

if TYPE_CHECKING:
    from scipy.sparse import bsr_array

BLOCK_DIM = Parameter("block_dim", 2, "The side of a block.", "N", least=1, tried=(2, 1, 3, 4, 7))
LARGEST_SIDE = 65536  # One such block already takes gigabytes.
_SMALL_SIDE, _SPARE_BYTES = 4, 1 << 30
"""Within these, there is room for a block for each entry, which spares the pass that counts the
blocks. What stays unused is never touched, and so takes no memory."""
BLOCKS = Number("blocks", Role.POINTER)
SIDE = Number("block_dim", least=1, most=LARGEST_SIDE, is_flag=True)
BLOCK_ROWS = "((rows + block_dim - 1) // block_dim)"
BLOCK_COLS = "((cols + block_dim - 1) // block_dim)"
SLOTS = "blocks * block_dim * block_dim"
BSR = (
    pointers("row_ptr", BLOCK_ROWS, "blocks"),
    indices("col_idx", "blocks", BLOCK_COLS),
    values(SLOTS),
)
"""A block's values are stored by rows. The last blocks may reach past the matrix."""
SIGNATURE = Signature(
    "csr2bsr",
    inputs=(CSR[0], indices("col_idx", "nnz", "cols", Rule.SORTED_ROWS), values("nnz")),
    numbers=(NNZ, ROWS, COLS, SIDE, BLOCKS),
    outputs=BSR,
    size=BLOCKS,
    vectorised=False,
)


def csr2bsr(
    matrix: Any, block_dim: int, *, backend: str = "c", threads: int | None = None
) -> "bsr_array":
    """Convert a SciPy CSR matrix to BSR, whose square blocks are filled up with zeros.

    Duplicates are summed. A side of the matrix that is no multiple of `block_dim` is rounded up.
    """
    trace("csr2bsr", **locals())
    side = checked_size(block_dim, "block_dim", 1, LARGEST_SIDE)
    threads = checked_threads(threads)
    try:
        return _to_bsr(as_csr(matrix, threads, canonical=False), side, backend, threads)
    except UnsortedError:
        return _to_bsr(as_csr(matrix, threads, canonical=True), side, backend, threads)


def _to_bsr(csr: Csr, side: int, backend: str, threads: int | None) -> "bsr_array":
    numbers = {"rows": csr.shape[0], "cols": csr.shape[1], "nnz": csr.nnz, "block_dim": side}
    if backend == "c" and side <= _SMALL_SIDE and csr.values.nbytes * side**2 <= _SPARE_BYTES:
        numbers["blocks"] = csr.nnz
    row_ptr, col_idx, slots = convert(SIGNATURE, csr.arrays, numbers, backend, threads).values()
    shape = checked_shape([-(-size // side) * side for size in csr.shape])
    count = row_ptr.item(-1)
    blocks = slots.reshape(-1, side, side)[:count]
    return scipy_results.compressed("bsr", shape, row_ptr, col_idx[:count], blocks)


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
    SIGNATURE,
    "Turn CSR into BSR, whose square blocks are filled up with zeros.",
    ("--mtx matrices/poisson.mtx --block-dim 4 --backend all",),
    csr2bsr,
    lambda operand, options: Csr2bsrProblem(blocks_for_bsr(operand, options)),
    (BLOCK_DIM,),
    c_note="The columns of each row must ascend, with no duplicates.",
)
