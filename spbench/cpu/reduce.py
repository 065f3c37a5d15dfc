"""reduce on the CPU."""

import numpy as np

from spbench.compiler.encoding import Spec
from spbench.core.algebra import Monoid
from spbench.core.matrix import Csr, Vector
from spbench.core.memory import require_memory
from spbench.core.types import type_of
from spbench.cpu.call import Call


def result_length(matrix: Csr, axis: str) -> int:
    return {"all": 1, "rows": matrix.shape[0], "cols": matrix.shape[1]}[axis]


def empty_result(matrix: Csr, monoid: Monoid, axis: str) -> Vector:
    """A scalar is a vector of one slot, always present."""
    length = result_length(matrix, axis)
    require_memory(length * (monoid.type.size + 1), f"a result of {length:,} values")
    return Vector(np.zeros(length, monoid.type.dtype), np.ones(length, bool))


def reduce_call(
    matrix: Csr, monoid: Monoid, axis: str, out: Vector, threads: int, jit: str
) -> Call:
    return Call(
        Spec(f"reduce_{axis}", monoid, type_of(matrix.values.dtype)),
        threads,
        jit,
        values=matrix.values,
        row_ptr=matrix.row_ptr,
        col_idx=matrix.col_idx,
        ptr_bytes=matrix.row_ptr.itemsize,
        index_bytes=matrix.col_idx.itemsize,
        base=matrix.base,
        result=out.values,
        present=out.present,
    )
