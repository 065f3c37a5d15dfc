"""How Python calls a kernel on the CPU: through a function that is made once for its types.

The function is compiled from text, as a dataclass's methods are, because a loop over the members of
the parameter block would take longer than a small kernel.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any

from spbench.core.types import Array
from spbench.kernels.compiler.library import ffi, library
from spbench.kernels.compiler.params import Layout

Caller = Callable[..., int]
"""Takes a handle and the arguments that vary. It returns the kernel's status, and raises ValueError
for an array that is not contiguous."""

_HEADER_BYTES, _NOWHERE = 16, 255
"""As in csrc/runtime/call.c."""
_ARRAY_COUNTS = (2, 4, 8)


@lru_cache(256)
def _compiled(text: str) -> CodeType:
    return compile(text, "<caller>", "eval")


def caller(
    function: Any, layout: Layout, varying: Sequence[str], fixed: Mapping[str, int | Array]
) -> Caller:
    """A name that the layout lacks is ignored. The result keeps the fixed arrays alive."""
    words = {m.name: offset // 8 for m, offset in zip(layout.members, layout.offsets, strict=True)}
    arrays = [
        member.name for member in layout.members if member.is_array and member.name in varying
    ]
    header = bytes([layout.format.size // 8, *(words[name] for name in arrays)])
    header = header.ljust(_HEADER_BYTES, bytes([_NOWHERE]))

    terms = {name: name for name in varying if name not in arrays}
    terms |= {f"{name}_{part}": f"len({name})" for name in arrays for part in ("size", "capacity")}
    numbers = layout.numbers_of(fixed)
    pack = struct.Struct(f"={_HEADER_BYTES}s{layout.format.format[1:]}").pack
    if terms.keys() & numbers.keys():
        packed = f"pack(header, {', '.join(terms.get(name, f'fixed_{name}') for name in numbers)})"
    else:
        packed, header = "header", pack(header, *numbers.values())

    count = next(count for count in _ARRAY_COUNTS if count >= len(arrays))
    buffers = [*(f"buffer({name})" for name in arrays), *["null"] * (count - len(arrays))]
    text = (
        f"lambda handle, {', '.join(varying)}: call(kernel, handle, {packed}, {', '.join(buffers)})"
    )
    names = {f"fixed_{name}": number for name, number in numbers.items()} | {
        "call": getattr(library(), f"spb_call_{count}"),
        "kernel": function,
        "pack": pack,
        "header": header,
        "buffer": ffi.from_buffer,
        "null": ffi.NULL,
        "alive": fixed,
    }
    made: Caller = eval(_compiled(text), names)
    return made
