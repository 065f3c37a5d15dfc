"""spmv: y = alpha A x + beta y, with A in one of several layouts."""

from typing import Any, cast

from numpy.typing import ArrayLike

from spbench.core.layer import trace
from spbench.core.types import Array, has_device_values
from spbench.ops.layouts import product_signature
from spbench.ops.other_backends import on_gpu
from spbench.ops.product import checked_factors, multiply

SIGNATURE = product_signature("spmv", "csr")


def spmv(
    matrix: Any,
    x: ArrayLike,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    out: Array | None = None,
    backend: str = "c",
    threads: int | None = None,
) -> Array:
    """Return `alpha * matrix @ x + beta * out`, which is written to `out` if that is given.

    The matrix is a SciPy sparse matrix, or what `csr2ell` or `csr2sell` returns. CSR, CSC (and so
    `csr.T`), BSR with square blocks and COO in row order need no conversion. Any other is first
    converted to CSR. Integers are multiplied as float64. For many products, see `operator`.
    """
    trace("spmv", **locals())
    if has_device_values(matrix):
        alpha, beta = checked_factors(alpha, beta, out)
        return cast(Array, on_gpu("product").spmv(matrix, x, alpha, beta, out, backend, threads))
    return multiply("spmv", matrix, x, alpha, beta, out, backend, threads)
