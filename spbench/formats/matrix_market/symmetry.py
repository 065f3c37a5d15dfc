"""From the stored triangle to the whole matrix."""

from collections.abc import Callable

import numpy as np

from spbench.core.matrix import Coo
from spbench.core.ordering import run_starts, stable_order
from spbench.formats.matrix_market.header import Header
from spbench.formats.matrix_market.text import LineError


def _refuse_both_triangles(stored: Coo, line_of: Callable[[int], int]) -> None:
    rows, cols = stored.rows, stored.cols
    upper = rows < cols
    if not upper.any() or not (rows > cols).any():
        return
    low, high = np.minimum(rows, cols), np.maximum(rows, cols)
    order = stable_order(low, high)
    flips = np.setdiff1d(run_starts(upper[order]), run_starts(low[order], high[order]))
    if len(flips):
        k = int(order[flips].min())
        i, j = rows[k] + 1, cols[k] + 1
        cause = f"both triangles are given, at ({i}, {j}) and ({j}, {i})"
        raise LineError(line_of(k), f"{cause}; for a full matrix write general in the banner")


def _mirror(header: Header, stored: Coo, line_of: Callable[[int], int]) -> Coo:
    _refuse_both_triangles(stored, line_of)
    off_diagonal = stored.rows != stored.cols
    half = stored.take(off_diagonal)
    mirrored = half.values.conj() if header.symmetry == "hermitian" else half.values
    if header.symmetry == "skew-symmetric":
        faults = {"a skew-symmetric diagonal is not zero": ~off_diagonal & (stored.values != 0)}
        if header.type.kind == "i":
            cause = f"the negation of this value is outside {header.type.name}"
            faults[cause] = stored.values == header.type.limits[0]
        for cause, faulty in faults.items():
            if faulty.any():
                raise LineError(line_of(int(faulty.argmax())), cause)
        mirrored = -mirrored
    return Coo(
        stored.shape,
        np.concatenate([stored.rows, half.cols]),
        np.concatenate([stored.cols, half.rows]),
        np.concatenate([stored.values, mirrored], dtype=header.type.dtype, casting="unsafe"),
    )


def expand(header: Header, stored: Coo, line_of: Callable[[int], int]) -> Coo:
    """The mirrored tuples follow the stored ones. Zeros of the array format are no entries."""
    whole = stored if header.symmetry == "general" else _mirror(header, stored, line_of)
    return whole if header.index_items else whole.take(whole.values != 0)
