"""csr2csc on a GPU: csr2coo, and then build's sort by the columns alone."""

from spbench.core.algebra import builtin_operator
from spbench.core.signature import Arguments, Arrays
from spbench.core.types import type_of
from spbench.kernels.gpu.build import GpuSorter
from spbench.kernels.gpu.csr2coo import csr2coo_launch
from spbench.kernels.gpu.device import Buffer, Transfers
from spbench.kernels.gpu.sort import DeviceTuples


class Transposer:
    """The sort always moves a value, so a pattern gets one byte for each entry."""

    def __init__(self, transfers: Transfers, arguments: Arguments) -> None:
        device, inputs, base = transfers.device, arguments.inputs, arguments.base
        rows, cols = arguments.shape
        self._output_names = list(arguments.outputs)
        row_ptr, col_idx = transfers.send(inputs["row_ptr"]), transfers.send(inputs["col_idx"])
        row_idx = Buffer(device, arguments.nnz, col_idx.dtype)
        if "values" in inputs:
            values = transfers.send(inputs["values"])
        else:
            values = Buffer(device, arguments.nnz).fill(0)
        self._expand = csr2coo_launch(device, row_ptr, row_idx, base)
        transposed = DeviceTuples((cols, rows), col_idx, row_idx, values, base)
        value_type = type_of(values.dtype)
        first = builtin_operator("first", value_type)
        self._sorter = GpuSorter(device, transposed, first, value_type, arguments.widths)
        self.module = self._sorter.module

    def run(self) -> None:
        self._expand()
        self._sorter.sort(by_row=False, by_col=True)

    def result(self) -> Arrays:
        arrays = self._sorter.result().arrays.values()
        return dict(zip(self._output_names, arrays, strict=False))
