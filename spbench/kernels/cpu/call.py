"""Handles, and a kernel with its parameter block packed, ready to run any number of times."""

from functools import cache, partial
from typing import Any

from spbench.core.types import Array
from spbench.kernels.compiler.library import ISAS, check, current_isa, default_threads, ffi, library
from spbench.kernels.compiler.lookup import compile_left_out_kernels_on_use, look_up
from spbench.kernels.compiler.params import Span
from spbench.kernels.compiler.spec import Spec


@cache
def shared_handle(threads: int, isa: str) -> Any:
    """Kernels only read a handle, so all callers with the same settings share one."""
    compile_left_out_kernels_on_use()
    out = ffi.new("void **")
    check(library().spbench_create_handle(out))
    check(library().spbench_set_threads(out[0], threads))
    library().spb_set_up_for_python(out[0], ISAS.index(isa))
    return out[0]


def handle_for(threads: int | None) -> Any:
    """On the current instruction-set path. None stands for all usable cores."""
    return shared_handle(threads or default_threads(), current_isa())


class Call:
    def __init__(
        self, spec: Spec, threads: int, jit: str = "on", **arguments: int | Array | Span
    ) -> None:
        isa = current_isa()
        self.kernel = look_up(spec, isa, jit)
        self._block = ffi.new("char[]", self.kernel.pack(arguments))
        self.pointers = ffi.cast("void **", self._block)
        self.unchecked = partial(self.kernel.function, shared_handle(threads, isa), self._block)
        """Runs the kernel and returns its status, with no Python frame in between."""
        vars(self.unchecked)["arguments"] = arguments  # the block holds their addresses only

    def __call__(self) -> None:
        check(self.unchecked())

    def slot(self, name: str) -> int:
        """Where `pointers` holds the address of an array, for a caller that replaces it."""
        layout = self.kernel.layout
        return layout.offsets[[member.name for member in layout.members].index(name)] // 8
