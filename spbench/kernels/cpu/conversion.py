"""The conversions on the CPU: the bare kernel for a benchmark, or the C function that checks."""

from functools import cache
from typing import Any

import numpy as np

from spbench.core.matrix import Csr
from spbench.core.signature import Arguments, Arrays
from spbench.core.types import Array
from spbench.kernels.compiler.families import conversion_family
from spbench.kernels.compiler.library import check, ffi, library
from spbench.kernels.compiler.params import address
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu.call import Call

LINE_BYTES = 64
_NOTHING = np.empty(0, np.uint8)


def aligned_empty(size: int, dtype: np.dtype[Any]) -> Array:
    """An array that starts on a cache line, which spares the sort a copy."""
    memory = np.empty(size + LINE_BYTES // dtype.itemsize, dtype).view(np.uint8)
    start = -address(memory) % LINE_BYTES
    return memory[start : start + size * dtype.itemsize].view(dtype)


def conversion_call(arguments: Arguments, outputs: Arrays, threads: int) -> Call:
    """The kernel itself, which trusts its arguments."""
    signature = arguments.signature
    block: dict[str, Any] = {"base": arguments.base, "value_bytes": arguments.value_bytes}
    block |= {"size_query": 0, **arguments.numbers}
    block |= {array.name: arguments.inputs.get(array.name, _NOTHING) for array in signature.inputs}
    block |= {f"out_{array.name}": outputs.get(array.name, _NOTHING) for array in signature.outputs}
    return Call(Spec(conversion_family(signature), widths=arguments.widths), threads, **block)


@cache
def c_function(name: str, ptr_bytes: int, index_bytes: int) -> Any:
    """A function of spbench.h."""
    return getattr(library(), f"spbench_{name}_i{8 * ptr_bytes}_i{8 * index_bytes}")


def expand_rows(matrix: Csr, handle: Any) -> Array:
    """The row of each entry, found with the handle's threads."""
    rows = np.empty(matrix.nnz, matrix.col_idx.dtype)
    csr2coo = c_function("csr2coo", matrix.row_ptr.itemsize, rows.itemsize)
    row_ptr, row_idx = ffi.from_buffer(matrix.row_ptr), ffi.from_buffer(rows)
    check(csr2coo(handle, row_ptr, matrix.nnz, matrix.shape[0], row_idx, matrix.base))
    return rows
