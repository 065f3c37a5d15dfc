"""The plan, for tuples on a GPU."""

from typing import Any

from spbench.core.algebra import Operator
from spbench.core.matrix import Coo, Shape, choose_widths, require_in_range, require_plan_size
from spbench.core.types import has_device_values, type_of
from spbench.kernels.canonical import refuse_duplicates
from spbench.kernels.gpu.borrowing import borrow
from spbench.kernels.gpu.check import compare
from spbench.kernels.gpu.matrix import DeviceTuples
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.plan import DevicePlan
from spbench.kernels.gpu.queue import BrokenArraysError, Queue
from spbench.kernels.overflow import build_overflow
from spbench.ops import updates
from spbench.ops.calls import operator_and_target, report_overflow, require_name
from spbench.ops.gpu import matrices
from spbench.ops.gpu.arguments import require_index_type, require_tuple_types, vendor_for

_ORIGIN = "_spbench_plan"


class Plan:
    """What `spbench.plan` returns for tuples on a GPU. `build` only queues its work."""

    def __init__(self, plan: DevicePlan) -> None:
        self._plan, self.shape, self.nnz = plan, plan.shape, plan.nnz
        self._mark = object()
        """Each result carries it, with its pointers and indices."""

    def _require_pattern(self, queue: Queue, out: Any, arrays: dict[str, Region]) -> None:
        """An earlier result passes with no wait."""
        mark, pointers, indices = getattr(out, "__dict__", {}).get(_ORIGIN, (None, None, None))
        if mark is self._mark and pointers is out.indptr and indices is out.indices:
            return
        for name, own in (("indptr", self._plan.row_ptr), ("indices", self._plan.col_idx)):
            require_index_type(name, arrays[name])
            if arrays[name].size != own.size:
                raise updates.not_the_plans_pattern()
            compare(queue, arrays[name], own)
            try:
                queue.wait()
            except BrokenArraysError:
                raise updates.not_the_plans_pattern() from None

    def build(self, values: Any, *, dup: str | None = None, out: Any = None) -> Any:
        """Gives the bits that `spbench.build` gives for the plan's tuples with these values.

        A result owns its arrays. With `out`, an earlier result gets the new values instead.
        """
        if dup is not None:
            require_name("dup", dup)
        plan, given = self._plan, {"values": values}
        if out is not None:
            layout, parts = matrices.arrays_of(out) if has_device_values(out) else (None, {})
            if layout != "csr" or tuple(out.shape) != self.shape:
                raise updates.not_the_plans_pattern()
            given |= {
                "indptr": parts["indptr"],
                "indices": parts["indices"],
                "out.data": parts["data"],
            }
        queue, library, arrays = borrow(plan.device.vendor, given, plan.device.number)
        with queue:
            source, data = arrays["values"], arrays.get("out.data")
            updates.require_value_for_each_tuple(source.size, plan.count)
            operator, target = operator_and_target(dup, type_of(source.dtype), None)
            has_duplicates = plan.nnz < plan.count
            if operator.name == "error" and has_duplicates:
                refuse_duplicates(self._tuples(queue, source))
            pattern = {}
            if data is None:
                pattern["out_row_ptr"] = queue.result(plan.row_ptr.size, plan.row_ptr.dtype)
                pattern["out_col_idx"] = queue.result(plan.nnz, plan.col_idx.dtype)
            else:
                self._require_pattern(queue, out, arrays)
                updates.require_room_in_out(data.size, data.dtype, plan.nnz, target)
            may_wrap = has_duplicates and operator.is_integer_sum
            # `out` must not change before its new values are known to be right.
            if data is None or may_wrap or data.overlaps(source):
                result = queue.result(plan.nnz, target.dtype)
            else:
                result = data
            plan.fold(queue, source, operator, target, result, **pattern)
            if may_wrap:
                self._check_sums(queue, source, result, operator)
            if data is not None and result is not data:
                queue.copy(result, data)
            written = (*pattern.values(), result if data is None else data)
            queue.leave_running(
                written, (source, plan.order, plan.firsts, plan.row_ptr, plan.col_idx)
            )
            if out is None:
                out = library.matrix("csr", self.shape, *written)
                vars(out)[_ORIGIN] = self._mark, out.indptr, out.indices
        return out

    def _check_sums(self, queue: Queue, values: Region, sums: Region, operator: Operator) -> None:
        may_wrap = matrices.watch_for_wraps(queue, values, operator.type)
        queue.wait()
        if may_wrap(self._plan.count - self.nnz + 1):
            tuples = self._tuples(queue, values)
            if cause := build_overflow(tuples, operator, queue.download(sums)):
                report_overflow(cause, operator, "dup", "values of the type ")

    def _tuples(self, queue: Queue, values: Region) -> Coo:
        """The tuples that the plan was made of, on the host, with these values."""
        return self._plan.fetched_tuples(queue, queue.download(values))


def plan(rows: Any, cols: Any, shape: Shape, threads: int | None) -> Plan:
    queue, _, arrays = borrow(vendor_for("c", threads), {"rows": rows, "cols": cols})
    with queue:
        require_tuple_types(shape, arrays)
        rows, cols = arrays.values()
        require_plan_size(rows.size)
        widths = choose_widths(shape, rows.size, index=rows.itemsize)
        try:
            made = DevicePlan(queue, shape, rows, cols, widths)
        except BrokenArraysError:
            require_in_range(matrices.fetched_tuples(queue, DeviceTuples(shape, rows, cols, cols)))
            raise
        queue.wait()
    return Plan(made)
