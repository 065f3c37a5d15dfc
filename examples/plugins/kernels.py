"""A plugin in Python. Run it with: spbench csr2coo --plugin mine=examples/plugins/kernels.py"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def prepare(p: Any) -> None:
    """Untimed: decline what the kernels cannot do, and keep any work space in p.state."""
    if p.op in ("build", "rebuild") and (
        p.dup != "plus" or p.base or p.input.type != p.output.type
    ):
        raise NotImplementedError("only zero-based sums, with no cast")
    if p.op in ("spmv", "spmm") and (p.layout != "csr" or p.base):
        raise NotImplementedError("only zero-based CSR")
    if p.op == "spgemm" and p.base:
        raise NotImplementedError("only zero-based CSR")
    if p.op == "rebuild":  # The plan is each tuple's entry.
        positions = np.stack([p.input.row_idx, p.input.col_idx])
        p.state = np.unique(positions, axis=1, return_inverse=True)[1].ravel()
    if p.op == "csr2coo":
        p.state = np.arange(p.base, p.rows + p.base, dtype=p.output.row_idx.dtype)


def free(p: Any) -> None:
    p.state = None


def csr2coo(p: Any) -> None:
    """A kernel may fill the arrays of p.output..."""
    p.output.row_idx[:] = np.repeat(p.state, np.diff(p.input.row_ptr))


def build(p: Any) -> tuple[NDArray[Any], ...]:
    """...or return its own, as build must."""
    tuples = p.input.values, (p.input.row_idx, p.input.col_idx)
    matrix = sparse.coo_array(tuples, (p.rows, p.cols)).tocsr()
    return matrix.indptr, matrix.indices, matrix.data


def rebuild(p: Any) -> None:
    p.output.values[:] = 0
    np.add.at(p.output.values, p.state, p.input.values)


def spmv(p: Any) -> None:
    """It updates p.y in place, which holds garbage if beta is 0."""
    arrays = p.input.values, p.input.col_idx, p.input.row_ptr
    product = p.alpha * (sparse.csr_array(arrays, (p.rows, p.cols)) @ p.x)
    p.y[:] = product + p.beta * p.y if p.beta else product


def spmm(p: Any) -> None:
    """p.x and p.y are flat, and hold their p.nrhs columns by rows."""
    arrays = p.input.values, p.input.col_idx, p.input.row_ptr
    block = sparse.csr_array(arrays, (p.rows, p.cols)) @ p.x.reshape(p.cols, p.nrhs)
    p.y[:] = p.alpha * block.ravel() + (p.beta * p.y if p.beta else 0)


def spgemm(p: Any) -> None:
    """B is p.second. p.output has room for exactly C's entries, with those that cancel."""
    a, b = p.input, p.second
    lengths = np.diff(b.row_ptr)[a.col_idx]
    ends = np.cumsum(lengths)
    places = np.arange(lengths.sum()) + np.repeat(b.row_ptr[a.col_idx + 1] - ends, lengths)
    rows = np.repeat(np.repeat(np.arange(p.rows), np.diff(a.row_ptr)), lengths)
    terms = np.repeat(a.values, lengths) * b.values[places]
    c = sparse.coo_array((terms, (rows, b.col_idx[places])), (p.rows, p.second_cols)).tocsr()
    p.output.row_ptr[:], p.output.col_idx[:], p.output.values[:] = c.indptr, c.indices, c.data
