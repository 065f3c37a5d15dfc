"""ell2csr: ELL to CSR."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from spbench.api import scipy_results
from spbench.api.conversion import convert
from spbench.core.arguments import Arrays
from spbench.core.errors import InputError
from spbench.core.layer import trace
from spbench.core.matrix import Coo, Csr
from spbench.core.residence import require_on_host
from spbench.core.signature import COLS, CSR, NNZ, ROWS, Signature
from spbench.matrices.scipy_arrays import checked_shape, index_array, value_array
from spbench.ops.csr2ell import ELL, ELL_WIDTH, Ell, EllProblem, ell_arrays, matrix_for_ell
from spbench.problems.operation import Operation
from spbench.problems.problem import Traffic

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SIGNATURE = Signature(
    "ell2csr",
    inputs=ELL,
    numbers=(NNZ, ROWS, COLS, ELL_WIDTH),
    outputs=CSR,
    size=NNZ,
    has_padded_input=True,
)


def ell_inputs(ell: Any) -> tuple[Arrays, dict[str, int]]:
    """A caller's ELL as flat arrays and numbers. Its columns are not checked yet."""
    if not isinstance(ell, tuple) or len(ell) != 3:
        raise InputError(
            f"expected the tuple (col_idx, values, shape), and got {type(ell).__name__}"
        )
    require_on_host("col_idx", ell[0])
    require_on_host("values", ell[1])
    col_idx, slots, shape = np.asarray(ell[0]), np.asarray(ell[1]), checked_shape(ell[2])
    if col_idx.ndim != 2 or col_idx.shape != slots.shape or len(col_idx) != shape[0]:
        raise InputError(
            f"col_idx and values must have one shape with {shape[0]} rows, "
            f"and have {col_idx.shape} and {slots.shape}"
        )
    inputs = {
        "col_idx": index_array(col_idx.ravel("F"), "col_idx"),
        "values": value_array(slots.ravel("F")),
    }
    numbers = {"rows": shape[0], "cols": shape[1], "ell_width": col_idx.shape[1]}
    return inputs, numbers


def ell2csr(ell: Ell, *, backend: str = "c", threads: int | None = None) -> "csr_array":
    """Convert ELL to a SciPy CSR array, dropping the padding.

    `ell` is `(col_idx, values, shape)`, as `csr2ell` returns it.
    """
    trace("ell2csr", **locals())
    inputs, numbers = ell_inputs(ell)
    shape = numbers["rows"], numbers["cols"]
    outputs = convert(SIGNATURE, inputs, numbers, backend, threads)
    return scipy_results.compressed("csr", shape, *outputs.values())


class Ell2csrProblem(EllProblem):
    def __init__(self, matrix: Csr) -> None:
        super().__init__(SIGNATURE, matrix, ell_arrays(matrix))

    @cached_property
    def expected(self) -> Arrays:
        return self.matrix.arrays

    @cached_property
    def traffic(self) -> Traffic:
        """Of the padding, only the column that ends each short row must be read."""
        matrix = self.matrix
        short_rows = int((np.diff(matrix.row_ptr) < self.arguments.numbers["ell_width"]).sum())
        read = matrix.col_idx.nbytes + matrix.values.nbytes + short_rows * matrix.widths.index
        return Traffic(read, self.output_bytes)

    def as_matrix(self, output: Arrays) -> Coo:
        return Csr(self.matrix.shape, **output, base=self.matrix.base).to_coo()


OPERATION = Operation(
    SIGNATURE,
    "Turn ELL into CSR, dropping its padding.",
    ("--mtx matrices/poisson.mtx --backend c,scipy",),
    ell2csr,
    lambda operand, options: Ell2csrProblem(matrix_for_ell(operand, options)),
    default_input="laplace3d:64",
    c_note="Padding has the column -1, and follows the entries of its row.",
)
