"""Turn tuples into CSR with sorted columns, folding duplicates in input order."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from spbench.compiler.library import default_threads
from spbench.core.algebra import OPERATOR_NAMES, Operator, builtin_operator
from spbench.core.casts import cast, changed
from spbench.core.errors import InputError
from spbench.core.matrix import Coo, Csr, Widths, require_row_pointers
from spbench.core.notes import counted, note
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import TYPES, Array, ValueType, type_of
from spbench.cpu.build import Builder
from spbench.cpu.sequential import mapped
from spbench.matrices.canonical import canonical
from spbench.matrices.overflow import first_overflow
from spbench.problems.options import Options, Parameter
from spbench.problems.problem import Arrays, Problem, Signature, Slot, Traffic, index_params
from spbench.verify import defined, oracle
from spbench.verify.rounding import rounding_bound

if TYPE_CHECKING:
    from spbench.problems.operand import Operand

TAKES_ORDER = True
EXAMPLES = (
    "--mtx matrices/assembly.mtx --dup max --save built.mtx",
    "--gen laplace3d:64 --order shuffled --backend c,scipy",
)
DUP = Parameter(
    "dup",
    "plus",
    f"Combines duplicates, in input order: {' '.join(OPERATOR_NAMES)}.",
    "OP[:TYPE]",
    usual=tuple(OPERATOR_NAMES),
)
PARAMETERS = (DUP,)


@dataclass(frozen=True)
class BuildProblem(Problem):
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
        require_row_pointers(self.tuples.shape, self.widths)
        return count_entries(self.tuples)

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

    def wrapped(self, output: Csr) -> bool:
        if (
            self.dup.name != "plus"
            or self.dup.type.kind not in "iu"
            or output.nnz == self.tuples.count
        ):
            return False
        tuples = replace(self.tuples, values=cast(self.tuples.values, self.dup.type))
        sums = output.values if self.target == self.dup.type else canonical(tuples).csr.values
        return first_overflow(tuples, "plus", sums) is not None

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

    @property
    def signature(self) -> Signature:
        tuples, widths = self.tuples, self.widths
        inputs = {"row_idx": tuples.rows, "col_idx": tuples.cols, "values": tuples.values}
        outputs = {
            "row_ptr": Slot(tuples.shape[0] + 1, widths.ptr_dtype),
            "col_idx": Slot(tuples.count, widths.index_dtype),
            "values": Slot(tuples.count, self.target.dtype),
        }
        facts = {"dup": self.params["dup"]}
        return Signature(tuples.shape, widths, tuples.base, inputs, outputs, facts, allocates=True)

    def assemble(self, outputs: Arrays) -> Csr:
        row_ptr, col_idx, values = outputs.values()
        nnz = max(int(row_ptr[-1]) - self.tuples.base, 0) if len(row_ptr) else 0
        return Csr(self.tuples.shape, row_ptr, col_idx[:nnz], values[:nnz], self.tuples.base)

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


def count_entries(tuples: Coo) -> int:
    return canonical(replace(tuples, values=np.zeros(tuples.count, bool))).csr.nnz


def note_cast(values: Array, target: ValueType, name: str) -> None:
    if values.dtype != target.dtype and (count := changed(values, cast(values, target)).sum()):
        note(f"{name}: the cast to {target.name} changed {counted(count, 'value')}")


def suited(options: Options) -> tuple[Options, bool | None]:
    """Options under which generated values suit the operator."""
    op, _ = options.definitions.dup(DUP.of(options), TYPES["fp64"], options.type)
    if op.user_defined and not options.stored:
        return replace(options, from_type=op.input), None
    return options, None


def make(operand: "Operand", options: Options) -> BuildProblem:
    given = type_of(operand.tuples.values.dtype)
    dup, target = options.definitions.dup(DUP.of(options), given, options.type)
    tuples = operand.coo(options)
    problem = BuildProblem(tuples, dup, target, options.widths(tuples.shape, tuples.count))
    problem.require_no_duplicates(problem.nnz)
    note_cast(tuples.values, dup.input, operand.name)
    if dup.type != target:
        note_cast(problem.folded, target, operand.name)
    return problem
