"""A plugin that has every operation, and so reads every array and number by its released name."""

import numpy as np
from scipy import sparse


def prepare(p):
    if p.base or p.ptr_bytes != 4 or p.index_bytes != 4 or p.threads < 1:
        raise NotImplementedError
    p.state = p.op


def free(p):
    p.state = None


def _csr(p):
    return sparse.csr_array((p.input.values, p.input.col_idx, p.input.row_ptr), (p.rows, p.cols))


def _arrays(matrix):
    matrix.sort_indices()
    return matrix.indptr, matrix.indices, matrix.data.ravel()


def build(p):
    assert (p.state, p.dup, p.input.type, p.output.type) == ("build", "plus", "fp64", "fp64")
    tuples = p.input.values, (p.input.row_idx, p.input.col_idx)
    return _arrays(sparse.coo_array(tuples, (p.rows, p.cols)).tocsr())


def reduce(p):
    assert (p.monoid, p.axis) == ("plus", "rows")
    p.output.values[:] = _csr(p).sum(axis=1)
    p.output.present[:] = np.diff(p.input.row_ptr) > 0


def csr2coo(p):
    p.output.row_idx[: p.output.count] = np.repeat(np.arange(p.rows), np.diff(p.input.row_ptr))


def coo2csr(p):
    p.output.row_ptr[:] = np.searchsorted(p.input.row_idx[: p.input.count], np.arange(p.rows + 1))


def csr2csc(p):
    p.output.col_ptr[:], p.output.row_idx[:], p.output.values[:] = _arrays(_csr(p).tocsc())


def coosort(p):
    order = np.lexsort((p.input.col_idx, p.input.row_idx))
    return p.input.row_idx[order], p.input.col_idx[order], order


def csrsort(p):
    rows = np.repeat(np.arange(p.rows), np.diff(p.input.row_ptr))
    p.output.permutation[:] = np.lexsort((p.input.col_idx, rows))
    p.output.col_idx[:] = p.input.col_idx[p.output.permutation]


def csr2ell(p):
    used = np.arange(p.ell_width) < np.diff(p.input.row_ptr)[:, None]
    cols, values = np.full(used.shape, -1), np.zeros(used.shape)
    cols[used], values[used] = p.input.col_idx, p.input.values
    return cols.T.ravel(), values.T.ravel()


def ell2csr(p):
    cols = p.input.col_idx.reshape(p.ell_width, p.rows).T
    values = p.input.values.reshape(p.ell_width, p.rows).T
    used = cols >= 0
    return np.append(0, used.sum(axis=1).cumsum()), cols[used], values[used]


def csr2bsr(p):
    return _arrays(_csr(p).tobsr((p.block_dim, p.block_dim)))


def bsr2csr(p):
    blocks = p.input.values.reshape(-1, p.block_dim, p.block_dim)
    matrix = sparse.bsr_array((blocks, p.input.col_idx, p.input.row_ptr), (p.rows, p.cols))
    return _arrays(matrix.tocsr())
