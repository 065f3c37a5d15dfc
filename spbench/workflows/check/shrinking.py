"""Makes a matrix on which a kernel fails as small as it can, in a limited time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from time import monotonic

import numpy as np

from spbench.core.matrix import Coo

_SECONDS = 5
_MOST_PARTS = 64


def _with_fewer_rows(matrix: Coo) -> Iterator[Coo]:
    """Without its empty rows, and then with just one before the others, or one after them."""
    used, rows = np.unique(matrix.rows, return_inverse=True)
    for before, after in ((0, 0), (0, 1), (1, 0)):
        size = before + len(used) + after
        if size < matrix.shape[0]:
            yield replace(matrix, shape=(size, matrix.shape[1]), rows=rows + before)


def _smaller(matrix: Coo) -> Iterator[Coo]:
    """The largest cuts come first."""
    yield from _with_fewer_rows(matrix)
    yield from (smaller.transposed() for smaller in _with_fewer_rows(matrix.transposed()))
    numbers, parts = np.arange(matrix.count), 1
    while parts < min(matrix.count + 1, _MOST_PARTS):
        parts *= 2
        for part in np.array_split(numbers, min(parts, matrix.count)):
            yield matrix.take(np.delete(numbers, part))


def shrink(matrix: Coo, still_fails: Callable[[Coo], bool]) -> Coo:
    deadline = monotonic() + _SECONDS
    while True:
        for smaller in _smaller(matrix):
            if monotonic() > deadline:
                return matrix
            if still_fails(smaller):
                matrix = smaller
                break
        else:
            return matrix
