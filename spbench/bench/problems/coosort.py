"""How coosort is measured and verified."""

from functools import cached_property

import numpy as np

from spbench.bench.oracles import oracle
from spbench.bench.problems import Operation
from spbench.bench.problems.conversion import Conversion
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.core.matrix import Coo, Widths
from spbench.core.ordering import stable_order
from spbench.core.signature import Arguments, Arrays
from spbench.kernels.canonical import count_entries
from spbench.ops.coosort import SIGNATURE


class CoosortProblem(Conversion):
    is_strict_for_plugins = True

    def __init__(self, tuples: Coo, widths: Widths) -> None:
        inputs = {"row_idx": tuples.rows, "col_idx": tuples.cols}
        numbers = {"rows": tuples.shape[0], "cols": tuples.shape[1], "nnz": tuples.count}
        super().__init__(Arguments(SIGNATURE, widths, tuples.base, inputs, numbers))
        self.tuples = tuples

    @cached_property
    def nnz(self) -> int:
        return count_entries(self.tuples)

    @cached_property
    def expected(self) -> Arrays:
        rows, cols = self.tuples.rows, self.tuples.cols
        order = stable_order(rows, cols)
        return {"row_idx": rows[order], "col_idx": cols[order], "permutation": order}

    @property
    def nominal_bytes(self) -> int:
        """As rocSPARSE counts it, which sorts all three arrays in place."""
        return 2 * self.output_bytes

    def check(self, output: Arrays, strict: bool) -> None:
        order, expected = output["permutation"], self.expected
        oracle.require_length("permutation", order, expected["permutation"])
        if not strict and (order != expected["permutation"]).any():
            # A peer may leave duplicates in any order, so they are put in ours first.
            rows, cols = expected["row_idx"], expected["col_idx"]
            entries = np.cumsum((np.diff(rows, prepend=-1) != 0) | (np.diff(cols, prepend=-1) != 0))
            valid = np.clip(order, 0, len(order))
            output = output | {"permutation": order[stable_order(entries, valid)]}
        super().check(output, strict)

    def as_matrix(self, output: Arrays) -> Coo:
        moved = self.tuples.values[output["permutation"]]
        return Coo(self.tuples.shape, output["row_idx"], output["col_idx"], moved, self.tuples.base)


def make(operand: Operand, options: Options) -> CoosortProblem:
    tuples = operand.coo(options)
    return CoosortProblem(tuples, options.widths(tuples.shape, tuples.count))


OPERATION = Operation(
    signature=SIGNATURE,
    examples=("--gen laplace2d:300 --order shuffled --backend c,scipy",),
    make=make,
    takes_order=True,
)
