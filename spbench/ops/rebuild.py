"""rebuild: new values into a plan, which `spbench.plan` makes of the tuples' indices."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike

from spbench.core.algebra import Operator
from spbench.core.layer import trace
from spbench.core.matrix import checked_shape
from spbench.core.signature import COLS, COO_INDICES, NNZ, ROWS, Number, Role, Signature, values
from spbench.core.types import Array, ValueType, is_on_device, type_of
from spbench.kernels.canonical import refuse_duplicates
from spbench.kernels.compiler.caller import Caller
from spbench.kernels.compiler.library import check
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.plan import TupleOrder, are_equal
from spbench.kernels.overflow import build_overflow, no_sum_wrapped
from spbench.ops import results, updates
from spbench.ops.calls import (
    checked_threads,
    operator_and_target,
    report_overflow,
    require_name,
    require_one_length,
)
from spbench.ops.inputs import checked_tuples, index_array, value_array, widths_of
from spbench.ops.other_backends import on_gpu

if TYPE_CHECKING:
    from scipy.sparse import csr_array


SIGNATURE = Signature(
    "rebuild",
    (*COO_INDICES, values("nnz")),
    (NNZ, ROWS, COLS, Number("entries", Role.POINTER)),
    outputs=(values("entries"),),
)
"""Here nnz counts the tuples. The output has a value for each entry, in the order of CSR."""


class Plan:
    """Builds one pattern again and again, with new values. `spbench.plan` makes it."""

    def __init__(self, order: TupleOrder, threads: int | None) -> None:
        self._order, self._threads = order, threads
        self.shape, self.nnz = order.shape, order.nnz
        self._folders: dict[tuple[Operator, ValueType, Any], Caller] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self._order, self._threads)

    def _values_of(self, out: Any, target: ValueType, threads: int) -> Array:
        order = self._order
        is_alike = getattr(out, "format", None) == "csr" and out.shape == self.shape
        pairs = ((order.row_ptr, out.indptr), (order.col_idx, out.indices)) if is_alike else ()
        if not is_alike or not all(are_equal(*pair, threads) for pair in pairs):
            raise updates.not_the_plans_pattern()
        data: Array = out.data
        size = len(data) if data.ndim == 1 and data.flags.carray else -1
        updates.require_room_in_out(size, data.dtype, self.nnz, target)
        return data

    def build(
        self, values: ArrayLike, *, dup: str | None = None, out: "csr_array | None" = None
    ) -> "csr_array":
        """Gives the bits that `spbench.build` gives for the plan's tuples with these values.

        A result owns its arrays. With `out`, an earlier result gets the new values instead.
        """
        if dup is not None:
            require_name("dup", dup)
        order, values, threads = self._order, value_array(values), checked_threads(self._threads)
        updates.require_value_for_each_tuple(len(values), order.count)
        operator, target = operator_and_target(dup, type_of(values.dtype), None)
        has_duplicates = self.nnz < order.count
        if operator.name == "error" and has_duplicates:
            refuse_duplicates(order.tuples(values))
        given = None if out is None else self._values_of(out, target, threads)
        may_wrap = has_duplicates and operator.is_integer_sum
        # `out` must not change before its new values are known to be right.
        if given is None or may_wrap or np.may_share_memory(given, values):
            data = np.empty(self.nnz, target.dtype)
        else:
            data = given
        key = operator, type_of(values.dtype), handle_for(threads)
        if key not in self._folders:
            self._folders[key] = order.folder(operator, key[1], target)[1]
        check(self._folders[key](key[2], values, data))
        if may_wrap and not (
            operator.type == target and values.dtype == data.dtype and no_sum_wrapped(values, data)
        ):
            cause = build_overflow(order.tuples(values), operator, data, threads)
            if cause:
                report_overflow(cause, operator, "dup", "values of the type ")
        if given is None:
            pattern = order.row_ptr.copy(), order.col_idx.copy()
            out = results.compressed("csr", self.shape, *pattern, data)
            out.has_canonical_format = True
        elif data is not given:
            given[:] = data
        return out


def plan(
    rows: ArrayLike, cols: ArrayLike, shape: tuple[int, int], *, threads: int | None = None
) -> Plan:
    """Prepare to build the same zero-based tuples many times, as Newton steps and time steps do.

    `plan.build(values)` then sorts nothing. The plan keeps no reference to `rows` and `cols`.
    """
    trace("plan", **locals())
    if is_on_device(rows):
        return cast(Plan, on_gpu("plan").plan(rows, cols, checked_shape(shape), threads))
    rows, cols = index_array(rows, "rows"), index_array(cols, "cols")
    require_one_length({"rows": rows, "cols": cols})
    tuples = checked_tuples(rows, cols, rows, shape)
    return Plan(TupleOrder(tuples, widths_of(tuples), checked_threads(threads)), threads)
