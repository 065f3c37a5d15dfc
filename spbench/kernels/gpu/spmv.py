"""spmv on a GPU, for CSR."""

from functools import cache
from typing import Any

import numpy as np

from spbench.core.types import type_of
from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays, float64, int32
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.matrix import DeviceCsr
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.module import Module, load_for_widths
from spbench.kernels.gpu.queue import BrokenArraysError, Queue
from spbench.kernels.gpu.row_sums import ROW_MACROS, ROW_MEMBERS, sum_rows

SPMV_CSR = Family(
    "spmv_csr",
    ROW_MEMBERS
    + arrays("const spb_index", "col_idx")
    + arrays("const spb_value", "values", "x")
    + arrays("spb_value", "y")
    + float64("alpha", "alpha_imag", "beta", "beta_imag")
    + int32("conjugates"),
    macros=ROW_MACROS,
    by_widths=True,
)


@cache
def _module(device: Device, ptr: np.dtype[Any], index: np.dtype[Any], dtype: Any) -> Module:
    return load_for_widths(device, SPMV_CSR, ptr.itemsize, index.itemsize, source=type_of(dtype))


def spmv_module(device: Device, matrix: DeviceCsr) -> Module:
    return _module(device, matrix.row_ptr.dtype, matrix.col_idx.dtype, matrix.values.dtype)


def multiply(
    queue: Queue,
    matrix: DeviceCsr,
    x: Region,
    y: Region,
    alpha: complex = 1,
    beta: complex = 0,
    conjugates: bool = False,
    has_long_rows: bool = True,
) -> None:
    """Updates `y` in place. A wrong pointer or column is reported."""
    _, row_ptr, col_idx, values, base = matrix
    if values.size and not x.size:
        raise BrokenArraysError("a matrix with no columns has entries")
    members = {
        "row_ptr": row_ptr,
        "col_idx": col_idx,
        "values": values,
        "nnz": values.size,
        "base": base,
        "x": x,
        "y": y,
        "alpha": alpha.real,
        "alpha_imag": alpha.imag,
        "beta": beta.real,
        "beta_imag": beta.imag,
        "conjugates": conjugates,
    }
    sum_rows(queue, spmv_module(queue.device, matrix), members, y.dtype.itemsize, has_long_rows)
