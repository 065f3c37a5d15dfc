"""build: tuples in any order become CSR, with duplicates folded in input order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from spbench.core.algebra import Operator, builtin_operator
from spbench.core.casts import cast, changed, store_as
from spbench.core.errors import InputError
from spbench.core.matrix import Coo, Csr, Widths, choose_widths, require_row_pointers
from spbench.core.notes import counted, note
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import Array, ValueType, type_of
from spbench.kernels.library import default_threads
from spbench.native.build import Builder
from spbench.native.sequential import mapped
from spbench.ops import defined, oracle
from spbench.ops.problem import Options, Traffic, index_params
from spbench.ops.rounding import rounding_bound


@dataclass(frozen=True)
class BuildProblem:
    op: ClassVar[str] = "build"

    tuples: Coo
    dup: Operator
    target: ValueType
    widths: Widths

    @cached_property
    def _groups(self) -> tuple[Coo, Array]:
        """The tuples in CSR order and the operator's type, and where each entry's begin."""
        ordered = self.tuples.take(stable_order(self.tuples.rows, self.tuples.cols))
        values = mapped(self.dup, ordered.values, ordered.rows, ordered.cols)
        return replace(ordered, values=values), run_starts(ordered.rows, ordered.cols)

    @cached_property
    def folded(self) -> Array:
        """The oracle's values, before the cast to the target type."""
        ordered, starts = self._groups
        if self.dup.user_defined:
            return defined.fold_in_order(self.dup, ordered.values, starts)
        return oracle.fold_in_order(self.dup.name, ordered.values, starts)

    @cached_property
    def expected(self) -> Csr:
        (ordered, starts), base = self._groups, self.tuples.base
        require_row_pointers(ordered.shape, self.widths)
        counts = np.bincount(ordered.rows[starts] + (1 - base), minlength=ordered.shape[0] + 1)
        row_ptr = (np.cumsum(counts) + base).astype(self.widths.ptr_dtype)
        values = cast(self.folded, self.target)
        return Csr(ordered.shape, row_ptr, ordered.cols[starts], values, base)

    @cached_property
    def nnz(self) -> int:
        pattern = replace(self.tuples, values=np.zeros(self.tuples.count, bool))
        return sum_duplicates(pattern, self.widths, trusted=False).nnz

    @property
    def user_defined(self) -> bool:
        return self.dup.user_defined

    @property
    def params(self) -> dict[str, Any]:
        own_type = f":{self.dup.type.name}" if self.dup.type != self.target else ""
        return {
            "dup": self.dup.name + own_type,
            "type": self.target.name,
            "from_type": type_of(self.tuples.values.dtype).name,
            **index_params(self.widths, self.tuples.base),
        }

    @property
    def traffic(self) -> Traffic:
        tuples, widths = self.tuples, self.widths
        return Traffic(
            tuples.count * (2 * widths.index + tuples.values.itemsize),
            (tuples.shape[0] + 1) * widths.ptr + self.nnz * (widths.index + self.target.size),
        )

    def check(self, output: Csr, strict: bool) -> None:
        expected = self.expected
        oracle.require_equal("row_ptr", output.row_ptr, expected.row_ptr)
        oracle.require_equal("col_idx", output.col_idx, expected.col_idx)
        oracle.require_length("values", output.values, expected.values)
        right = oracle.same(output.values, expected.values)
        # NumPy may fuse the steps of a complex product, so there the oracle itself is inexact.
        inexact = not strict or (self.dup.name, self.dup.type.kind) == ("times", "c")
        rounds = self.dup.name in ("plus", "times") and self.dup.type.kind in "fc"
        if inexact and rounds and not right.all():
            ordered, starts = self._groups
            right |= rounding_bound(self.dup.name, ordered.values, starts).admits(output.values)
        oracle.require_all(right, "values", output.values, expected.values)

    def require_no_duplicates(self, nnz: int) -> None:
        """What the operator `error` demands of a result with `nnz` entries."""
        if self.dup.name == "error" and nnz < self.tuples.count:
            tuples = self.tuples
            order = stable_order(tuples.rows, tuples.cols)
            k = np.delete(order, run_starts(tuples.rows[order], tuples.cols[order])).min()
            raise InputError(
                f"tuple {k} is a duplicate, at ({tuples.rows[k]}, {tuples.cols[k]}) with indices "
                f"from {tuples.base}, and the dup operator is error"
            )

    def value(self, output: Csr) -> None:
        return None

    def stops_early(self, output: Csr) -> bool:
        return False

    def as_matrix(self, output: Csr) -> Coo:
        return output.to_coo()


def sum_duplicates(tuples: Coo, widths: Widths, trusted: bool) -> Csr:
    """The matrix that tuples stand for. A `trusted` one comes from the oracle, so that what is
    verified against it does not rest on a kernel."""
    of = type_of(tuples.values.dtype)
    plus = builtin_operator("plus", of)
    if trusted:
        return BuildProblem(tuples, plus, of, widths).expected
    return Builder(tuples, plus, of, widths, default_threads()).matrix()


def as_csr(tuples: Coo, name: str, options: Options) -> Csr:
    """The input of an operation on CSR: duplicates summed, then stored as the options say."""
    widths = choose_widths(tuples.shape, tuples.count)
    matrix = sum_duplicates(tuples.reindexed(widths.index_dtype, 0), widths, options.verify)
    if matrix.nnz < tuples.count:
        note(f"{name}: summed {counted(tuples.count - matrix.nnz, 'duplicate')}")
    if options.stored:
        matrix = replace(matrix, values=store_as(matrix.values, options.stored, name))
    return matrix.reindexed(options.widths(matrix.shape, matrix.nnz), options.base)


def note_cast(values: Array, target: ValueType, name: str) -> None:
    if values.dtype != target.dtype and (count := changed(values, cast(values, target)).sum()):
        note(f"{name}: the cast to {target.name} changed {counted(count, 'value')}")


def make(tuples: Coo, name: str, options: Options) -> BuildProblem:
    given = type_of(tuples.values.dtype)
    dup, target = options.definitions.dup(options.dup, given, options.type)
    widths = options.widths(tuples.shape, tuples.count)
    tuples = replace(tuples, values=store_as(tuples.values, options.stored or given, name))
    problem = BuildProblem(tuples.reindexed(widths.index_dtype, options.base), dup, target, widths)
    problem.require_no_duplicates(problem.nnz)
    note_cast(tuples.values, dup.input, name)
    if dup.type != target:
        note_cast(problem.folded, target, name)
    return problem
