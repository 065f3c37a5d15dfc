"""Sums that report an overflow, and need no second pass over the matrix unless one is near."""

import cmath
from typing import Any

import numpy as np

from spbench.core.algebra import Monoid, builtin_monoid, stages_of, sum_type, watched_sum
from spbench.core.casts import cast, differs_by_a_wrap
from spbench.core.matrix import Entries, Vector
from spbench.core.types import TYPES, Array, ValueType
from spbench.kernels.cpu.reduce import Reducer
from spbench.ops.calls import report_overflow, require_in_type

_NEVER_FILLS_64_BITS = 2**31
"""So many values of 32 bits or fewer."""


class Sum:
    def __init__(self, monoid: Monoid, stored: ValueType) -> None:
        self._op, self._type = monoid.op, monoid.type
        self._narrows = not np.can_cast(stored.dtype, monoid.type.dtype)

    def _sums(self, entries: Entries, axis: str, handle: Any, dense: bool) -> tuple[Vector, bool]:
        """Returns the sums, and whether any of them overflowed."""
        raise NotImplementedError

    def _quick_total(self, values: Array, handle: Any) -> Any:
        """Returns None if the total may have overflowed."""
        raise NotImplementedError

    def run(self, entries: Entries, axis: str, handle: Any, dense: bool = False) -> Vector:
        if self._narrows:
            require_in_type(entries.values, self._op, "monoid")
        sums, overflowed = self._sums(entries, axis, handle, dense)
        if overflowed:
            report_overflow(f"a sum does not fit {self._type.name}", self._op, "monoid")
        return sums

    def total(self, values: Array, handle: Any) -> Any:
        if not self._narrows and (total := self._quick_total(values, handle)) is not None:
            return total
        return self.run(Entries((0, 0), values, values, values, None), "all", handle).values[0]


class _FloatSum(Sum):
    """It has overflowed where finite values give a sum that is not."""

    def __init__(self, monoid: Monoid, stored: ValueType) -> None:
        super().__init__(monoid, stored)
        self._plus = Reducer(monoid, stored)
        self._all = Reducer(builtin_monoid("land", TYPES["bool"]), TYPES["bool"])

    def _sums(self, entries: Entries, axis: str, handle: Any, dense: bool) -> tuple[Vector, bool]:
        sums = self._plus.run(entries, axis, handle, dense)
        is_finite = np.isfinite(sums.values)
        if np.count_nonzero(is_finite) == len(is_finite):  # `all` is slower on few sums.
            return sums, False
        finite_values = entries._replace(values=np.isfinite(entries.values))
        had_only_finite = self._all.run(finite_values, axis, handle, dense).values
        return sums, bool((had_only_finite & ~is_finite).any())

    def _quick_total(self, values: Array, handle: Any) -> Any:
        total = self._plus.total(values, handle)[0]
        return total if cmath.isfinite(total) else None


class _IntegerSum(Sum):
    """It sums in 64 bits, and then narrows the result."""

    def __init__(self, monoid: Monoid, stored: ValueType) -> None:
        super().__init__(monoid, stored)
        self._least, self._largest = monoid.type.limits
        self._source = monoid.type if self._narrows else stored
        wide = sum_type(self._source)
        self._in_64_bits = Reducer(builtin_monoid("plus", wide), self._source)
        self._watched = Reducer(watched_sum(wide), self._source)
        self._in_floats = Reducer(builtin_monoid("plus", TYPES["fp64"]), self._source)

    def _sums(self, entries: Entries, axis: str, handle: Any, dense: bool) -> tuple[Vector, bool]:
        entries = entries._replace(values=cast(entries.values, self._source))
        if self._source.size < 8 and len(entries.values) < _NEVER_FILLS_64_BITS:
            wide, wrapped = self._in_64_bits.run(entries, axis, handle, dense), False
        else:
            wide, wrapped = self._watched_sums(entries, axis, handle, dense)
        if self._type.size == 8:
            return Vector(wide.values.view(self._type.dtype), wide.present), wrapped
        narrow = wide.values.astype(self._type.dtype)
        return Vector(narrow, wide.present), wrapped or bool((narrow != wide.values).any())

    def _watched_sums(
        self, entries: Entries, axis: str, handle: Any, dense: bool
    ) -> tuple[Vector, bool]:
        """Only where the values are large enough to wrap are they summed again, in floats."""
        watched = self._watched.run(entries, axis, handle, dense)
        sums, bounds = np.ascontiguousarray(watched.values["plus"]), watched.values["bound"]
        largest = int(bounds[0] if len(bounds) == 1 else bounds.max(initial=0)) + 1
        if largest * len(entries.values) < 2**63:
            return Vector(sums, watched.present), False
        in_floats = self._in_floats.run(entries, axis, handle, dense).values
        return Vector(sums, watched.present), bool(differs_by_a_wrap(sums, in_floats).any())

    def _quick_total(self, values: Array, handle: Any) -> Any:
        if len(values) >= _NEVER_FILLS_64_BITS:
            return None
        if self._source.size < 8:
            exact = self._in_64_bits.total(values, handle).item()
            is_sure = self._least <= exact <= self._largest
        else:
            exact, bound = self._watched.total(values, handle).item()
            is_sure = (bound + 1) * len(values) < 2**63
        return self._type.dtype.type(exact) if is_sure else None


def sums_in(monoid: Monoid, stored: ValueType) -> tuple[Sum, ...]:
    """The parts of a monoid whose overflow is refused, or gets a warning."""
    sums: list[Sum] = []
    for part in stages_of(monoid):
        if part.op.is_integer_sum:
            sums.append(_IntegerSum(part, stored))
        elif part.op.is_checked and part.type.kind in "fc":
            sums.append(_FloatSum(part, stored))
    return tuple(sums)


def adds_only(monoid: Monoid, stored: ValueType) -> bool:
    """Whether duplicates may be added like any other entries, with no merge first."""
    keeps_values = stored.kind != "b" and np.can_cast(stored.dtype, monoid.type.dtype)
    return monoid.name == "plus" and keeps_values
