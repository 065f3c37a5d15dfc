"""csr2csc on a GPU: csr2coo, and then build's sort by the columns alone."""

from spbench.core.algebra import builtin_operator
from spbench.core.matrix import Csr
from spbench.core.types import TYPES, type_of
from spbench.gpu.build import DeviceTuples, GpuSorter
from spbench.gpu.csr2coo import choose_algorithm, csr2coo_launch
from spbench.gpu.device import Buffer, Transfers


class Transposer:
    """The sort always moves a value, so a pattern gets one byte for each entry."""

    def __init__(self, link: Transfers, matrix: Csr, with_values: bool) -> None:
        device, nnz = link.device, matrix.nnz
        of = type_of(matrix.values.dtype) if with_values else TYPES["uint8"]
        values = link.send(matrix.values) if with_values else Buffer(device, nnz).fill(0)
        rows, way = (
            Buffer(device, nnz, matrix.col_idx.dtype),
            choose_algorithm(matrix.shape[0], nnz),
        )
        tuples = DeviceTuples(
            matrix.shape[::-1], link.send(matrix.col_idx), rows, values, matrix.base
        )
        self._expand = csr2coo_launch(device, link.send(matrix.row_ptr), rows, matrix.base, way)
        self._sorter = GpuSorter(device, tuples, builtin_operator("first", of), of, matrix.widths)
        self.module = self._sorter.module

    def run(self) -> None:
        self._expand()
        self._sorter.sort(by_row=False, by_col=True)

    def result(self) -> Csr:
        return self._sorter.result()
