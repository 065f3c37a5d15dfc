"""Writes a METIS graph, or names the options that would make the matrix one."""

from itertools import pairwise
from typing import IO

import numpy as np

from spbench.core.matrix import Csr, Shape
from spbench.core.progress import share_listener
from spbench.core.types import Array
from spbench.cpu.text import format_adjacency
from spbench.files.stored import FormatError, Output
from spbench.files.text.relay import relay
from spbench.files.text.writing import comment_lines, write_lines
from spbench.matrices.canonical import Canonical, first_asymmetry

_CHUNK_ITEMS = 1 << 16


def _first_bad_weight(values: Array) -> int | None:
    """METIS is usually built with integers of 32 bits, and silently cuts larger ones short."""
    values = values.astype(np.float64)
    is_good = (values >= 1) & (values < 2**31) & (values == np.floor(values))
    return None if is_good.all() else int(is_good.argmin())


def require_room(shape: Shape) -> None:
    if shape[0] != shape[1]:
        raise FormatError(f"a METIS graph is square, and this matrix is {shape[0]} by {shape[1]}")


def _require_graph(matrix: Csr, pattern: bool, threads: int | None) -> None:
    """One refusal names every fault, so that the next try succeeds."""
    entries = Canonical(matrix, matrix.shape[0], threads=threads).to_coo()
    structure = entries.as_structure()
    faults: dict[str, str] = {}

    def place(k: int) -> str:
        return f"({entries.rows[k] + 1}, {entries.cols[k] + 1})"

    if (k := first_asymmetry(structure, threads)) is not None:
        faults["--symmetrize"] = f"{place(k)} has no mirror image"
    on_diagonal = entries.rows == entries.cols
    if on_diagonal.any():
        faults["--drop-diagonal"] = f"{place(int(on_diagonal.argmax()))} is on the diagonal"
    if not pattern:
        entries = entries.take(~on_diagonal) if on_diagonal.any() else entries
        if (k := _first_bad_weight(entries.values)) is not None:
            faults["--pattern"] = f"{place(k)} has the weight {entries.values[k]}"
        elif "--symmetrize" not in faults and (k := first_asymmetry(entries, threads)) is not None:
            faults["--pattern"] = f"{place(k)} and its mirror image differ in weight"
    if faults:
        raise FormatError(
            "a METIS graph is symmetric, with no diagonal, and has whole weights from 1 to "
            f"2^31 - 1 or none. Counted from 1, {', and '.join(faults.values())}; "
            f"convert with {' '.join(faults)}"
        )


def _row_ranges(row_ptr: Array) -> list[tuple[int, int]]:
    """Divides the rows into runs with about equally many entries and line ends."""
    work = row_ptr + np.arange(len(row_ptr))
    starts = np.searchsorted(work, np.arange(0, work[-1], _CHUNK_ITEMS))
    return list(pairwise(np.unique([*starts, len(row_ptr) - 1]).tolist()))


def _write_rows(stream: IO[bytes], matrix: Csr, weights: Array | None, threads: int | None) -> None:
    ranges = _row_ranges(matrix.row_ptr)[::-1]
    tell_share = share_listener()

    class Writer:
        def take(self) -> bool:
            self._begin, self._end = ranges.pop()
            return bool(ranges)

        def work(self) -> None:
            row_ptr = matrix.row_ptr[self._begin : self._end + 1]
            self._text = format_adjacency(row_ptr, matrix.col_idx, weights)

        def deliver(self) -> None:
            stream.write(self._text)
            if tell_share and matrix.nnz:
                tell_share(int(matrix.row_ptr[self._end]) / matrix.nnz)

    if ranges:
        relay(threads, Writer)


def write(stream: IO[bytes], output: Output) -> None:
    matrix = output.matrix
    assert isinstance(matrix, Csr)
    _require_graph(matrix, output.pattern, output.threads)
    header = f"{matrix.shape[0]} {matrix.nnz // 2}{'' if output.pattern else ' 001'}"
    write_lines(stream, [*comment_lines("%", output.comments), header])
    weights = None if output.pattern else matrix.values.astype(np.int64, copy=False)
    _write_rows(stream, matrix, weights, output.threads)
