"""reduce: the stored entries folded with a monoid. CSR, CSC and COO need no conversion."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from spbench.core.algebra import COUNT, Monoid, stages_of
from spbench.core.casts import wider_type_name
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import InputError, unknown
from spbench.core.layer import BENCH, TRACE, logs, trace
from spbench.core.matrix import Csr, Entries, Vector, require_in_range
from spbench.core.signature import COLS, CSR, NNZ, ROWS, ArraySpec, Number, Role, Signature, values
from spbench.core.types import ValueType, has_device_values, type_of
from spbench.kernels.canonical import canonical
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.reduce import Reducer
from spbench.kernels.overflow import overflow_in, summed
from spbench.ops import other_backends, replay, results
from spbench.ops.calls import checked_threads, report_overflow, require_name
from spbench.ops.inputs import (
    canonical_values,
    entries_of,
    is_canonical,
    is_flagged_canonical,
    tuples_of,
    widths_of,
)
from spbench.ops.other_backends import on_gpu
from spbench.ops.sums import Sum, adds_only, sums_in

SIGNATURE = Signature(
    "reduce",
    inputs=CSR,
    numbers=(NNZ, ROWS, COLS, Number("slots")),
    outputs=(values("slots"), ArraySpec("present", Role.FLAG, "slots")),
)


_AXES: dict[Any, str] = {"all": "all", "rows": "rows", "cols": "cols"}
_AXES |= {None: "all", 1: "rows", -1: "rows", 0: "cols", -2: "cols"}
_AXIS_TYPES = (str, int, np.integer, type(None))
_WORTH_WAKING = 2 << 20
"""One thread reduces so many bytes before a sleeping one would have started."""


@dataclass(frozen=True)
class _Plan:
    """All that follows from the monoid's name and the types. It is worked out once."""

    monoid: Monoid
    reducer: Reducer
    sums: tuple[Sum, ...]
    """For each part of the monoid that is a sum whose overflow is reported."""
    adds_only: bool
    needs_row_order: bool
    """A float product would round differently in another order."""


@lru_cache(256)
def _plan(name: str, stored_dtype: np.dtype[Any], chosen_name: str | None) -> _Plan:
    stored = type_of(stored_dtype)
    monoid = BUILT_INS.monoid(name, stored, None if chosen_name is None else type_of(chosen_name))
    stages = stages_of(monoid)
    return _Plan(
        monoid,
        Reducer(monoid, stored),
        sums_in(monoid, stored),
        adds_only=adds_only(monoid, stored),
        needs_row_order=any(stage.name == "times" and stage.type.kind in "fc" for stage in stages),
    )


def _axis_name(axis: Any) -> str:
    if not isinstance(axis, _AXIS_TYPES) or axis not in _AXES:
        raise unknown("axis", axis, ["all", "rows", "cols", "None", "0", "1"])
    return _AXES[axis]


def _can_stay(entries: Entries, plan: _Plan, axis: str, is_flagged: bool, handle: Any) -> bool:
    """Whether the kernel can take the entries as they are, with no sort and no merge."""
    is_csr = entries.compressed == "rows"
    if plan.needs_row_order and not is_csr:
        return False
    # The float sums of CSR are defined to the last bit, with the duplicates merged first.
    takes_duplicates = plan.adds_only and (not is_csr or plan.monoid.op.is_integer_sum)
    if is_flagged or (takes_duplicates and axis != "all"):
        return True
    return is_canonical(entries, handle) or takes_duplicates


def _merged(
    entries: Entries, axis: str, monoid: Monoid, wanted: ValueType | None, threads: int
) -> Csr:
    """CSR with the duplicates summed in their own type. If the caller wants another type, sums
    that overflow are made again in a wide one."""
    tuples, stored = tuples_of(entries, handle_for(threads)), type_of(entries.values.dtype)
    require_in_range(tuples)
    merged = canonical(tuples, threads=threads, compact=axis == "all")
    cause = None if monoid == COUNT else overflow_in(tuples, "plus", merged)
    if not cause:
        return merged.csr
    if wanted not in (None, stored) and (stored.size < 8 or wanted.kind in "fc"):
        wide = np.int64 if stored.kind in "iu" and stored.size < 8 else np.float64
        tuples = replace(tuples, values=tuples.values.astype(np.result_type(wide, stored.dtype)))
        return summed(tuples, threads, compact=axis == "all").csr
    if monoid.name != "plus":
        raise InputError(f"{cause}; give dtype={wider_type_name(stored)!r}")
    if monoid.op.is_checked or stored.kind in "iu":
        report_overflow(cause, monoid.op, "monoid")
    return merged.csr


def _log(entries: Entries, handle: Any, **flags: Any) -> None:
    tuples = tuples_of(entries, handle)
    stored = type_of(tuples.values.dtype)
    replay.log_call("reduce", tuples, **flags, from_type=stored, **vars(widths_of(tuples)))


def _fold(
    entries: Entries,
    plan: _Plan,
    axis: str,
    dense: bool,
    backend: str,
    threads: int | None,
    handle: Any,
) -> Vector:
    """Another back end gets CSR, and our own kernels tell whether its sums overflow."""
    sums = [each.run(entries, axis, handle, dense) for each in plan.sums]
    if backend == "c":
        is_done = sums and not plan.monoid.parts
        return sums[0] if is_done else plan.reducer.run(entries, axis, handle, dense)
    return other_backends.reduce(
        Csr(*entries[:4]), plan.monoid, axis, backend, checked_threads(threads)
    )


def reduce(
    matrix: Any,
    monoid: str = "sum",
    *,
    axis: str | int | None = "all",
    dtype: DTypeLike | None = None,
    fill: Any = None,
    backend: str = "c",
    threads: int | None = None,
) -> Any:
    """Fold the stored entries of a SciPy sparse matrix. Duplicates count as their sum.

    "min" and "max" see stored entries only. Unlike SciPy's, they ignore the implicit zeros.

    monoid: "sum", "plus", "count", "min", "max", "times", "any", or a logical or bitwise one.
        "sum" widens integers as NumPy does, and raises ValueError if it overflows. "plus" keeps
        the values' type, and wraps around. Several, as in "min,max", share one pass and give a
        record with a field for each.
    axis: None or "all" gives a NumPy scalar. 1 or "rows" gives a value for each row, and 0 or
        "cols" one for each column, as a 1-D coo_array with no entry where nothing is stored.
    dtype: the type that the values are cast to first.
    fill: makes the result an ndarray, which holds `fill` where nothing is stored.
    """
    if is_logged := logs(TRACE | BENCH):
        keywords = {"axis": axis, "dtype": dtype, "fill": fill, "backend": backend}
        trace("reduce", matrix=matrix, monoid=monoid, **keywords, threads=threads)
    require_name("monoid", monoid)
    axis = _axis_name(axis)
    chosen = None if dtype is None else type_of(dtype)
    # The commonest call needs nothing but the values, and is over in microseconds.
    is_plain = axis == "all" and fill is None and backend == "c" and not is_logged
    if is_plain and (values := canonical_values(matrix)) is not None:
        plan = _plan(monoid, values.dtype, chosen and chosen.name)
        handle = handle_for(
            checked_threads(1 if threads is None and values.nbytes < _WORTH_WAKING else threads)
        )
        if not plan.needs_row_order and not plan.sums:
            return plan.reducer.total(values, handle)[0]
        if plan.sums and not plan.monoid.parts:
            return plan.sums[0].total(values, handle)
    if has_device_values(matrix):
        return on_gpu("reduce").reduce(matrix, monoid, axis, chosen, fill, backend, threads)
    entries = entries_of(matrix)
    handle = handle_for(checked_threads(threads, 8 * max(len(entries.values), *entries.shape)))
    results.require_usable_fill(fill)
    plan = _plan(monoid, entries.values.dtype, chosen and chosen.name)
    results.require_one_monoid(plan.monoid, axis)
    if backend != "c" or not _can_stay(entries, plan, axis, is_flagged_canonical(matrix), handle):
        is_sum = plan.monoid.name == "plus"
        wanted = plan.monoid.type if is_sum else chosen
        csr = _merged(entries, axis, plan.monoid, wanted, checked_threads(threads))
        entries = Entries(csr.shape, csr.row_ptr, csr.col_idx, csr.values, "rows")
        plan = _plan(monoid, csr.values.dtype, wanted and wanted.name)
    if logs(BENCH):
        flags = {"monoid": monoid, "axis": axis, "type": chosen, "backend": backend}
        _log(entries, handle, **flags, threads=threads)
    is_filled = backend == "c" and results.is_left_by_kernel(fill, plan.monoid)
    result = _fold(entries, plan, axis, is_filled, backend, threads, handle)
    if axis == "all":
        is_empty = not len(entries.values) and not plan.monoid.parts
        return results.scalar(result, fill if is_empty else None)
    if fill is None:
        return results.sparse_vector(result)
    return result.values if is_filled else results.dense_vector(result, fill)
