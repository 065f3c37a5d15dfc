"""csr2csc: CSR to CSC, which is to transpose it."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from spbench.api import scipy_results
from spbench.api.calls import checked_threads, device_call
from spbench.api.conversion import convert
from spbench.core.arguments import Arrays, arguments_for
from spbench.core.layer import trace
from spbench.core.matrix import Coo, Csr
from spbench.core.memory import require_memory
from spbench.core.ordering import stable_order
from spbench.core.residence import has_device_values
from spbench.core.signature import COLS, CSR, NNZ, ROWS, Signature, indices, pointers, values
from spbench.matrices.scipy_arrays import as_csr
from spbench.problems.conversion import Conversion
from spbench.problems.operand import Operand
from spbench.problems.operation import Operation
from spbench.problems.options import Options, Parameter
from spbench.verify import oracle

if TYPE_CHECKING:
    from scipy.sparse import csc_array

SIGNATURE = Signature(
    "csr2csc",
    inputs=CSR,
    numbers=(NNZ, ROWS, COLS),
    outputs=(pointers("col_ptr", "cols", "nnz"), indices("row_idx", "nnz", "rows"), values("nnz")),
    vectorised=False,
)
ACTION = Parameter(
    "action",
    "numeric",
    "numeric moves the values too, and symbolic moves only the pattern.",
    choices=("numeric", "symbolic"),
    tried=("numeric", "symbolic"),
)


def csr2csc(matrix: Any, *, backend: str = "c", threads: int | None = None) -> "csc_array":
    """Convert a SciPy CSR matrix to CSC, with the rows of each column in ascending order.

    The input's columns may be in any order. Its duplicates are kept, as by SciPy's `tocsc`.
    """
    trace("csr2csc", **locals())
    if has_device_values(matrix):
        return device_call(backend, threads).csr2csc(matrix)
    csr = as_csr(matrix, checked_threads(threads), canonical=backend != "c")
    numbers = {"rows": csr.shape[0], "cols": csr.shape[1], "nnz": csr.nnz}
    outputs = convert(SIGNATURE, csr.arrays, numbers, backend, threads)
    return scipy_results.compressed("csc", csr.shape, *outputs.values())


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
        col_ptr = oracle.pointers_of(tuples.cols, matrix.shape[1], matrix.base, matrix.widths)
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
    SIGNATURE,
    "Turn CSR into CSC with sorted rows, which is to transpose it.",
    ("--mtx matrices/poisson.mtx --backend all", "--gen rmat:14 --action symbolic"),
    csr2csc,
    make,
    (ACTION,),
    c_note="The columns of a row may be in any order, and duplicates are kept.",
)
