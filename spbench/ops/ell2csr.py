"""ell2csr: ELL to CSR."""

from typing import TYPE_CHECKING, Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.layer import trace
from spbench.core.matrix import checked_shape
from spbench.core.signature import COLS, CSR, NNZ, ROWS, Arrays, Signature
from spbench.core.types import require_on_host
from spbench.ops import results
from spbench.ops.conversion import convert
from spbench.ops.csr2ell import ELL, ELL_WIDTH, Ell
from spbench.ops.inputs import index_array, value_array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


SIGNATURE = Signature(
    "ell2csr",
    inputs=ELL,
    numbers=(NNZ, ROWS, COLS, ELL_WIDTH),
    outputs=CSR,
    size=NNZ,
    has_padded_input=True,
    note="Padding has the column -1, and follows the entries of its row.",
)


def ell_inputs(ell: Any) -> tuple[Arrays, dict[str, int]]:
    """A caller's ELL as flat arrays and numbers. Its columns are not checked yet."""
    if not isinstance(ell, tuple) or len(ell) != 3:
        raise InputError(
            f"expected the tuple (col_idx, values, shape), and got {type(ell).__name__}"
        )
    require_on_host("col_idx", ell[0])
    require_on_host("values", ell[1])
    col_idx, slots, shape = np.asarray(ell[0]), np.asarray(ell[1]), checked_shape(ell[2])
    if col_idx.ndim != 2 or col_idx.shape != slots.shape or len(col_idx) != shape[0]:
        raise InputError(
            f"col_idx and values must have one shape with {shape[0]} rows, "
            f"and have {col_idx.shape} and {slots.shape}"
        )
    inputs = {
        "col_idx": index_array(col_idx.ravel("F"), "col_idx"),
        "values": value_array(slots.ravel("F")),
    }
    numbers = {"rows": shape[0], "cols": shape[1], "ell_width": col_idx.shape[1]}
    return inputs, numbers


def ell2csr(ell: Ell, *, backend: str = "c", threads: int | None = None) -> "csr_array":
    """Convert ELL to a SciPy CSR array, dropping the padding.

    `ell` is `(col_idx, values, shape)`, as `csr2ell` returns it.
    """
    trace("ell2csr", **locals())
    inputs, numbers = ell_inputs(ell)
    shape = numbers["rows"], numbers["cols"]
    outputs = convert(SIGNATURE, inputs, numbers, backend, threads)
    return results.compressed("csr", shape, *outputs.values())
