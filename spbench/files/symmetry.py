"""From a stored triangle to the whole matrix."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spbench.core.matrix import Coo
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import type_of
from spbench.cpu.text import append_mirror_images
from spbench.files.stored import FormatError, Stored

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
    flips = np.setdiff1d(run_starts((rows < cols)[order]), run_starts(low[order], high[order]))
    if len(flips):
        k = int(order[flips].min())
        i, j = rows[k] + 1, cols[k] + 1
        cause = f"both triangles are given, at ({i}, {j}) and ({j}, {i})"
        raise FormatError(f"{cause}; a full matrix must be marked general", line_of(k))


def _require_negatable(stored: Coo, line_of: LineOf) -> None:
    of = type_of(stored.values.dtype)
    faults = {
        "a skew-symmetric diagonal is not zero": (stored.rows == stored.cols) & (stored.values != 0)
    }
    if of.kind == "i":
        faults[f"the negation of this value is outside {of.name}"] = stored.values == of.limits[0]
    for cause, faulty in faults.items():
        if faulty.any():
            raise FormatError(cause, line_of(int(faulty.argmax())))


def expand(stored: Stored, count: int | None = None, line_of: LineOf = lambda _: None) -> Stored:
    """With a `count`, only so many tuples are there, and the arrays have room for as many again."""
    tuples, symmetry = stored.tuples, stored.symmetry
    if symmetry == "general":
        return stored
    arrays = [tuples.rows, tuples.cols, tuples.values]
    if count is None:
        count, arrays = (
            tuples.count,
            [np.concatenate([each, np.empty_like(each)]) for each in arrays],
        )
    half = Coo(tuples.shape, arrays[0][:count], arrays[1][:count], arrays[2][:count])
    total, upper = append_mirror_images(arrays[0], arrays[1], arrays[2], count)
    if 0 < upper < total - count:
        _refuse_both_triangles(half, line_of)
    images = arrays[2][count:total]
    if symmetry == "skew-symmetric":
        _require_negatable(half, line_of)
        np.negative(images, out=images)
    elif symmetry == "hermitian" and images.dtype.kind == "c":
        np.conjugate(images, out=images)
    whole = Coo(tuples.shape, arrays[0][:total], arrays[1][:total], arrays[2][:total])
    return replace(stored, tuples=whole, mirrored=total - count)
