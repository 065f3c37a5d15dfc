"""The product of a matrix and a vector, or a block of vectors, on the CPU."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from spbench.core.matrix import Widths
from spbench.core.signature import Arrays
from spbench.core.types import type_of
from spbench.kernels.compiler.families import product_family
from spbench.kernels.compiler.library import current_isa, ffi, library
from spbench.kernels.compiler.lookup import Kernel, look_up
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu.call import handle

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
            library().spb_multiply, self.kernel.function, handle(threads, isa), block
        )
        """Takes the buffers of x and y and their number of columns, and returns a status."""
        vars(self.run)["buffers"] = buffers  # The block holds their addresses only.
