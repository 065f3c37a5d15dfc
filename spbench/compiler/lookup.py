"""From a specialisation to a callable CPU kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from spbench.compiler.cc import load_library
from spbench.compiler.diagnostics import first_error
from spbench.compiler.encoding import NOT_COMPILABLE, Spec
from spbench.compiler.generic import generic_arguments
from spbench.compiler.header import specialise
from spbench.compiler.isa import C_FLAGS, ISA_FLAGS, ISAS, USER_FLAGS
from spbench.compiler.library import library
from spbench.compiler.params import Layout, Span
from spbench.core.errors import CompileError, UnavailableError
from spbench.core.notes import note
from spbench.core.types import Array

JIT_MODES = ("on", "off", "load")


@dataclass(frozen=True)
class Kernel:
    name: str
    origin: str
    function: Any
    layout: Layout
    bound: Mapping[str, int | Array] = field(default_factory=dict)
    """Arguments that belong to the specialisation, such as the generic tier's functions."""
    owner: Any = None
    """The library that holds the function, which stays loaded as long as this does."""
    obstacle: str | None = None
    """Why the generic kernel stands in for a compiled one that was wanted."""

    def pack(self, arguments: Mapping[str, int | Array | Span]) -> bytes:
        return self.layout.pack({**self.bound, **arguments} if self.bound else arguments)


def prebuilt(spec: Spec, isa: str) -> Any:
    return library().spb_prebuilt(spec.hash, ISAS.index(isa))


def cpu_source(spec: Spec) -> str:
    return specialise(spec, "cpu", SPB_ENTRY="SPBENCH_API spb_entry")


def _generic(spec: Spec, obstacle: str | None = None) -> Kernel:
    generic = Spec(spec.family, generic=True)
    function, bound = prebuilt(generic, ISAS[0]), generic_arguments(spec)
    return Kernel(spec.name, "generic", function, generic.layout, bound, obstacle=obstacle)


@cache
def _look_up(spec: Spec, isa: str, jit: str) -> Kernel:
    if spec.hash == NOT_COMPILABLE:
        return _generic(spec)
    if function := prebuilt(spec, isa):
        return Kernel(spec.name, "prebuilt", function, spec.layout)
    if jit == "off":
        return _generic(spec)
    flags = (*C_FLAGS, *ISA_FLAGS[isa], *(USER_FLAGS if spec.user_defined else ()))
    try:
        owner, origin = load_library(spec.name, cpu_source(spec), flags, jit == "on")
    except UnavailableError as reason:
        return _generic(spec, str(reason))
    except CompileError as error:
        # If a user's text is at fault, compiling it for the generic tier names its line.
        return _generic(spec, f"the C compiler failed ({first_error(error)})")
    return Kernel(spec.name, origin, owner.spb_entry, spec.layout, owner=owner)


def look_up(spec: Spec, isa: str, jit: str = "on", quiet: bool = False) -> Kernel:
    """In this process, then among the prebuilt kernels, then on disk; then by compiling."""
    kernel = _look_up(spec, isa, jit)
    if kernel.obstacle and not quiet:
        note(f"using the generic kernel, which is the slower path: {kernel.obstacle}")
    return kernel
