"""The product of a matrix and a vector, or a block of vectors, on the CPU."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from spbench.core.matrix import Widths
from spbench.core.signature import Arrays
from spbench.core.types import type_of
from spbench.kernels.compiler.caller import Caller
from spbench.kernels.compiler.families import product_family
from spbench.kernels.compiler.library import current_isa
from spbench.kernels.compiler.lookup import Kernel, look_up
from spbench.kernels.compiler.spec import Spec

_COMPRESSED = {"csr": ("row_ptr", "col_idx"), "csc": ("col_ptr", "row_idx")}


@cache
def product_kernel(op: str, layout: str, dtype: np.dtype[Any], widths: Widths, isa: str) -> Kernel:
    return look_up(Spec(product_family(op, layout), source=type_of(dtype), widths=widths), isa)


def multiplier(
    op: str, layout: str, arrays: Arrays, numbers: Mapping[str, int], widths: Widths
) -> tuple[Kernel, Caller]:
    """A function of a handle, x and y. `arrays` has the matrix, alpha and beta, in the kernel's
    types. For spmm, the number of columns of x and y follows them."""
    kernel = product_kernel(op, layout, arrays["values"].dtype, widths, current_isa())
    varying = ("x", "out_y", "nrhs") if op == "spmm" else ("x", "out_y")
    fixed: dict[str, Any] = {"nrhs": 1, **arrays, **numbers}
    return kernel, kernel.caller(*varying, **{name: fixed[name] for name in fixed.keys() - varying})


@cache
def compressed_multiplier(
    op: str, layout: str, index: np.dtype[Any], dtype: np.dtype[Any], isa: str
) -> Caller:
    """For any matrix of CSR or CSC with these types. Its pointers must have been checked."""
    kernel = product_kernel(op, layout, dtype, Widths(index.itemsize, index.itemsize), isa)
    arrays = *_COMPRESSED[layout], "values", "alpha", "beta", "x", "out_y"
    return kernel.caller(*arrays, "rows", "cols", "nnz", "nrhs")
