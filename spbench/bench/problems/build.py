"""How build is measured and verified."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from spbench.bench.oracles.building import BuildOracle
from spbench.bench.problems import GeneratorOptions, Operation
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options, Parameter
from spbench.bench.problems.problem import Problem, index_params
from spbench.core.algebra import OPERATOR_NAMES
from spbench.core.casts import range_fault
from spbench.core.loss import lose
from spbench.core.matrix import Coo, Csr, require_row_pointers
from spbench.core.signature import Arguments, Arrays
from spbench.core.types import TYPES, Array, type_of
from spbench.kernels.canonical import count_entries, refuse_duplicates
from spbench.kernels.job import Traffic
from spbench.kernels.overflow import build_overflow
from spbench.kernels.requests import Build
from spbench.ops.build import SIGNATURE

DUP = Parameter(
    "dup",
    None,
    f"How duplicates are combined, in input order: {' '.join(OPERATOR_NAMES)}. Default: their "
    "sum, which is refused if it is an integer and does not fit. plus wraps around instead.",
    "OP[:TYPE]",
    usual=tuple(OPERATOR_NAMES),
    tried=("plus", "max", "first", "minus"),
)


@dataclass(frozen=True)
class BuildProblem(Build, Problem):
    @cached_property
    def oracle(self) -> BuildOracle:
        return BuildOracle(self.tuples, self.dup)

    @cached_property
    def nnz(self) -> int:
        require_row_pointers(self.tuples.shape, self.widths)
        return count_entries(self.tuples)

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

    @property
    def read_arrays(self) -> tuple[Array, ...]:
        return self.tuples.rows, self.tuples.cols, self.tuples.values

    def check(self, output: Csr, strict: bool) -> None:
        self.oracle.check(output, self.target, self.widths, strict)

    @cached_property
    def overflow(self) -> str | None:
        return build_overflow(self.tuples, self.dup) if self.nnz < self.tuples.count else None

    @property
    def wraps(self) -> bool:
        return self.dup.is_integer_sum and bool(self.overflow)

    @property
    def loss(self) -> str | None:
        if cause := range_fault(self.tuples.values, self.dup.input) or self.overflow:
            return cause
        if self.dup.type == self.target:
            return None
        return range_fault(self.oracle.csr(self.dup.type, self.widths).values, self.target)

    @property
    def arguments(self) -> Arguments:
        tuples = self.tuples
        inputs = {"row_idx": tuples.rows, "col_idx": tuples.cols, "values": tuples.values}
        numbers = {"rows": tuples.shape[0], "cols": tuples.shape[1], "nnz": tuples.count}
        choices = {"dup": self.params["dup"]}
        return Arguments(
            SIGNATURE, self.widths, tuples.base, inputs, numbers, self.target.dtype, choices
        )

    def assemble(self, outputs: Arrays) -> Csr:
        row_ptr, col_idx, merged = outputs.values()
        nnz = max(int(row_ptr[-1]) - self.tuples.base, 0) if len(row_ptr) else 0
        return Csr(self.tuples.shape, row_ptr, col_idx[:nnz], merged[:nnz], self.tuples.base)

    def arrays_of(self, output: Csr) -> Arrays:
        return output.arrays

    def as_matrix(self, output: Csr) -> Coo:
        return output.to_coo()


def generator_options(options: Options) -> GeneratorOptions:
    dup, _ = options.definitions.dup(DUP.value_in(options), TYPES["fp64"], options.type)
    if dup.user_defined and not options.stored:
        return GeneratorOptions(replace(options, from_type=dup.input))
    return GeneratorOptions(options)


def make(operand: Operand, options: Options) -> BuildProblem:
    stored = type_of(operand.tuples.values.dtype)
    dup, target = options.definitions.dup(DUP.value_in(options), stored, options.type)
    tuples = operand.coo(options)
    problem = BuildProblem(tuples, dup, target, options.widths(tuples.shape, tuples.count))
    if problem.nnz < tuples.count and dup.name == "error":
        refuse_duplicates(tuples)
    if dup.is_checked and not operand.generated and problem.wraps:
        lose(f"{operand.name}: {problem.overflow}", "give a wider --type, or --dup plus to wrap")
    operand.note_cast(tuples.values, dup.input)
    if dup.type != target:
        operand.note_cast(problem.oracle.csr(dup.type, problem.widths).values, target)
    return problem


OPERATION = Operation(
    signature=SIGNATURE,
    examples=(
        "--mtx matrices/assembly.mtx --dup max --save built.mtx",
        "--gen laplace3d:64 --order shuffled --backend c,scipy",
    ),
    make=make,
    parameters=(DUP,),
    takes_order=True,
    generator_options=generator_options,
)
