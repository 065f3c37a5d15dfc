"""The product of a matrix and a vector, or a block of vectors, on the CPU."""

import struct
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from spbench.core.matrix import Widths
from spbench.core.signature import Arrays
from spbench.core.types import Array, type_of
from spbench.kernels.compiler.families import product_family
from spbench.kernels.compiler.library import current_isa, ffi, library
from spbench.kernels.compiler.lookup import Kernel, look_up
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu.call import shared_handle

_BLOCK = ffi.typeof("spb_product *")


@cache
def _kernel(op: str, layout: str, dtype: np.dtype[Any], ptr: int, index: int, isa: str) -> Kernel:
    spec = Spec(product_family(op, layout), source=type_of(dtype), widths=Widths(ptr, index))
    return look_up(spec, isa)


class Multiplier:
    """A matrix with its kernel. `arrays` has alpha and beta too, and all fit the kernel's types."""

    def __init__(
        self,
        op: str,
        layout: str,
        arrays: Arrays,
        numbers: Mapping[str, int],
        widths: Widths,
        threads: int,
    ) -> None:
        isa, buffer_of = current_isa(), ffi.from_buffer
        self.kernel = _kernel(op, layout, arrays["values"].dtype, widths.ptr, widths.index, isa)
        buffers = {name: buffer_of(array) for name, array in arrays.items()}
        block = ffi.new(_BLOCK, {**buffers, **numbers})
        self.run = partial(
            library().spb_multiply, self.kernel.function, shared_handle(threads, isa), block
        )
        """Takes the buffers of x and y and their number of columns, and returns a status."""
        vars(self.run)["buffers"] = buffers  # The block holds their addresses only.


_SIZES = struct.Struct("8q").pack
"""`product_sizes` in csrc/runtime/product.c."""


@cache
def unchecked_product(
    op: str, layout: str, index: np.dtype[Any], dtype: np.dtype[Any], isa: str, threads: int
) -> Callable[..., int]:
    """For CSR or CSC whose arrays have the right types and sizes. C checks all else, and the call
    returns a status. It raises ValueError for an array that is not contiguous."""
    kernel = _kernel(op, layout, dtype, index.itemsize, index.itemsize, isa).function
    run = partial(library().spb_multiply_unchecked, kernel, shared_handle(threads, isa))
    buffer_of, widths = ffi.from_buffer, (index.itemsize, dtype.itemsize, dtype.alignment)

    def call(
        pointers: Array, indices: Array, values: Array, factors: Array, x: Array, y: Array
    ) -> int:
        nrhs = x.shape[1] if x.ndim == 2 else 1
        status: int = run(
            buffer_of(pointers),
            buffer_of(indices),
            buffer_of(values),
            buffer_of(factors),
            buffer_of(x),
            buffer_of(y),
            _SIZES(len(y), len(x), pointers.size - 1, values.size, nrhs, *widths),
        )
        return status

    return call
