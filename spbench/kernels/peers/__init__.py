"""Other libraries as back ends, one file for each. Here is what several of them need."""

import numpy as np
from numpy.typing import DTypeLike

from spbench.core.matrix import Csr, Shape
from spbench.core.ordering import pointers_of
from spbench.core.signature import Arguments


def input_matrix(arguments: Arguments, stand_in: DTypeLike) -> Csr:
    """Missing values are ones of the type `stand_in`. Missing columns count up within each row."""
    inputs, base = arguments.inputs, arguments.base
    rows, cols = arguments.shape
    row_ptr = inputs.get("row_ptr")
    if row_ptr is None:
        row_ptr = pointers_of(inputs["row_idx"], rows, base, arguments.widths)
    col_idx = inputs.get("col_idx")
    if col_idx is None:
        row_lengths = np.diff(row_ptr)
        places = np.arange(base, arguments.nnz + base) - np.repeat(row_ptr[:-1], row_lengths)
        col_idx = (places + base).astype(arguments.widths.index_dtype)
        cols = max(cols, int(row_lengths.max(initial=0)))
    values = inputs["values"] if "values" in inputs else np.ones(arguments.nnz, stand_in)
    return Csr((rows, cols), row_ptr, col_idx, values, base)


def shape_in_blocks(arguments: Arguments) -> Shape:
    side = arguments.numbers["block_dim"]
    rows, cols = arguments.shape
    return (rows + side - 1) // side, (cols + side - 1) // side
