"""The oracle of reduce, for a monoid that is not fused."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spbench.bench.oracles import defined, oracle
from spbench.bench.oracles.defined import mapped
from spbench.bench.oracles.rounding import rounding_bound
from spbench.core.algebra import COUNT, UFUNCS, Monoid, reads
from spbench.core.casts import differs_by_a_wrap, sum_may_overflow
from spbench.core.errors import UnverifiableError
from spbench.core.matrix import Csr, Vector
from spbench.core.ordering import lengths, run_starts, stable_order
from spbench.core.types import Array
from spbench.kernels.compiler.plain import plain
from spbench.kernels.cpu.reduce import result_length


def _identity(monoid: Monoid) -> Array:
    """A built-in monoid's is worked out here, so that a slip in the table of monoids shows."""
    name, value_type = monoid.name, monoid.type
    if monoid.op.user_defined:
        return np.asarray(plain(monoid).identity)
    if name in ("min", "max"):
        return np.array([value_type.limits[name == "min"]], value_type.dtype)
    value = np.array([name in ("times", "land", "eq")], value_type.dtype)
    return ~value if name in ("band", "bxnor") else value


@dataclass(frozen=True)
class ReduceOracle:
    matrix: Csr
    monoid: Monoid
    axis: str

    @cached_property
    def _segments(self) -> tuple[Array, Array, Array]:
        """The values in the monoid's type, where each segment starts, and its slot."""
        matrix, monoid = self.matrix, self.monoid
        if monoid == COUNT:
            values = np.ones(matrix.nnz, np.int64)
        else:
            rows = matrix.to_coo().rows if reads(monoid, "i") else None
            cols = matrix.col_idx if reads(monoid, "j") else None
            values = mapped(monoid, matrix.values, rows, cols)
        if self.axis == "all":
            first = np.zeros(1, np.int64)
            return values if matrix.nnz else _identity(monoid), first, first
        if self.axis == "rows":
            slots = np.flatnonzero(np.diff(matrix.row_ptr))
            return values, matrix.row_ptr[slots].astype(np.int64) - matrix.base, slots
        order = stable_order(matrix.col_idx, np.zeros(matrix.nnz, np.int8))
        cols = matrix.col_idx[order]
        starts = run_starts(cols)
        return values[order], starts, cols[starts] - matrix.base

    def check(self, output: Vector, strict: bool) -> None:
        values, starts, slots = self._segments
        present = np.zeros(result_length(self.matrix, self.axis), bool)
        present[slots] = True
        line = "row" if self.axis == "rows" else "column"
        locate = None if self.axis == "all" else oracle.at_line(line, self.matrix.base)
        oracle.require_equal("present", output.present, present, locate)
        oracle.require_length("result", output.values, present)
        if not len(slots):
            return
        right, expected = self._judge(output.values[slots], values, starts, strict)
        if not right.all():
            every_right = np.ones(len(present), bool)
            every_expected = np.zeros(len(present), expected.dtype)
            every_right[slots], every_expected[slots] = right, expected
            oracle.require_all(every_right, "result", output.values, every_expected, locate)

    def _judge(self, got: Array, values: Array, starts: Array, strict: bool) -> tuple[Array, Array]:
        """Which segments are right, and what the oracle makes of each."""
        name = "plus" if self.monoid == COUNT else self.monoid.name
        value_type = self.monoid.type
        if self.monoid.op.user_defined:
            return defined.judge(self.monoid, got, values, starts)
        if name == "any":
            hits = oracle.same(np.repeat(got, lengths(starts, len(values))), values)
            return np.logical_or.reduceat(hits, starts), values[starts]
        if name in ("plus", "times") and value_type.kind in "fc":
            bound = rounding_bound(name, values, starts, blocked=strict and self.axis != "cols")
            if bound.admits_anything:
                raise UnverifiableError(
                    f"it overflows {value_type.name} in some orders and not in others"
                )
            return bound.admits(got), bound.exact
        if name in ("eq", "bxnor"):
            expected = oracle.fold_in_order(name, values, starts)
        else:
            expected = UFUNCS[name].reduceat(values, starts, dtype=value_type.dtype)
        right = oracle.same(got, expected)
        if value_type.kind == "f" and not strict:  # GraphBLAS may give its identity for only NaN.
            right |= np.isnan(expected) & (got == _identity(self.monoid))
        return right, expected

    @cached_property
    def overflows(self) -> bool:
        """Whether a built-in sum or product does not fit its type."""
        name, value_type, nnz = self.monoid.name, self.monoid.type, self.matrix.nnz
        if name not in ("plus", "times") or not nnz:
            return False
        if name == "plus" and not sum_may_overflow(self.matrix.values, nnz, value_type):
            return False
        values, starts, _ = self._segments
        reduceat = UFUNCS[name].reduceat
        with np.errstate(all="ignore"):
            totals = reduceat(values, starts, dtype=value_type.dtype)
            if value_type.kind in "iu":
                return bool(differs_by_a_wrap(totals, reduceat(values, starts, dtype=float)).any())
        had_only_finite = np.logical_and.reduceat(np.isfinite(values), starts)
        return bool((had_only_finite & ~np.isfinite(totals)).any())
