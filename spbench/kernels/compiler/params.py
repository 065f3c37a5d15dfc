"""The parameter block: one layout gives the offsets, the C struct and the packed bytes."""

import struct
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

from spbench.core.types import Array
from spbench.kernels.compiler.library import ffi

_ADDRESS = ffi.typeof("uintptr_t")


def address(array: Array) -> int:
    return int(ffi.cast(_ADDRESS, ffi.from_buffer(array)))


class Span(NamedTuple):
    """An array as a kernel sees it, in host or device memory. Lengths count elements."""

    address: int
    size: int
    capacity: int


ABSENT = Span(0, 0, 0)


@dataclass(frozen=True)
class Member:
    """A scalar or pointer. Its alignment equals its size."""

    name: str
    c_type: str
    code: str
    bookkeeping: bool = False
    is_array: bool = False

    @property
    def size(self) -> int:
        return struct.calcsize("=" + self.code)


def int32(*names: str) -> list[Member]:
    return [Member(name, "int32_t", "i") for name in names]


def int64(*names: str) -> list[Member]:
    return [Member(name, "int64_t", "q") for name in names]


def float64(*names: str) -> list[Member]:
    return [Member(name, "double", "d") for name in names]


def pointer(name: str, c_type: str) -> list[Member]:
    return [Member(name, c_type, "Q")]


def bare_arrays(element: str, *names: str) -> list[Member]:
    """Their lengths follow from other members."""
    return [Member(name, f"{element} *", "Q", is_array=True) for name in names]


def arrays(element: str, *names: str) -> list[Member]:
    members = []
    for name in names:
        members += bare_arrays(element, name)
        members += [Member(f"{name}_{part}", "int64_t", "q", True) for part in ("size", "capacity")]
    return members


@dataclass(frozen=True)
class Layout:
    members: tuple[Member, ...]
    offsets: tuple[int, ...]
    format: struct.Struct

    def declaration(self) -> str:
        """The block as the C type `spb_params`, with every offset asserted."""
        fields = "".join(f"    {member.c_type} {member.name};\n" for member in self.members)
        checks = "".join(
            f"SPB_ASSERT_OFFSET({member.name}, {offset});\n"
            for member, offset in zip(self.members, self.offsets, strict=True)
        )
        return f"typedef struct {{\n{fields}}} spb_params;\n{checks}"

    @cached_property
    def _arrays(self) -> list[tuple[str, str, str]]:
        """For each array, the names of its address, its size and its capacity."""
        names = [member.name for member in self.members]
        arrays = [name for name in names if f"{name}_capacity" in names]
        return [(name, f"{name}_size", f"{name}_capacity") for name in arrays]

    @cached_property
    def packer(self) -> Callable[..., bytes]:
        """A function that takes the members as keywords, and returns the block's bytes.

        An array is anything with an `address` and a `size`. A member that is left out is zero, and
        a keyword that is no member is ignored. The function is compiled from text, as a
        dataclass's methods are, because a loop over the members would take longer than a launch.
        """
        terms = {member.name: member.name for member in self.members}
        keywords = dict.fromkeys(terms, "0")
        for name, size, capacity in self._arrays:
            terms |= {name: f"{name}.address", size: f"{name}.size", capacity: f"{name}.size"}
            keywords[name] = "absent"
            del keywords[size], keywords[capacity]
        parameters = ", ".join(f"{name}={default}" for name, default in keywords.items())
        text = f"lambda {parameters}, **_: pack({', '.join(terms.values())})"
        function: Callable[..., bytes] = eval(text, {"pack": self.format.pack, "absent": ABSENT})
        return function

    def numbers_of(self, arguments: Mapping[str, int | Array]) -> dict[str, int]:
        """The value of each member. One that is left out is zero, and an argument that is no member
        is ignored. An array only gives its address, so the caller keeps it alive."""
        numbers: dict[str, Any] = dict(arguments)
        for member in self.members:
            if member.is_array and member.name in arguments:
                array = numbers[member.name]
                numbers[f"{member.name}_size"] = numbers[f"{member.name}_capacity"] = len(array)
                numbers[member.name] = address(array)
        return {member.name: numbers.get(member.name, 0) for member in self.members}

    def pack(self, arguments: Mapping[str, int | Array]) -> bytes:
        return self.format.pack(*self.numbers_of(arguments).values())


def layout(members: Iterable[Member]) -> Layout:
    """Order members so that no padding falls between them."""
    return _layout(frozenset(members))


@cache
def _layout(members: frozenset[Member]) -> Layout:
    ordered = sorted(members, key=lambda member: (-member.size, member.bookkeeping, member.name))
    offsets, end = [], 0
    for member in ordered:
        offsets.append(end)
        end += member.size
    codes = "".join(member.code for member in ordered)
    return Layout(tuple(ordered), tuple(offsets), struct.Struct(f"={codes}{-end % 8}x"))
