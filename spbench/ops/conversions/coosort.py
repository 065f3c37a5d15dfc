"""Sort tuples by row and then column, and give the permutation. Duplicates keep their order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spbench.core.matrix import Coo, Widths
from spbench.core.ordering import stable_order
from spbench.ops.build import count_entries
from spbench.problems.conversion import Conversion
from spbench.problems.operand import Operand
from spbench.problems.options import Options
from spbench.problems.problem import Arrays, Signature, Slot, Traffic
from spbench.verify import oracle

TAKES_ORDER = True
EXAMPLES = ("--gen laplace2d:300 --order shuffled --backend c,scipy",)


@dataclass(frozen=True)
class CoosortProblem(Conversion):
    op = "coosort"

    tuples: Coo
    widths: Widths

    @cached_property
    def nnz(self) -> int:
        return count_entries(self.tuples)

    @cached_property
    def signature(self) -> Signature:
        tuples, index = self.tuples, Slot(self.tuples.count, self.widths.index_dtype)
        inputs = {"row_idx": tuples.rows, "col_idx": tuples.cols}
        outputs = {
            "row_idx": index,
            "col_idx": index,
            "permutation": Slot(tuples.count, self.widths.ptr_dtype),
        }
        return Signature(tuples.shape, self.widths, tuples.base, inputs, outputs)

    @cached_property
    def expected(self) -> Arrays:
        rows, cols = self.tuples.rows, self.tuples.cols
        order = stable_order(rows, cols)
        return {"row_idx": rows[order], "col_idx": cols[order], "permutation": order}

    @property
    def traffic(self) -> Traffic:
        """As rocSPARSE counts it, which sorts all three arrays in place."""
        written = super().traffic.written
        return Traffic(written, written)

    def check(self, output: Arrays, strict: bool) -> None:
        order, due = output["permutation"], self.expected
        oracle.require_length("permutation", order, due["permutation"])
        if not strict and (order != due["permutation"]).any():  # duplicates may have any order
            rows, cols = due["row_idx"], due["col_idx"]
            entries = np.cumsum((np.diff(rows, prepend=-1) != 0) | (np.diff(cols, prepend=-1) != 0))
            valid = np.clip(order, 0, len(order))
            output = output | {"permutation": order[stable_order(entries, valid)]}
        super().check(output, strict)

    def as_matrix(self, output: Arrays) -> Coo:
        given = self.tuples
        values = given.values[output["permutation"]]
        return Coo(given.shape, output["row_idx"], output["col_idx"], values, given.base)


def make(operand: Operand, options: Options) -> CoosortProblem:
    tuples = operand.coo(options)
    return CoosortProblem(tuples, options.widths(tuples.shape, tuples.count))
