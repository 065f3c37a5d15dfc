"""rebuild: new values into a plan, which was made of the tuples' indices."""

from dataclasses import dataclass, replace
from functools import cached_property

from spbench.api.plan import plan
from spbench.core.arguments import Arguments, Arrays
from spbench.core.matrix import Csr
from spbench.core.signature import COLS, COO_INDICES, NNZ, ROWS, Number, Role, Signature, values
from spbench.core.types import Array
from spbench.ops import build
from spbench.problems.operand import Operand
from spbench.problems.options import Options
from spbench.problems.problem import Traffic

SIGNATURE = Signature(
    "rebuild",
    (*COO_INDICES, values("nnz")),
    (NNZ, ROWS, COLS, Number("entries", Role.POINTER)),
    outputs=(values("entries"),),
)
"""Here nnz counts the tuples. The output has a value for each entry, in the order of CSR."""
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
    help="Fold new values into a plan of the same tuples, as a Newton step or a time step does.",
    examples=("--gen fem3d:20 --backend c,scipy", "--mtx matrices/assembly.mtx --dup max"),
    function=plan,
    make=make,
)
