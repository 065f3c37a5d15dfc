"""What `spbench info` finds out about a matrix."""

from dataclasses import replace
from typing import Any

import numpy as np

from spbench.core.casts import store_as
from spbench.core.matrix import Coo, choose_widths
from spbench.core.types import TYPES, Array, type_of
from spbench.files.generators import generate
from spbench.files.inputs import Source
from spbench.files.reading import read_outline, read_stored
from spbench.files.stored import Reading, Stored
from spbench.kernels.canonical import count_entries, symmetry_of
from spbench.kernels.overflow import summed

_PICTURE_CHUNK = 1 << 20
_BLOCK_DIMS = (2, 3, 4, 8)


def load(source: Source, reading: Reading) -> Stored:
    if source.generated:
        return Stored(generate(source.text, reading.wanted or TYPES["fp64"]), format="generated")
    stored = read_stored(source.text, reading)
    if not reading.wanted:
        return stored
    return stored.with_values(store_as(stored.tuples.values, reading.wanted, source.text, ""))


def describe_header(path: str, reading: Reading) -> dict[str, Any]:
    """The names mean what they do in `describe`. None stands for what the header does not say."""
    outline = read_outline(path, reading)
    m, n = outline.shape or (None, None)
    return {
        "format": outline.format,
        "rows": m,
        "cols": n,
        "stored": outline.count,
        "stored_at_most": outline.room if outline.count is None else outline.count,
        "type": outline.type.name if outline.type else None,
        "pattern": outline.pattern if outline.type else None,
        "stored_symmetry": outline.symmetry,
    }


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


def _band_and_diagonal(entries: Coo) -> dict[str, Any]:
    offsets = entries.cols - entries.rows
    on_diagonal = entries.values[offsets == 0]
    return {
        "bandwidth": {"lower": -int(offsets.min(initial=0)), "upper": int(offsets.max(initial=0))},
        "diagonal": {
            "entries": len(on_diagonal),
            "zeros": len(on_diagonal) - int(np.count_nonzero(on_diagonal)),
            "missing": min(entries.shape) - len(on_diagonal),
        },
    }


def _bsr_fill(entries: Coo, block_dim: int, threads: int | None) -> float | None:
    """The share of the values in BSR's blocks that are entries."""
    if not entries.count:
        return None
    m, n = (-(-size // block_dim) for size in entries.shape)
    rows, cols = entries.rows // block_dim, entries.cols // block_dim
    blocks = count_entries(replace(entries, shape=(m, n), rows=rows, cols=cols), threads)
    return entries.count / (blocks * block_dim**2)


def describe(stored: Stored, threads: int | None = None) -> dict[str, Any]:
    tuples = stored.tuples
    m, n = tuples.shape
    value_size = tuples.values.itemsize
    merged = summed(tuples, threads, advice="give a wider --type")
    nnz = merged.csr.nnz
    in_file = tuples.count - stored.mirrored
    entries = merged.to_coo()
    row_lengths = _row_lengths(np.diff(merged.csr.row_ptr), m)
    symmetry = symmetry_of(entries, threads) if stored.symmetry == "general" else stored.symmetry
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
        "row_lengths": row_lengths,
        "csr_bytes": (m + 1) * widths.ptr + nnz * (widths.index + value_size),
        "coo_bytes": nnz * (2 * widths.index + value_size),
        **_band_and_diagonal(entries),
        "ell_padding": 1 - nnz / (m * row_lengths["max"]) if nnz else None,
        "bsr_fill": {str(dim): _bsr_fill(entries, dim, threads) for dim in _BLOCK_DIMS},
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
