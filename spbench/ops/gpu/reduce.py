"""reduce, for a matrix on a GPU."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from spbench.core import matrix as on_host
from spbench.core.algebra import Monoid, stages_of, sum_type
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import InputError
from spbench.core.types import Array, ValueType, type_of
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.gpu.borrowing import borrow
from spbench.kernels.gpu.check import check_pointers, check_rows, fill_absent
from spbench.kernels.gpu.queue import NOT_CANONICAL, NOT_FINITE, Queue
from spbench.kernels.gpu.reduce import can_scatter, reduce_rows, scatter_reduce, start_total
from spbench.kernels.gpu.results import DeviceVector
from spbench.ops import results
from spbench.ops.gpu import matrices
from spbench.ops.gpu.arguments import vendor_for
from spbench.ops.gpu.matrices import Entries
from spbench.ops.inputs import is_flagged_canonical
from spbench.ops.sums import adds_only, sums_in

_COMPRESSED_SIDE = {"csr": "rows", "csc": "cols", "coo": None}


class _Plan(NamedTuple):
    """All that follows from the monoid's name and the types."""

    monoid: Monoid
    adds_only: bool
    merged_type: ValueType | None
    """As on the host, integer duplicates that will be summed or counted cannot wrap."""
    integer_sum: ValueType | None
    """The narrowest type of a sum that may wrap around."""
    has_float_sum: bool
    """Whether the overflow of a float sum is refused."""
    narrows: bool
    """Whether a sum refuses values that its type may not hold."""


@lru_cache(256)
def _plan(name: str, dtype: np.dtype[Any], chosen: ValueType | None) -> _Plan:
    stored = type_of(dtype)
    monoid = BUILT_INS.monoid(name, stored, chosen)
    widens = stored.kind in "iu" and (chosen or monoid.name in ("plus", "count"))
    integer_types = [part.type for part in stages_of(monoid) if part.op.is_integer_sum]
    checked = [part.type for part in stages_of(monoid) if part.op.is_checked]
    return _Plan(
        monoid,
        adds_only(monoid, stored),
        sum_type(stored) if widens else None,
        min(integer_types, key=lambda each: each.size, default=None),
        has_float_sum=any(each.kind in "fc" for each in checked),
        narrows=any(not np.can_cast(dtype, each.dtype) for each in checked),
    )


class _Reduction:
    """One call. It tries the entries as they are stored, and sorts them only if it must."""

    def __init__(self, queue: Queue, plan: _Plan, axis: str, fill: Any) -> None:
        self._queue, self._plan, self._axis, self._fill = queue, plan, axis, fill

    def run(self, entries: Entries, is_flagged: bool) -> Any:
        plan, axis = self._plan, self._axis
        takes_duplicates = is_flagged or plan.adds_only
        is_across = axis not in ("all", _COMPRESSED_SIDE[entries.layout])
        length = entries.shape[axis == "cols"]
        must_sort = is_across and not can_scatter(plan.monoid, entries.values.size, length)
        if not must_sort and (takes_duplicates or entries.layout != "coo"):
            self._check(entries, is_across, takes_duplicates)
            result, found = self._fold(entries, is_across)
            if not found & NOT_CANONICAL and not (is_across and found & NOT_FINITE):
                return self._checked_for_overflow(entries, result, found)
        by_columns = axis == "cols"
        lines = entries.transposed() if by_columns else entries
        merged = matrices.canonical_csr(self._queue, lines, plan.merged_type)
        entries = Entries("csc" if by_columns else "csr", entries.shape, *merged[1:4])
        return self._checked_for_overflow(entries, *self._fold(entries, is_across=False))

    def _check(self, entries: Entries, is_across: bool, takes_duplicates: bool) -> None:
        """A fold along the rows reads every pointer, and so checks them itself."""
        if entries.layout == "coo":
            return
        if is_across or self._axis == "all" or self._plan.monoid.name == "any":
            check_pointers(self._queue, entries.major, entries.values.size)
        if not takes_duplicates:
            check_rows(self._queue, entries.compressed)

    def _fold(self, entries: Entries, is_across: bool) -> tuple[Any, int]:
        """Returns the total or the vector, and what the kernels have found."""
        queue, monoid, values, fill = self._queue, self._plan.monoid, entries.values, self._fill
        sum_in = self._plan.integer_sum
        self._may_wrap = matrices.watch_for_wraps(queue, values, sum_in) if sum_in else None
        if self._axis == "all":
            total = start_total(queue, values, monoid)
            found = queue.wait()
            return total.total(queue), found
        if is_across:
            takes_rows = entries.layout == "coo" and self._axis == "rows"
            slots = entries.major if takes_rows else entries.minor
            length = entries.shape[self._axis == "cols"]
            vector = scatter_reduce(queue, slots, values, length, monoid, fill is None)
        else:
            vector = reduce_rows(queue, entries.compressed, monoid, fill is None)
        if fill is not None and not results.is_left_by_kernel(fill, monoid):
            fill_absent(queue, *vector, _filler(fill, vector.values.dtype))
        return vector, queue.wait()

    def _checked_for_overflow(self, entries: Entries, result: Any, found: int) -> Any:
        """Where a sum may have overflowed, the matrix is fetched and the host makes it again."""
        plan, count = self._plan, entries.values.size
        is_in_doubt = plan.narrows or (self._may_wrap is not None and self._may_wrap(count))
        if plan.has_float_sum and self._axis == "all":
            is_in_doubt |= not np.isfinite(result["sum"] if plan.monoid.parts else result).all()
        if is_in_doubt or (plan.has_float_sum and found & NOT_FINITE):
            major, minor, values = map(self._queue.download, entries[2:])
            if entries.layout != "coo":
                minor, values = minor[: major[-1]], values[: major[-1]]
            rows, cols = (minor, major) if entries.layout == "csc" else (major, minor)
            side = _COMPRESSED_SIDE[entries.layout]
            fetched = on_host.Entries(entries.shape, rows, cols, values, side)
            for each in sums_in(plan.monoid, type_of(values.dtype)):
                each.run(fetched, self._axis, handle_for(None))
        if self._axis != "all":
            return result
        fill = self._fill if not count and not plan.monoid.parts else None
        return results.scalar(on_host.Vector(result, np.ones(1, bool)), fill)


def _filler(fill: Any, dtype: np.dtype[Any]) -> Array:
    filler = results.dense_vector(on_host.Vector(np.zeros(1, dtype), np.zeros(1, bool)), fill)
    if filler.dtype != dtype:
        raise InputError(f"{dtype} cannot hold the fill {fill!r}; give dtype={filler.dtype.name!r}")
    return filler


def reduce(
    matrix: Any,
    monoid: str,
    axis: str,
    chosen: ValueType | None,
    fill: Any,
    backend: str,
    threads: int | None,
) -> Any:
    results.require_usable_fill(fill)
    layout, given = matrices.arrays_of(matrix)
    queue, library, arrays = borrow(vendor_for(backend, threads), given)
    with queue:
        entries = matrices.entries_of(layout, matrix.shape, arrays)
        plan = _plan(monoid, entries.values.dtype, chosen)
        results.require_one_monoid(plan.monoid, axis)
        reduction, is_flagged = _Reduction(queue, plan, axis, fill), is_flagged_canonical(matrix)
        result = matrices.naming_faults(
            queue, entries, lambda each: reduction.run(each, is_flagged)
        )
    if axis == "all":
        return result
    return (
        DeviceVector(*map(library.array, result)) if fill is None else library.array(result.values)
    )
