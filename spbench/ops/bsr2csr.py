"""bsr2csr: BSR to CSR."""

from typing import TYPE_CHECKING, Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.layer import trace
from spbench.core.matrix import checked_shape
from spbench.core.signature import COLS, ROWS, Arrays, Signature, indices, pointers, values
from spbench.ops import results
from spbench.ops.conversion import convert
from spbench.ops.csr2bsr import BLOCK_COLS, BLOCK_ROWS, BLOCKS, BSR, SIDE, SLOTS
from spbench.ops.inputs import index_array, pointer_array, require_format, value_array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


SIGNATURE = Signature(
    "bsr2csr",
    inputs=BSR,
    numbers=(BLOCKS, ROWS, COLS, SIDE),
    outputs=(
        pointers("row_ptr", f"{BLOCK_ROWS} * block_dim", SLOTS),
        indices("col_idx", SLOTS, f"{BLOCK_COLS} * block_dim"),
        values(SLOTS),
    ),
    has_padded_input=True,
    vectorised=False,
)


def bsr_inputs(matrix: Any) -> tuple[Arrays, dict[str, int]]:
    """A SciPy BSR matrix as flat arrays and numbers. Its indices are not checked yet."""
    require_format(matrix, "bsr")
    shape, blocks = checked_shape(matrix.shape), np.asarray(matrix.data)
    side = blocks.shape[-1] if blocks.ndim == 3 else 0
    if not side or blocks.shape[1] != side or shape[0] % side or shape[1] % side:
        raise InputError(
            f"the blocks must be square and tile the matrix, and are {blocks.shape[1:]}"
        )
    row_ptr = pointer_array(matrix.indptr)
    count = int(row_ptr[-1])
    inputs = {
        "row_ptr": row_ptr,
        "col_idx": index_array(matrix.indices, "indices")[:count],
        "values": value_array(blocks[:count].ravel()),
    }
    numbers = {"rows": shape[0], "cols": shape[1], "blocks": count, "block_dim": side}
    numbers["nnz"] = count * side * side
    return inputs, numbers


def bsr2csr(matrix: Any, *, backend: str = "c", threads: int | None = None) -> "csr_array":
    """Convert a SciPy BSR matrix with square blocks to CSR. The zeros of its blocks stay."""
    trace("bsr2csr", **locals())
    inputs, numbers = bsr_inputs(matrix)
    shape = numbers["rows"], numbers["cols"]
    outputs = convert(SIGNATURE, inputs, numbers, backend, threads)
    return results.compressed("csr", shape, *outputs.values())
