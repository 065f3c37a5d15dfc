"""How rebuild is measured and verified."""

from dataclasses import dataclass, replace
from functools import cached_property

from spbench.bench.problems import build
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.core.matrix import Csr
from spbench.core.signature import Arguments, Arrays
from spbench.core.types import Array
from spbench.kernels.job import Traffic
from spbench.ops.rebuild import SIGNATURE

_SLOT_BYTES = 4


@dataclass(frozen=True)
class RebuildProblem(build.BuildProblem):
    op = "rebuild"

    @property
    def traffic(self) -> Traffic:
        read = self.tuples.count * (_SLOT_BYTES + self.tuples.values.itemsize)
        return Traffic(read, self.nnz * self.target.size)

    @property
    def read_arrays(self) -> tuple[Array, ...]:
        return ()

    @property
    def arguments(self) -> Arguments:
        arguments = super().arguments
        numbers = {**arguments.numbers, "entries": self.nnz}
        return replace(arguments, signature=SIGNATURE, numbers=numbers)

    @cached_property
    def _pattern(self) -> Csr:
        return self.oracle.csr(self.target, self.widths)

    def assemble(self, outputs: Arrays) -> Csr:
        return replace(self._pattern, values=outputs["values"])


def make(operand: Operand, options: Options) -> RebuildProblem:
    built = build.make(operand, options)
    return RebuildProblem(built.tuples, built.dup, built.target, built.widths)


OPERATION = replace(
    build.OPERATION,
    signature=SIGNATURE,
    examples=("--gen fem3d:20 --backend c,scipy", "--mtx matrices/assembly.mtx --dup max"),
    make=make,
)
