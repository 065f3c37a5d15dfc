"""Handles, and a kernel with its parameter block packed, ready to run any number of times."""

from functools import cache, partial
from typing import Any

from spbench.core.types import Array
from spbench.kernels.compiler.library import ISAS, check, current_isa, default_threads, ffi, library
from spbench.kernels.compiler.lookup import compile_left_out_kernels_on_use, look_up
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
    """A kernel with all its arguments, for a benchmark's loop."""

    def __init__(self, spec: Spec, threads: int, jit: str = "on", **arguments: int | Array) -> None:
        self.kernel = look_up(spec, current_isa(), jit)
        block = ffi.new("char[]", self.kernel.layout.pack({**self.kernel.bound, **arguments}))
        self.status = partial(self.kernel.function, handle_for(threads), block)
        """Runs the kernel and returns its status, with no Python frame in between."""
        vars(self.status)["arguments"] = arguments  # The block holds their addresses only.

    def __call__(self) -> None:
        check(self.status())
