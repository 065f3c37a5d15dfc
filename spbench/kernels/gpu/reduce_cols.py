"""reduce per column on a GPU: sort the values by their columns, and reduce as for rows.

Atomics would need no sort, but a float sum would then change from run to run.
"""

from dataclasses import replace

from spbench.core.algebra import Monoid, reads
from spbench.core.errors import InputError
from spbench.core.matrix import Csr
from spbench.kernels.gpu.coo2csr import coo2csr_launch
from spbench.kernels.gpu.csr2coo import csr2coo_launch
from spbench.kernels.gpu.device import Buffer, Transfers
from spbench.kernels.gpu.families import OUTSIDE
from spbench.kernels.gpu.module import BlockValues
from spbench.kernels.gpu.reduce import LineReduction
from spbench.kernels.gpu.sort import DeviceTuples, RadixSort


class ColumnReduction(LineReduction):
    """The column indices serve as the sort's keys just as they are, with their base."""

    def __init__(self, transfers: Transfers, matrix: Csr, monoid: Monoid) -> None:
        device, widths, base = transfers.device, matrix.widths, matrix.base
        rows, cols = matrix.shape
        col_idx, values = transfers.send(matrix.col_idx), transfers.send(matrix.values)
        # The look at the tuples checks both indices, so the column stands in for the row too.
        tuples = DeviceTuples((cols, cols), col_idx, col_idx, values, base)
        sort = RadixSort(tuples, col_idx, widths)
        if sort.inspect() & OUTSIDE:
            raise InputError(f"a column index lies outside the {rows} by {cols} matrix")
        key_bits = max(cols - 1 + base, 0).bit_length()
        by_column = sort.plan(0, key_bits)
        col_ptr = Buffer(device, cols + 1, widths.ptr_dtype)
        steps = [*by_column.launches, coo2csr_launch(device, by_column.keys, col_ptr, base)]
        entries: BlockValues = {"values": by_column.values, "col_idx": by_column.keys}

        if reads(monoid, "i"):  # The sort is stable, so a second one moves the rows the same way.
            row_idx = Buffer(device, values.size, col_idx.dtype)
            expand = csr2coo_launch(device, transfers.send(matrix.row_ptr), row_idx, base)
            row_sort = RadixSort(replace(tuples, values=row_idx), col_idx, widths)
            rows_by_column = row_sort.plan(0, key_bits)
            steps += [expand, *rows_by_column.launches]
            entries["row_idx"] = rows_by_column.values
        super().__init__(matrix, monoid, col_ptr, entries, steps)
