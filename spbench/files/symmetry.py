"""Expands a stored triangle to the whole matrix."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spbench.core.matrix import Coo
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import Array, type_of
from spbench.files.stored import FormatError, Stored
from spbench.kernels.cpu.text import append_mirror_images

LineOf = Callable[[int], int | None]


def require_possible(
    symmetry: str, shape: tuple[int, int], unsigned: bool, line: int | None
) -> None:
    if symmetry != "general" and shape[0] != shape[1]:
        raise FormatError(
            f"a {symmetry} matrix is {shape[0]} by {shape[1]}, which is not square", line
        )
    if symmetry == "skew-symmetric" and unsigned:
        raise FormatError("unsigned values and patterns cannot be skew-symmetric", line)


def _refuse_both_triangles(stored: Coo, line_of: LineOf) -> None:
    rows, cols = stored.rows, stored.cols
    low, high = np.minimum(rows, cols), np.maximum(rows, cols)
    order = stable_order(low, high)
    # Among the tuples of one pair of positions, find where the triangle changes.
    flips = np.setdiff1d(run_starts((rows < cols)[order]), run_starts(low[order], high[order]))
    if len(flips):
        k = int(order[flips].min())
        i, j = rows[k] + 1, cols[k] + 1
        cause = f"both triangles are given, at ({i}, {j}) and ({j}, {i})"
        raise FormatError(f"{cause}; a full matrix must be marked general", line_of(k))


def _require_negatable(stored: Coo, line_of: LineOf) -> None:
    value_type = type_of(stored.values.dtype)

    def refuse(is_faulty: Array, cause: str) -> None:
        if is_faulty.any():
            raise FormatError(cause, line_of(int(is_faulty.argmax())))

    on_diagonal = stored.rows == stored.cols
    refuse(on_diagonal & (stored.values != 0), "a skew-symmetric diagonal is not zero")
    if value_type.kind == "i":
        is_lowest = stored.values == value_type.limits[0]
        refuse(is_lowest, f"the negation of this value is outside {value_type.name}")


def expand(stored: Stored, count: int | None = None, line_of: LineOf = lambda _: None) -> Stored:
    """Appends the mirror images. With `count`, only the first `count` tuples are filled in, and the
    arrays already have room for as many again."""
    tuples, symmetry = stored.tuples, stored.symmetry
    if symmetry == "general":
        return stored
    rows, cols, values = tuples.rows, tuples.cols, tuples.values
    if count is None:
        count = tuples.count
        rows, cols, values = (
            np.concatenate([array, np.empty_like(array)]) for array in (rows, cols, values)
        )
    half = Coo(tuples.shape, rows[:count], cols[:count], values[:count])
    total, upper = append_mirror_images(rows, cols, values, count)
    if 0 < upper < total - count:
        _refuse_both_triangles(half, line_of)
    images = values[count:total]
    if symmetry == "skew-symmetric":
        _require_negatable(half, line_of)
        np.negative(images, out=images)
    elif symmetry == "hermitian" and images.dtype.kind == "c":
        np.conjugate(images, out=images)
    whole = Coo(tuples.shape, rows[:total], cols[:total], values[:total])
    return replace(stored, tuples=whole, mirrored=total - count)
