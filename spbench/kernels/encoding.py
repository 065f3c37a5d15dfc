"""A problem as a fixed-size value, and the 64-bit hash by which its kernel is looked up."""

import hashlib
import struct
from dataclasses import dataclass
from functools import cached_property

from spbench.core.algebra import OPERATOR_NAMES, Monoid, Operator
from spbench.core.matrix import Widths
from spbench.core.types import TYPES, ValueType

BUILT_IN = 0
"""The hash of a built-in operator or type, which enters through its code alone."""
NOT_COMPILABLE = 2**64 - 1
"""The hash of a problem that has no source text, and so takes the generic kernel."""

FAMILIES = ("csr2coo", "reduce_all", "reduce_rows", "reduce_cols", "build", "sort", "stream")
_ENCODING = struct.Struct("<8BQ")


def hash64(data: bytes) -> int:
    """A hash that is never one of the two reserved values."""
    digest = int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "little")
    return digest % (NOT_COMPILABLE - 1) + 1


def _type_code(of: ValueType | None) -> int:
    return 0 if of is None else 1 + list(TYPES).index(of.name)


@dataclass(frozen=True)
class Spec:
    """One specialisation of a kernel family. What the kernel does not depend on is None."""

    family: str
    algebra: Operator | Monoid | None = None
    source: ValueType | None = None
    target: ValueType | None = None
    widths: Widths | None = None
    generic: bool = False

    @property
    def op(self) -> Operator | None:
        return self.algebra.op if isinstance(self.algebra, Monoid) else self.algebra

    @cached_property
    def encoding(self) -> bytes:
        op, widths = self.op, self.widths or Widths(0, 0)
        return _ENCODING.pack(
            1 + FAMILIES.index(self.family),
            1 + OPERATOR_NAMES.index(op.name) if op else 0,
            _type_code(op.type if op else None),
            _type_code(self.source),
            _type_code(self.target),
            widths.ptr,
            widths.index,
            self.generic,
            BUILT_IN,
        )

    @cached_property
    def hash(self) -> int:
        return hash64(self.encoding)

    @cached_property
    def name(self) -> str:
        words = [self.family, "generic"] if self.generic else [self.family]
        if op := self.op:
            words += [op.name, op.type.name]
            if self.source and self.source != op.type:
                words += ["from", self.source.name]
            if self.target and self.target != op.type:
                words += ["to", self.target.name]
        if self.widths:
            words += [f"i{8 * self.widths.ptr}", f"i{8 * self.widths.index}"]
        return "_".join(words)
