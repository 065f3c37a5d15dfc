"""The parameter block: one layout gives the offsets, the C struct and the packed bytes."""

import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple


class Span(NamedTuple):
    """An array as a kernel sees it, in host or device memory. Lengths count elements."""

    address: int
    size: int
    capacity: int


@dataclass(frozen=True)
class Member:
    """A scalar or pointer. Its alignment equals its size."""

    name: str
    c_type: str
    code: str
    bookkeeping: bool = False

    @property
    def size(self) -> int:
        return struct.calcsize("=" + self.code)


def int32(*names: str) -> list[Member]:
    return [Member(name, "int32_t", "i") for name in names]


def int64(*names: str) -> list[Member]:
    return [Member(name, "int64_t", "q") for name in names]


def pointer(name: str, c_type: str) -> list[Member]:
    return [Member(name, c_type, "Q")]


def arrays(element: str, *names: str) -> list[Member]:
    members = []
    for name in names:
        members += pointer(name, f"{element} *")
        members += [Member(f"{name}_{part}", "int64_t", "q", True) for part in ("size", "capacity")]
    return members


@dataclass(frozen=True)
class Layout:
    members: tuple[Member, ...]
    offsets: tuple[int, ...]
    packer: struct.Struct

    def declaration(self) -> str:
        """The block as the C type `spb_params`, with every offset asserted."""
        fields = "".join(f"    {each.c_type} {each.name};\n" for each in self.members)
        checks = "".join(
            f"SPB_ASSERT_OFFSET({each.name}, {offset});\n"
            for each, offset in zip(self.members, self.offsets, strict=True)
        )
        return f"typedef struct {{\n{fields}}} spb_params;\n{checks}"

    def pack(self, arguments: Mapping[str, int | Span]) -> bytes:
        """The block's bytes. Arguments that this kernel does not use are left out."""
        flat: dict[str, int] = {}
        for name, value in arguments.items():
            if isinstance(value, Span):
                flat[name], flat[f"{name}_size"], flat[f"{name}_capacity"] = value
            else:
                flat[name] = value
        return self.packer.pack(*(flat[each.name] for each in self.members))


def layout(members: Iterable[Member]) -> Layout:
    """Order members so that no padding falls between them."""
    return _layout(frozenset(members))


@cache
def _layout(members: frozenset[Member]) -> Layout:
    ordered = sorted(members, key=lambda each: (-each.size, each.bookkeeping, each.name))
    offsets, end = [], 0
    for each in ordered:
        offsets.append(end)
        end += each.size
    codes = "".join(each.code for each in ordered)
    return Layout(tuple(ordered), tuple(offsets), struct.Struct(f"={codes}{-end % 8}x"))
