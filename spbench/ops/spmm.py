"""spmm: Y = alpha A X + beta Y, where X and Y are blocks of vectors."""

from typing import Any

from numpy.typing import ArrayLike

from spbench.core.layer import trace
from spbench.core.types import Array
from spbench.ops.layouts import product_signature
from spbench.ops.product import multiply

SIGNATURE = product_signature("spmm", "csr")


def spmm(
    matrix: Any,
    x: ArrayLike,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    out: Array | None = None,
    backend: str = "c",
    threads: int | None = None,
) -> Array:
    """Return `alpha * matrix @ x + beta * out`, for a SciPy sparse matrix and a dense 2-D `x`.

    The result is stored by rows, and is written to `out` if that is given. CSR and CSC (and so
    `csr.T`) are read without conversion, and so is an `x` that is stored by rows. Any other is
    converted first. Integers are multiplied as float64.
    """
    trace("spmm", **locals())
    return multiply("spmm", matrix, x, alpha, beta, out, backend, threads)
