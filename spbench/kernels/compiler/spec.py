"""A problem as a fixed-size value, and the 64-bit hash by which its kernel is looked up."""

import hashlib
import struct
import zlib
from dataclasses import dataclass
from functools import cached_property

from spbench.core.algebra import (
    OPERATOR_NAMES,
    Algebra,
    Monoid,
    Operator,
    operator_of,
    reads,
    stages_of,
)
from spbench.core.code import Symbol
from spbench.core.matrix import Widths
from spbench.core.types import TYPES, ValueType
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import Layout, layout

BUILT_IN = 0
"""The hash of a built-in operator or type, which enters through its code alone."""
NOT_COMPILABLE = 2**64 - 1
"""The hash of a problem that has no source text, and so takes the generic kernel."""

_ENCODING = struct.Struct("<I9B3xQ")
_NO_CODE = 255  # of an operator or type that enters through the hash of its text


def hash64(data: bytes) -> int:
    """A hash that is never one of the two reserved values."""
    digest = int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "little")
    return digest % (NOT_COMPILABLE - 1) + 1


def _type_code(value_type: ValueType | None) -> int:
    if value_type is None:
        return 0
    return _NO_CODE if value_type.fields else 1 + list(TYPES).index(value_type.name)


def _operator_code(op: Operator | None) -> int:
    if op is None:
        return 0
    return 1 + OPERATOR_NAMES.index(op.name) if op.name in OPERATOR_NAMES else _NO_CODE


@dataclass(frozen=True)
class Spec:
    """One specialisation of a kernel family. What the kernel does not depend on is None."""

    family: Family
    algebra: Algebra | None = None
    source: ValueType | None = None
    target: ValueType | None = None
    widths: Widths | None = None
    generic: bool = False
    key_bytes: int = 0
    """The size of a row and a column packed together, for a sort that packs them."""
    item_bytes: int = 0
    """The size of a value, for a sort that only moves it."""

    def __hash__(self) -> int:
        """Specs are the keys of caches, and hashing all fields would slow a small call."""
        return hash((self.family, self.algebra, self.source))

    @property
    def op(self) -> Operator | None:
        return operator_of(self.algebra) if self.algebra else None

    @property
    def stages(self) -> tuple[Algebra, ...]:
        if isinstance(self.algebra, Monoid):
            return stages_of(self.algebra)
        return (self.algebra,) if self.algebra else ()

    @property
    def fused(self) -> bool:
        return isinstance(self.algebra, Monoid) and bool(self.algebra.parts)

    @property
    def user_defined(self) -> bool:
        return any(operator_of(stage).user_defined for stage in self.stages)

    def reads(self, position: str) -> bool:
        """Whether the kernel must be able to give a map the row `i`, or the column `j`."""
        return reads(self.algebra, position) if self.algebra else self.generic

    @cached_property
    def layout(self) -> Layout:
        """The layout of the kernel's parameter block."""
        members = list(self.family.members)
        if self.reads("i"):
            members += self.family.row_members
        if self.reads("j"):
            members += self.family.col_members
        if self.generic:
            members += self.family.generic_members
        return layout(members)

    @cached_property
    def text_hash(self) -> int:
        if any(isinstance(operator_of(stage).text, Symbol) for stage in self.stages):
            return NOT_COMPILABLE
        return hash64(repr(self.algebra).encode()) if self.user_defined or self.fused else BUILT_IN

    @cached_property
    def encoding(self) -> bytes:
        op, widths = self.op, self.widths or Widths(0, 0)
        return _ENCODING.pack(
            zlib.crc32(self.family.name.encode()),
            _operator_code(op),
            _type_code(op.type if op else None),
            _type_code(self.source),
            _type_code(self.target),
            widths.ptr,
            widths.index,
            self.generic,
            self.key_bytes,
            self.item_bytes,
            self.text_hash,
        )

    @cached_property
    def hash(self) -> int:
        return NOT_COMPILABLE if self.text_hash == NOT_COMPILABLE else hash64(self.encoding)

    @cached_property
    def name(self) -> str:
        words, suffix = [self.family.name], []
        if self.generic:
            words.append("generic")
        if op := self.op:
            name, type_name = (word.replace(",", "+") for word in (op.name, op.type.name))
            if self.user_defined:
                words, suffix = [*words, type_name], [name]
            else:
                words += [name, type_name]
            if self.source and self.source != operator_of(self.stages[0]).input:
                words += ["from", self.source.name]
            if self.target and self.target != op.type:
                words += ["to", self.target.name]
        elif self.source:
            words.append(self.source.name)
        if self.widths:
            words += [f"i{8 * self.widths.ptr}", f"i{8 * self.widths.index}"]
        if self.key_bytes:
            words.append(f"key{8 * self.key_bytes}")
        if self.item_bytes:
            words.append(f"item{8 * self.item_bytes}")
        return "_".join(words + suffix)
