"""Writes a graph for METIS, or names the flags that make a matrix one."""

from collections.abc import Callable
from functools import partial
from typing import IO

import numpy as np

from spbench.core.matrix import Coo, Shape
from spbench.core.types import Array
from spbench.files.flow.arrays import pointers_of
from spbench.files.flow.batches import Batches, whole_rows
from spbench.files.flow.faults import FormatError
from spbench.files.flow.parallel import in_parallel
from spbench.files.flow.stored import Output
from spbench.files.flow.symmetry import first_asymmetry
from spbench.files.formats.metis.reader import row_ranges
from spbench.files.formats.text.writing import comment_lines, write_lines
from spbench.kernels.cpu.text import format_adjacency

_CHUNK_ITEMS = 1 << 18


def require_room(shape: Shape) -> None:
    if shape[0] != shape[1]:
        raise FormatError(f"a METIS graph is square, and this matrix is {shape[0]} by {shape[1]}")


def _has_bad_weight(batch: Coo) -> Array:
    """METIS is usually built with integers of 32 bits, and silently cuts larger ones short."""
    values = batch.values.astype(np.float64)
    return np.asarray(~((values >= 1) & (values < 2**31) & (values == np.floor(values))))


def _first(entries: Batches, is_faulty: Callable[[Coo], Array]) -> Coo | None:
    return next(iter(entries.where(is_faulty)), None)


def _place(row: int, col: int) -> str:
    return f"({row + 1}, {col + 1})"


def _require_graph(entries: Batches, pattern: bool, threads: int | None) -> None:
    """One refusal names every fault, so that the next try succeeds."""
    faults: dict[str, str] = {}
    if place := first_asymmetry(entries.map(Coo.as_structure, dtype=np.dtype(bool)), threads):
        faults["--symmetrize"] = f"{_place(*place)} has no mirror image"
    if loop := _first(entries, lambda batch: batch.rows == batch.cols):
        faults["--drop-diagonal"] = f"{_place(loop.rows[0], loop.cols[0])} is on the diagonal"
        entries = entries.where(lambda batch: batch.rows != batch.cols)
    if not pattern:
        if bad := _first(entries, _has_bad_weight):
            faults["--pattern"] = (
                f"{_place(bad.rows[0], bad.cols[0])} has the weight {bad.values[0]}"
            )
        elif "--symmetrize" not in faults and (place := first_asymmetry(entries, threads)):
            faults["--pattern"] = f"{_place(*place)} and its mirror image differ in weight"
    if faults:
        raise FormatError(
            "a METIS graph is symmetric, with no diagonal, and has whole weights from 1 to "
            f"2^31 - 1 or none. Counted from 1, {', and '.join(faults.values())}; "
            f"convert with {' '.join(faults)}"
        )


def _lines(row_ptr: Array, cols: Array, weights: Array | None, rows: tuple[int, int]) -> memoryview:
    return format_adjacency(row_ptr[rows[0] : rows[1] + 1], cols, weights)


def write(stream: IO[bytes], output: Output) -> None:
    matrix = output.matrix
    _require_graph(matrix, output.pattern, output.threads)
    header = f"{matrix.shape[0]} {matrix.count // 2}{'' if output.pattern else ' 001'}"
    write_lines(stream, [*comment_lines("%", output.comments), header])
    pointers, begin = pointers_of(matrix), 0
    for band in whole_rows(matrix):
        end = int(band.rows[-1]) + 1
        row_ptr, begin = pointers[begin : end + 1] - pointers[begin], end
        weights = None if output.pattern else band.values.astype(np.int64, copy=False)
        ranges = row_ranges(row_ptr, _CHUNK_ITEMS)
        stream.writelines(in_parallel(partial(_lines, row_ptr, band.cols, weights), ranges))
    stream.write(b"\n" * (matrix.shape[0] - begin))
