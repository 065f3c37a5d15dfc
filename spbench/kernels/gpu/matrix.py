"""Sparse matrices whose arrays are on a device."""

from typing import NamedTuple

from spbench.core.matrix import Shape
from spbench.kernels.gpu.memory import Region


class DeviceCsr(NamedTuple):
    shape: Shape
    row_ptr: Region
    col_idx: Region
    values: Region
    base: int = 0


class DeviceTuples(NamedTuple):
    shape: Shape
    rows: Region
    cols: Region
    values: Region
    base: int = 0

    def transposed(self) -> "DeviceTuples":
        return DeviceTuples(self.shape[::-1], self.cols, self.rows, self.values, self.base)
