"""Integer sums that tell whether they wrapped around, with no second pass over the matrix."""

from typing import Any

import numpy as np

from spbench.core.algebra import builtin_monoid, sum_type, watched_sum
from spbench.core.casts import cast
from spbench.core.matrix import Entries, Vector
from spbench.core.types import TYPES, Array, ValueType
from spbench.core.wrapping import differs_by_a_wrap
from spbench.cpu.reduce import Reducer

_NEVER_FILLS_64_BITS = 2**31
"""So many values of 32 bits or fewer."""


class IntegerSum:
    """Sums in 64 bits, and then narrows the result to `value_type`."""

    def __init__(self, value_type: ValueType, stored: ValueType) -> None:
        self.value_type = value_type
        self._least, self._largest = value_type.limits
        self._source = stored if np.can_cast(stored.dtype, value_type.dtype) else value_type
        wide = sum_type(self._source)
        self._in_64_bits = Reducer(builtin_monoid("plus", wide), self._source)
        self._watched = Reducer(watched_sum(wide), self._source)
        self._in_floats = Reducer(builtin_monoid("plus", TYPES["fp64"]), self._source)

    def run(self, entries: Entries, axis: str, handle: object, dense: bool) -> tuple[Vector, bool]:
        """The sums, and whether any of them wrapped around."""
        if entries.values.dtype != self._source.dtype:
            entries = entries._replace(values=cast(entries.values, self._source))
        if self._source.size < 8 and len(entries.values) < _NEVER_FILLS_64_BITS:
            wide, wrapped = self._in_64_bits.run(entries, axis, handle, dense), False
        else:
            wide, wrapped = self._sum_watched(entries, axis, handle, dense)
        if self.value_type.size == 8:
            return Vector(wide.values.view(self.value_type.dtype), wide.present), wrapped
        narrow = wide.values.astype(self.value_type.dtype)
        return Vector(narrow, wide.present), wrapped or bool((narrow != wide.values).any())

    def total(self, values: Array, handle: object) -> tuple[Any, bool]:
        """As `run` for all values at once, but quicker, because it compares Python's integers."""
        if values.dtype == self._source.dtype and len(values) < _NEVER_FILLS_64_BITS:
            if self._source.size < 8:
                exact = self._in_64_bits.total(values, handle).item()
                is_sure = self._least <= exact <= self._largest
            else:
                exact, bound = self._watched.total(values, handle).item()
                is_sure = (bound + 1) * len(values) < 2**63
            if is_sure:
                return self.value_type.dtype.type(exact), False
        sums, wrapped = self.run(
            Entries((0, 0), values, values, values, None), "all", handle, False
        )
        return sums.values[0], wrapped

    def _sum_watched(
        self, entries: Entries, axis: str, handle: object, dense: bool
    ) -> tuple[Vector, bool]:
        """Only where the values are large enough to wrap are they summed again, in floats."""
        watched = self._watched.run(entries, axis, handle, dense)
        sums, bounds = np.ascontiguousarray(watched.values["plus"]), watched.values["bound"]
        largest = int(bounds[0] if len(bounds) == 1 else bounds.max(initial=0)) + 1
        if largest * len(entries.values) < 2**63:
            return Vector(sums, watched.present), False
        in_floats = self._in_floats.run(entries, axis, handle, dense).values
        return Vector(sums, watched.present), bool(differs_by_a_wrap(sums, in_floats).any())
