"""csr2bsr: CSR to BSR, and the layout of BSR."""

from typing import TYPE_CHECKING, Any

from spbench.core.errors import UnsortedError
from spbench.core.layer import trace
from spbench.core.matrix import Csr, checked_shape
from spbench.core.signature import (
    COLS,
    CSR,
    NNZ,
    ROWS,
    Number,
    Role,
    Rule,
    Signature,
    indices,
    pointers,
    values,
)
from spbench.ops import results
from spbench.ops.calls import checked_size
from spbench.ops.conversion import convert
from spbench.ops.inputs import as_csr

if TYPE_CHECKING:
    from scipy.sparse import bsr_array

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
    note="The columns of each row must ascend, with no duplicates.",
)


def csr2bsr(
    matrix: Any, block_dim: int, *, backend: str = "c", threads: int | None = None
) -> "bsr_array":
    """Convert a SciPy CSR matrix to BSR, whose square blocks are filled up with zeros.

    Duplicates are summed. A side of the matrix that is no multiple of `block_dim` is rounded up.
    """
    trace("csr2bsr", **locals())
    side = checked_size(block_dim, "block_dim", 1, LARGEST_SIDE)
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
    return results.compressed("bsr", shape, row_ptr, col_idx[:count], blocks)
