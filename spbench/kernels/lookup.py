"""From a specialisation to a callable CPU kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from spbench.core.algebra import Monoid
from spbench.core.types import Array, ValueType
from spbench.kernels.encoding import Spec
from spbench.kernels.families import cpu_layout
from spbench.kernels.isa import ISAS
from spbench.kernels.library import ffi, library
from spbench.kernels.params import Layout, Span

Arguments = Mapping[str, int | Array | Span]


def address(array: Array) -> int:
    return int(ffi.cast("uintptr_t", ffi.from_buffer(array)))


@dataclass(frozen=True)
class Kernel:
    name: str
    origin: str
    function: Any
    layout: Layout
    bound: Mapping[str, int | Array] = field(default_factory=dict)
    """Arguments that belong to the specialisation, such as the generic tier's functions."""

    def pack(self, arguments: Arguments) -> bytes:
        """The parameter block. It holds addresses only: the caller keeps the arrays alive."""
        return self.layout.pack(
            {
                name: Span(address(value), len(value), len(value))
                if isinstance(value, np.ndarray)
                else value
                for name, value in {**self.bound, **arguments}.items()
            }
        )


def _prebuilt(spec: Spec, isa: str) -> Any:
    return library().spb_prebuilt(spec.hash, ISAS.index(isa))


def _plain_cast(source: ValueType, target: ValueType) -> int:
    return int(library().spb_plain(f"{source.name}_to_{target.name}".encode()))


def generic_kernel(spec: Spec) -> Kernel:
    """The family's template over function pointers."""
    op, source = spec.op, spec.source
    assert op and source
    target = spec.target or op.type
    bound: dict[str, int | Array] = {
        "op": library().spb_plain(f"{op.name}_{op.type.name}".encode()),
        "cast_in": _plain_cast(source, op.type),
        "cast_out": _plain_cast(op.type, target),
        "source_bytes": source.size,
        "value_bytes": op.type.size,
        "target_bytes": target.size,
        "is_any": op.name == "any",
    }
    if isinstance(monoid := spec.algebra, Monoid):
        bound["identity"] = np.array([monoid.identity], op.type.dtype)
        bound["terminal"] = (
            0 if monoid.terminal is None else np.array([monoid.terminal], op.type.dtype)
        )
    generic = Spec(spec.family, generic=True)
    return Kernel(spec.name, "generic", _prebuilt(generic, ISAS[0]), cpu_layout(generic), bound)


@cache
def look_up(spec: Spec, isa: str) -> Kernel:
    if function := _prebuilt(spec, isa):
        return Kernel(spec.name, "prebuilt", function, cpu_layout(spec))
    return generic_kernel(spec)
