"""How reduce is measured and verified."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spbench.bench.oracles import oracle
from spbench.bench.oracles.defined import require_laws
from spbench.bench.oracles.expectation import Expectation, expectation
from spbench.bench.oracles.reduction import ReduceOracle
from spbench.bench.problems import GeneratorOptions, Operation
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options, Parameter
from spbench.bench.problems.problem import Problem, index_params
from spbench.core.algebra import COUNT, DERIVED_MONOID_NAMES, MONOID_NAMES, Monoid, reads, stages_of
from spbench.core.casts import range_fault
from spbench.core.errors import InputError, UnverifiableError
from spbench.core.loss import lose
from spbench.core.matrix import Coo, Vector
from spbench.core.signature import Arguments, Arrays, arguments_for
from spbench.core.types import TYPES, Array, type_of, value_text
from spbench.kernels.compiler.plain import plain
from spbench.kernels.cpu.reduce import result_length
from spbench.kernels.job import Traffic
from spbench.kernels.requests import Reduction
from spbench.ops.reduce import SIGNATURE

AXES = ("all", "rows", "cols")
_MONOIDS = (*MONOID_NAMES, *DERIVED_MONOID_NAMES)
MONOID = Parameter(
    "monoid",
    None,
    f"{' '.join(_MONOIDS)}, or one from --define. Several share one pass. Default: sum, which "
    "widens integers to 64 bits and is refused if it overflows. plus keeps the type and wraps "
    "around. min and max see stored entries only.",
    "M[,M]",
    usual=_MONOIDS,
    tried=("plus", "min", "max"),
)
AXIS = Parameter(
    "axis", "all", "Reduce to one value, or to one per row or column.", choices=AXES, tried=AXES
)
EXPECT = Parameter("expect", None, "Exit 1 unless the result is this.", "VALUE")
RTOL = Parameter("rtol", None, "The relative error that --expect allows. Default: 0.", "R")
_BITWISE = ("bor", "band", "bxor", "bxnor")
"""These take the bits of a negative integer as they are."""
_TERMINAL_TEST_INTERVAL = 4096  # the least BLOCK in csrc/cpu/entries.h


@dataclass(frozen=True)
class ReduceProblem(Reduction, Problem):
    expected: Expectation | None = None

    @cached_property
    def _oracle(self) -> ReduceOracle:
        return ReduceOracle(self.matrix, self.monoid, self.axis)

    def _each_monoid(self, output: Vector) -> list[tuple[ReduceOracle, Vector]]:
        """The oracle of each monoid that shares the pass, with its field of the output."""
        if not self.parts:
            return [(self._oracle, output)]
        return [
            (part._oracle, replace(output, values=output.values[name]))
            for name, part in self.parts.items()
        ]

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
    def _slots(self) -> int:
        """The slots of the result that go to memory, which a scalar need not."""
        return 0 if self.axis == "all" else result_length(self.matrix, self.axis)

    @property
    def traffic(self) -> Traffic:
        matrix, monoid, axis = self.matrix, self.monoid, self.axis
        read = matrix.values.nbytes
        read += matrix.row_ptr.nbytes if axis == "rows" or reads(monoid, "i") else 0
        read += matrix.col_idx.nbytes if axis == "cols" or reads(monoid, "j") else 0
        return Traffic(read, self._slots * (monoid.type.size + 1))  # a value and its `present`

    @property
    def read_arrays(self) -> list[Array]:
        stored = self.matrix.values
        return [stored] if self.traffic.read == stored.nbytes else []

    @property
    def nominal_bytes(self) -> int:
        """It leaves out `present`."""
        return self.traffic.read + self._slots * self.monoid.type.size

    def check(self, output: Vector, strict: bool) -> None:
        doubt = None
        for part_oracle, field in self._each_monoid(output):
            try:
                part_oracle.check(field, strict)
            except UnverifiableError as reason:  # This must not hide a wrong part after it.
                doubt = reason
        if doubt:
            raise doubt

    @property
    def _stages(self) -> list["ReduceProblem"]:
        return list(self.parts.values()) or [self]

    def overflow(self, counts: Callable[[Monoid], bool] = lambda _: True) -> str | None:
        """Says which result does not fit its type, among the monoids that `counts` accepts."""
        for stage in self._stages:
            if counts(stage.monoid) and stage._oracle.overflows:
                noun = "sum" if stage.monoid.name == "plus" else "product"
                return f"a {noun} does not fit {stage.monoid.type.name}"
        return None

    @property
    def wraps(self) -> bool:
        return bool(self.overflow(lambda part: part.op.is_integer_sum))

    @property
    def loss(self) -> str | None:
        inputs = [part.op.input for part in stages_of(self.monoid) if part.name not in _BITWISE]
        faults = (range_fault(self.matrix.values, input_type) for input_type in inputs)
        return next(filter(None, faults), None) or self.overflow()

    def require_expected(self, output: Vector) -> None:
        if self.expected:
            self.expected.require(output.values)

    @property
    def arguments(self) -> Arguments:
        matrix, slots = self.matrix, result_length(self.matrix, self.axis)
        return replace(
            arguments_for(SIGNATURE, matrix, matrix.arrays, slots=slots),
            value_dtype=self.monoid.type.dtype,
            choices={"monoid": self.monoid.name, "axis": self.axis},
            omitted=("present",) if self.axis == "all" else (),
        )

    def assemble(self, outputs: Arrays) -> Vector:
        result, length = outputs["values"], result_length(self.matrix, self.axis)
        oracle.require_length("result", result, np.empty(length, bool))
        return Vector(result, outputs.get("present", np.ones(1, bool)))

    def arrays_of(self, output: Vector) -> Arrays:
        return {"values": output.values, "present": output.present}

    def value(self, output: Vector) -> str | dict[str, Any] | None:
        return value_text(output.values[0]) if self.axis == "all" else None

    def stops_early(self, output: Vector) -> bool:
        """Whether the kernel may leave values unread."""
        if self.monoid == COUNT:
            return True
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
        """The result as one column."""
        slots = np.flatnonzero(output.present)
        return Coo((len(output.values), 1), slots, np.zeros_like(slots), output.values[slots])


def generator_options(options: Options) -> GeneratorOptions:
    monoid = options.definitions.monoid(MONOID.value_in(options), TYPES["fp64"], options.type)
    if monoid.type.kind == "b" and not monoid.op.user_defined:
        terminal_value = None if monoid.terminal is None else bool(monoid.terminal)
        return GeneratorOptions(replace(options, type=monoid.type), terminal_value)
    first = stages_of(monoid)[0].op
    if first.user_defined and not options.stored:
        return GeneratorOptions(replace(options, from_type=first.input))
    return GeneratorOptions(options)


def make(operand: Operand, options: Options) -> ReduceProblem:
    stored, axis = type_of(operand.tuples.values.dtype), AXIS.value_in(options)
    monoid = options.definitions.monoid(MONOID.value_in(options), stored, options.type)
    expect, rtol = EXPECT.value_in(options), RTOL.value_in(options)
    if expect is None and rtol is not None:
        raise InputError("--rtol needs --expect")
    if expect is not None and axis != "all":
        raise InputError("--expect takes one result, and so needs --axis all")
    expected = None if expect is None else expectation(expect, rtol, monoid.type)
    stages = [stage for stage in stages_of(monoid) if stage != COUNT]
    for stage in stages:
        if stage.op.user_defined:
            require_laws(stage)
    matrix = operand.csr(options, compact=axis == "all" and not reads(monoid, "i"))
    for input_type in dict.fromkeys(stage.op.input for stage in stages):
        operand.note_cast(matrix.values, input_type)
    problem = ReduceProblem(matrix, monoid, axis, expected)
    if cause := problem.overflow(lambda part: part.op.is_checked):
        lose(f"{operand.name}: {cause}", "give a wider --type, or --monoid plus to let it overflow")
    return problem


OPERATION = Operation(
    signature=SIGNATURE,
    examples=(
        "--monoid min --mtx matrices/poisson.mtx --expect -1",
        "--axis rows --gen rmat:16 --type fp32 --threads 1,2",
        "--monoid min,max,sum,count",
        "--define examples/definitions.toml --monoid argmin",
    ),
    make=make,
    parameters=(MONOID, AXIS, EXPECT, RTOL),
    generator_options=generator_options,
)
