"""From a specialisation to a callable CPU kernel: prebuilt, cached, compiled or generic."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from spbench.core.algebra import Monoid, operator_of
from spbench.core.errors import CompileError, UnavailableError
from spbench.core.notes import note, warn
from spbench.core.types import Array
from spbench.kernels.compiler.caller import Caller, caller
from spbench.kernels.compiler.cc import load_library
from spbench.kernels.compiler.diagnostics import first_error
from spbench.kernels.compiler.header import specialise
from spbench.kernels.compiler.library import (
    C_FLAGS,
    ISA_FLAGS,
    ISAS,
    USER_FLAGS,
    cache_for_good,
    ffi,
    installed,
    library,
)
from spbench.kernels.compiler.params import Layout, address
from spbench.kernels.compiler.plain import plain, plain_cast
from spbench.kernels.compiler.spec import NOT_COMPILABLE, Spec

_STAGE = np.dtype([(name, np.uint64) for name in ("op", "cast", "map", "offset")])
"""`spb_stage` in csrc/cpu/kernel.h."""


def generic_arguments(spec: Spec) -> dict[str, int | Array]:
    op, source = spec.op, spec.source
    assert op and source
    value_type, target = op.type, spec.target or op.type
    functions = [plain(stage) for stage in spec.stages]
    fields = dict(value_type.dtype.fields or {})
    offsets = [field[1] for field in fields.values()] if spec.fused else [0]
    stages = [
        (function.op, plain_cast(source, operator_of(stage).input), function.map, offset)
        for stage, function, offset in zip(spec.stages, functions, offsets, strict=True)
    ]
    arguments: dict[str, int | Array] = {
        "stages": np.array(stages, _STAGE),
        "cast_out": 0 if target == value_type else plain_cast(value_type, target),
        "source_bytes": source.size,
        "value_bytes": value_type.size,
        "target_bytes": target.size,
        "is_any": op.name == "any",
        "positions": spec.reads("i") or spec.reads("j"),
    }
    if isinstance(spec.algebra, Monoid):
        identity = np.zeros(value_type.size, np.uint8)
        for function, offset in zip(functions, offsets, strict=True):
            assert function.identity is not None
            identity[offset : offset + function.identity.nbytes] = function.identity.view(np.uint8)
        terminal = None if spec.fused else functions[0].terminal
        arguments["identity_bytes"] = identity  # so that it lives as long as its address does
        arguments["identity"] = address(identity)
        arguments["terminal"] = 0 if terminal is None else address(terminal)
    return arguments


JIT_MODES = ("on", "off", "load")


@dataclass(frozen=True, eq=False)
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

    def caller(self, *varying: str, **fixed: int | Array) -> Caller:
        return caller(self.function, self.layout, varying, {**self.bound, **fixed})


@cache_for_good
def _left_out_kernel(name: str, isa: str) -> tuple[Any, Any]:
    """A built-in kernel that the build left out, and its library."""
    source = f"#define {name} SPBENCH_API spb_entry\n" + installed(f"kernels/{name}.c").read_text()
    owner, _ = load_library(name, source, (*C_FLAGS, *ISA_FLAGS[isa]))
    return owner.spb_entry, owner


def _compile_left_out(c_name: Any, isa: int) -> Any:
    name = ffi.string(c_name).decode()
    try:
        return _left_out_kernel(name, ISAS[isa])[0]
    except (UnavailableError, CompileError) as error:
        warn(f"this build left out {name}, which cannot be compiled now: {error}")
        return ffi.NULL


@cache_for_good
def compile_left_out_kernels_on_use() -> Any:
    if not installed("kernels").exists():
        return None
    callback = ffi.callback("spb_compile", _compile_left_out)
    library().spb_compile_with(callback)
    return callback


def prebuilt(spec: Spec, isa: str) -> Any:
    compile_left_out_kernels_on_use()
    return library().spb_prebuilt(spec.hash, ISAS.index(isa))


def cpu_source(spec: Spec) -> str:
    return specialise(spec, "cpu", SPB_ENTRY="SPBENCH_API spb_entry")


def _generic(spec: Spec, obstacle: str | None = None) -> Kernel:
    generic = Spec(spec.family, generic=True)
    if not (function := prebuilt(generic, ISAS[0])):
        raise UnavailableError(f"this build has no kernel {spec.name}, and cannot compile it")
    bound = generic_arguments(spec)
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
