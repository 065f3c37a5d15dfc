"""What `spbench info` finds out about a file."""

from typing import Any

import numpy as np

from spbench.core.matrix import Coo, choose_widths
from spbench.core.types import Array, type_of
from spbench.files.stored import Stored
from spbench.matrices.canonical import canonical, symmetry_of

_PICTURE_CHUNK = 1 << 20


def _order(rows: Array, cols: Array) -> str:
    for name, major, minor in (("row", rows, cols), ("col", cols, rows)):
        ties = major[1:] == major[:-1]
        if ((major[1:] > major[:-1]) | (ties & (minor[1:] >= minor[:-1]))).all():
            return name
    return "unsorted"


def _row_lengths(lengths: Array, rows: int) -> dict[str, Any]:
    """`lengths` may leave out empty rows. The histogram's classes are 0, 1, 2 to 3, 4 to 7, ..."""
    lengths = np.sort(lengths[lengths > 0])
    empty = rows - len(lengths)
    longest = int(lengths.max(initial=0))
    edges = [2**k for k in range(longest.bit_length() + 1)]
    counts = np.diff(np.searchsorted(lengths, edges)).tolist()
    # In order of length, the empty rows come first.
    middle_places = [(rows - 1) // 2, rows // 2] if rows else []
    middle = [int(lengths[k - empty]) if k >= empty else 0 for k in middle_places]
    return {
        "min": 0 if empty or not rows else int(lengths[0]),
        "median": sum(middle) / 2,
        "mean": int(lengths.sum()) / max(rows, 1),
        "max": longest,
        "empty": empty,
        "histogram": [
            {"from": low, "to": max(2 * low - 1, 0), "rows": count}
            for low, count in zip([0, *edges], [empty, *counts], strict=False)
        ],
    }


def describe(stored: Stored, threads: int | None = None) -> dict[str, Any]:
    tuples = stored.tuples
    m, n = tuples.shape
    value_size = tuples.values.itemsize
    merged = canonical(tuples, threads=threads)
    nnz = merged.csr.nnz
    in_file = tuples.count - stored.mirrored
    symmetry = symmetry_of(merged.to_coo()) if stored.symmetry == "general" else stored.symmetry
    widths = choose_widths(tuples.shape, nnz)
    return {
        "format": stored.format,
        "rows": m,
        "cols": n,
        "nnz": nnz,
        "tuples": tuples.count,
        "stored": in_file,
        "type": type_of(tuples.values.dtype).name,
        "pattern": stored.pattern,
        "symmetry": symmetry,
        "stored_symmetry": stored.symmetry,
        "duplicates": tuples.count - nnz,
        "order": _order(tuples.rows[:in_file], tuples.cols[:in_file]),
        "explicit_zeros": nnz - int(np.count_nonzero(merged.csr.values)),
        "row_lengths": _row_lengths(np.diff(merged.csr.row_ptr), m),
        "csr_bytes": (m + 1) * widths.ptr + nnz * (widths.index + value_size),
        "coo_bytes": nnz * (2 * widths.index + value_size),
    }


def _cell_numbers(indices: Array, size: int, cells: int) -> Array:
    return np.asarray(np.minimum((indices * (cells / size)).astype(np.intp), cells - 1))


def density(tuples: Coo, side: int) -> Array:
    """Counts the tuples in each cell of a grid shaped like the matrix, at most `side` long."""
    step = max(1.0, max(tuples.shape) / side)
    height, width = (max(min(size, 8), round(size / step), 1) for size in tuples.shape)
    counts = np.zeros(height * width, np.int64)
    for start in range(0, tuples.count, _PICTURE_CHUNK):
        chunk = slice(start, start + _PICTURE_CHUNK)
        y = _cell_numbers(tuples.rows[chunk], tuples.shape[0], height)
        x = _cell_numbers(tuples.cols[chunk], tuples.shape[1], width)
        counts += np.bincount(y * width + x, minlength=len(counts))
    return counts.reshape(height, width)
