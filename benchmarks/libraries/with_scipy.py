"""SciPy's tocsc as csr2csc. It allocates its result in each call."""

from types import SimpleNamespace
from typing import Any

from scipy import sparse


def prepare(p: SimpleNamespace) -> None:
    if p.base or not p.input.type:
        raise NotImplementedError
    arrays = p.input.values, p.input.col_idx, p.input.row_ptr
    p.state = sparse.csr_array(arrays, (p.rows, p.cols))


def csr2csc(p: SimpleNamespace) -> tuple[Any, ...]:
    result = p.state.tocsc()
    return result.indptr, result.indices, result.data
