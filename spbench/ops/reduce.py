"""Fold the stored entries with a monoid: all of them, or those of each row or column."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from spbench.compiler.plain import plain
from spbench.core.algebra import MONOID_NAMES, Monoid, reads, stages_of
from spbench.core.casts import cast
from spbench.core.errors import InputError, UnverifiableError
from spbench.core.matrix import Coo, Csr, Vector
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import TYPES, Array, type_of, value_text
from spbench.core.wrapping import differs_by_a_wrap, sum_may_wrap
from spbench.cpu.reduce import result_length
from spbench.cpu.sequential import mapped
from spbench.ops.build import note_cast
from spbench.problems.operand import Operand
from spbench.problems.options import Options, Parameter
from spbench.problems.problem import Arrays, Problem, Signature, Slot, Traffic, index_params
from spbench.verify import defined, oracle
from spbench.verify.expectation import Expectation, expectation
from spbench.verify.laws import require_laws
from spbench.verify.rounding import rounding_bound

AXES = ("all", "rows", "cols")
EXAMPLES = (
    "--monoid min --mtx matrices/poisson.mtx --expect -1",
    "--axis rows --gen rmat:16 --type fp32 --threads 1,2",
    "--monoid min,max,plus",
    "--define examples/definitions.toml --monoid argmin",
)
PARAMETERS = MONOID, AXIS, EXPECT, RTOL = (
    Parameter(
        "monoid",
        "plus",
        f"{' '.join(MONOID_NAMES)}, or one from --define. Several share one pass.",
        "M[,M]",
        usual=tuple(MONOID_NAMES),
    ),
    Parameter("axis", "all", "To one value, or one per row or column.", choices=AXES),
    Parameter("expect", None, "Exit 1 unless the result is this.", "VALUE"),
    Parameter("rtol", None, "How far the result may be from it, as a share. Default: 0.", "R"),
)
_TERMINAL_TEST_INTERVAL = 4096  # the least BLOCK in csrc/cpu/entries.h


def _identity(monoid: Monoid) -> Array:
    """For a built-in monoid the oracle's own, so that a slip in the table of monoids shows."""
    name, of = monoid.name, monoid.type
    if monoid.op.user_defined:
        return np.asarray(plain(monoid).identity)
    if name in ("min", "max"):
        return np.array([of.limits[name == "min"]], of.dtype)
    value = np.array([name in ("times", "land", "eq")], of.dtype)
    return ~value if name in ("band", "bxnor") else value


@dataclass(frozen=True)
class ReduceProblem(Problem):
    """The output is a Vector; that of a scalar has one slot."""

    op: ClassVar[str] = "reduce"

    matrix: Csr
    monoid: Monoid
    axis: str
    expected: Expectation | None = None

    @cached_property
    def parts(self) -> dict[str, "ReduceProblem"]:
        pairs = zip(self.monoid.type.fields, self.monoid.parts, strict=False)
        return {name: replace(self, monoid=part) for (name, _), part in pairs}

    @cached_property
    def _segments(self) -> tuple[Array, Array, Array]:
        """The values in the monoid's type, where each segment starts, and its slot."""
        matrix, monoid = self.matrix, self.monoid
        rows = matrix.to_coo().rows if reads(monoid, "i") else None
        values = mapped(monoid, matrix.values, rows, matrix.col_idx if reads(monoid, "j") else None)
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

    @property
    def nnz(self) -> int:
        return self.matrix.nnz

    @property
    def user_defined(self) -> bool:
        return self.monoid.op.user_defined

    @property
    def params(self) -> dict[str, Any]:
        return {
            "monoid": self.monoid.name,
            "type": self.monoid.type.name,
            "from_type": type_of(self.matrix.values.dtype).name,
            "axis": self.axis,
            **index_params(self.matrix.widths, self.matrix.base),
        }

    @property
    def traffic(self) -> Traffic:
        matrix, monoid, axis = self.matrix, self.monoid, self.axis
        read = matrix.values.nbytes
        read += matrix.row_ptr.nbytes if axis == "rows" or reads(monoid, "i") else 0
        read += matrix.col_idx.nbytes if axis == "cols" or reads(monoid, "j") else 0
        return Traffic(read, 0 if axis == "all" else result_length(matrix, axis) * monoid.type.size)

    def check(self, output: Vector, strict: bool) -> None:
        if not self.parts:
            return self._check_one(output, strict)
        doubt = None
        for name, part in self.parts.items():
            try:
                part.check(replace(output, values=output.values[name]), strict)
            except UnverifiableError as reason:  # which must not hide a wrong part after it
                doubt = reason
        if doubt:
            raise doubt

    def _check_one(self, output: Vector, strict: bool) -> None:
        values, starts, slots = self._segments
        present = np.zeros(result_length(self.matrix, self.axis), bool)
        present[slots] = True
        oracle.require_equal("present", output.present, present)
        oracle.require_length("result", output.values, present)
        if len(slots):
            right, expected = self._judge(output.values[slots], values, starts, strict)
            oracle.require_all(right, "result", output.values[slots], expected)

    def _judge(self, got: Array, values: Array, starts: Array, strict: bool) -> tuple[Array, Array]:
        """Which segments are right, and what the oracle makes of each."""
        name, of = self.monoid.name, self.monoid.type
        if self.user_defined:
            return defined.judge(self.monoid, got, values, starts)
        if name == "any":
            hits = oracle.same(np.repeat(got, oracle.lengths(starts, len(values))), values)
            return np.logical_or.reduceat(hits, starts), values[starts]
        if name in ("plus", "times") and of.kind in "fc":
            bound = rounding_bound(name, values, starts, blocked=strict and self.axis != "cols")
            if bound.admits_anything:
                raise UnverifiableError(f"it overflows {of.name} in some orders and not in others")
            return bound.admits(got), bound.exact
        if name in ("eq", "bxnor"):
            expected = oracle.fold_in_order(name, values, starts)
        else:
            expected = oracle.UFUNCS[name].reduceat(values, starts, dtype=of.dtype)
        if of.kind != "f":
            return got == expected, expected
        filled = np.where(np.isnan(expected), _identity(self.monoid), expected)
        return (got == filled) | (oracle.same(got, expected) & (not strict)), filled

    def require_expected(self, output: Vector) -> None:
        if self.expected:
            self.expected.require(output.values)

    @property
    def signature(self) -> Signature:
        matrix, length = self.matrix, result_length(self.matrix, self.axis)
        outputs = {"values": Slot(length, self.monoid.type.dtype)}
        if self.axis != "all":
            outputs["present"] = Slot(length, np.dtype(bool))
        facts = {"monoid": self.monoid.name, "axis": self.axis}
        return Signature(matrix.shape, matrix.widths, matrix.base, matrix.arrays, outputs, facts)

    def assemble(self, outputs: Arrays) -> Vector:
        values, length = outputs["values"], result_length(self.matrix, self.axis)
        oracle.require_length("result", values, np.empty(length, bool))
        return Vector(values, outputs.get("present", np.ones(1, bool)))

    def value(self, output: Vector) -> str | dict[str, Any] | None:
        return value_text(output.values[0]) if self.axis == "all" else None

    def wrapped(self, output: Vector) -> bool:
        if self.parts:
            return any(
                part.wrapped(replace(output, values=output.values[name]))
                for name, part in self.parts.items()
            )
        if self.monoid.name != "plus" or self.monoid.type.kind not in "iu" or not self.nnz:
            return False
        values = cast(self.matrix.values, self.monoid.type)
        if not sum_may_wrap(int(values.min()), int(values.max()), self.nnz, self.monoid.type):
            return False
        values, starts, slots = self._segments
        in_floats = np.add.reduceat(values, starts, dtype=np.float64)
        return bool(differs_by_a_wrap(output.values[slots], in_floats).any())

    def stops_early(self, output: Vector) -> bool:
        if self.axis == "cols" or not self.nnz:
            return False
        if self.monoid.name == "any":
            return True
        if self.monoid.terminal is None:
            return False
        stopped = output.present & (output.values == plain(self.monoid).terminal)
        if self.axis == "rows":
            stopped &= np.diff(self.matrix.row_ptr) > _TERMINAL_TEST_INTERVAL
        return bool(stopped.any())

    def as_matrix(self, output: Vector) -> Coo:
        """One column."""
        slots = np.flatnonzero(output.present)
        return Coo((len(output.values), 1), slots, np.zeros_like(slots), output.values[slots])


def suited(options: Options) -> tuple[Options, bool | None]:
    """Options under which generated values suit the monoid, and the bool that they must avoid."""
    monoid = options.definitions.monoid(MONOID.of(options), TYPES["fp64"], options.type)
    if monoid.type.kind == "b" and not monoid.op.user_defined:
        avoid = None if monoid.terminal is None else bool(monoid.terminal)
        return replace(options, type=monoid.type), avoid
    op = stages_of(monoid)[0].op
    if op.user_defined and not options.stored:
        return replace(options, from_type=op.input), None
    return options, None


def make(operand: Operand, options: Options) -> ReduceProblem:
    given, axis, due = type_of(operand.tuples.values.dtype), AXIS.of(options), EXPECT.of(options)
    monoid = options.definitions.monoid(MONOID.of(options), given, options.type)
    if due is None and RTOL.of(options) is not None:
        raise InputError("--rtol needs --expect")
    if due is not None and axis != "all":
        raise InputError("--expect takes one result, and so needs --axis all")
    expected = None if due is None else expectation(due, RTOL.of(options), monoid.type)
    for each in stages_of(monoid):
        if each.op.user_defined:
            require_laws(each)
    matrix = operand.csr(options, compact=axis == "all" and not reads(monoid, "i"))
    for of in dict.fromkeys(each.op.input for each in stages_of(monoid)):
        note_cast(matrix.values, of, operand.name)
    return ReduceProblem(matrix, monoid, axis, expected)
