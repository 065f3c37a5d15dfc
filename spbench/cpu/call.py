"""A kernel with its parameter block packed, ready to run any number of times."""

from functools import partial

from spbench.compiler.encoding import Spec
from spbench.compiler.library import check, current_isa, ffi, handle
from spbench.compiler.lookup import look_up
from spbench.compiler.params import Span
from spbench.core.types import Array


class Call:
    def __init__(
        self, spec: Spec, threads: int, jit: str = "on", **arguments: int | Array | Span
    ) -> None:
        isa = current_isa()
        self.kernel = look_up(spec, isa, jit)
        self._block = ffi.new("char[]", self.kernel.pack(arguments))
        self.pointers = ffi.cast("void **", self._block)
        self.unchecked = partial(self.kernel.function, handle(threads, isa), self._block)
        """Runs the kernel and returns its status, with no Python frame in between."""
        vars(self.unchecked)["arguments"] = arguments  # the block holds their addresses only

    def __call__(self) -> None:
        check(self.unchecked())

    def slot(self, name: str) -> int:
        """Where `pointers` holds the address of an array, for a caller that replaces it."""
        layout = self.kernel.layout
        return layout.offsets[[member.name for member in layout.members].index(name)] // 8
