"""How csr2csc is measured and verified."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from spbench.bench.problems import Operation
from spbench.bench.problems.conversion import Conversion
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options, Parameter
from spbench.core.machine import require_memory
from spbench.core.matrix import Coo, Csr
from spbench.core.ordering import pointers_of, stable_order
from spbench.core.signature import Arrays, arguments_for
from spbench.ops.csr2csc import SIGNATURE

ACTION = Parameter(
    "action",
    "numeric",
    "numeric moves the values too, and symbolic moves only the pattern.",
    choices=("numeric", "symbolic"),
    tried=("numeric", "symbolic"),
)


class Csr2cscProblem(Conversion):
    compressed_line = "column"

    def __init__(self, matrix: Csr, action: str = "numeric") -> None:
        omitted = ("values",) if action == "symbolic" else ()
        inputs = {name: array for name, array in matrix.arrays.items() if name not in omitted}
        arguments = arguments_for(SIGNATURE, matrix, inputs)
        super().__init__(replace(arguments, choices={"action": action}, omitted=omitted))
        self.matrix = matrix

    @cached_property
    def expected(self) -> Arrays:
        matrix = self.matrix
        tuples = matrix.to_coo().take(stable_order(matrix.col_idx, np.zeros(self.nnz, np.int8)))
        col_ptr = pointers_of(tuples.cols, matrix.shape[1], matrix.base, matrix.widths)
        arrays = {"col_ptr": col_ptr, "row_idx": tuples.rows, "values": tuples.values}
        return {name: arrays[name] for name in self.arguments.outputs}

    def as_matrix(self, output: Arrays) -> Coo:
        """The same matrix, in column order."""
        arrays = output["col_ptr"], output["row_idx"], output.get("values", np.ones(self.nnz, bool))
        return Csr(self.matrix.shape[::-1], *arrays, self.matrix.base).to_coo().transposed()


def make(operand: Operand, options: Options) -> Csr2cscProblem:
    cols = operand.tuples.shape[1]
    require_memory(24 * (cols + 1), f"the pointers of {cols:,} columns, with the oracle's,")
    return Csr2cscProblem(operand.csr(options), ACTION.value_in(options))


OPERATION = Operation(
    signature=SIGNATURE,
    examples=("--mtx matrices/poisson.mtx --backend all", "--gen rmat:14 --action symbolic"),
    make=make,
    parameters=(ACTION,),
)
