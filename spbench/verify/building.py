"""The oracle of build."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from spbench.core.algebra import Operator
from spbench.core.casts import cast
from spbench.core.matrix import Coo, Csr, Widths, require_row_pointers
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import Array, ValueType
from spbench.cpu.sequential import mapped
from spbench.verify import defined, oracle
from spbench.verify.rounding import rounding_bound


@dataclass(frozen=True)
class BuildOracle:
    tuples: Coo
    dup: Operator

    @cached_property
    def _groups(self) -> tuple[Coo, Array]:
        """The tuples in CSR order and in the operator's type, and where each entry's begin."""
        ordered = self.tuples.take(stable_order(self.tuples.rows, self.tuples.cols))
        values = mapped(self.dup, ordered.values, ordered.rows, ordered.cols)
        return replace(ordered, values=values), run_starts(ordered.rows, ordered.cols)

    @cached_property
    def folded(self) -> Array:
        """The value of each entry, in the operator's type."""
        ordered, starts = self._groups
        if self.dup.user_defined:
            return defined.fold_in_order(self.dup, ordered.values, starts)
        return oracle.fold_in_order(self.dup.name, ordered.values, starts)

    def csr(self, target: ValueType, widths: Widths) -> Csr:
        (ordered, starts), base = self._groups, self.tuples.base
        require_row_pointers(ordered.shape, widths)
        row_ptr = oracle.pointers_of(ordered.rows[starts], ordered.shape[0], base, widths)
        return Csr(ordered.shape, row_ptr, ordered.cols[starts], cast(self.folded, target), base)

    def check(self, output: Csr, expected: Csr, strict: bool) -> None:
        oracle.require_equal("row_ptr", output.row_ptr, expected.row_ptr)
        oracle.require_equal("col_idx", output.col_idx, expected.col_idx)
        oracle.require_length("values", output.values, expected.values)
        right = oracle.same(output.values, expected.values)
        # NumPy may fuse the steps of a complex product, so there the oracle itself is inexact.
        inexact = not strict or (self.dup.name, self.dup.type.kind) == ("times", "c")
        rounds = self.dup.name in ("plus", "times") and self.dup.type.kind in "fc"
        if inexact and rounds and not np.all(right):
            ordered, starts = self._groups
            right |= rounding_bound(self.dup.name, ordered.values, starts).admits(output.values)
        oracle.require_all(right, "values", output.values, expected.values)
