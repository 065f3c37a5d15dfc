"""The matrices on which kernels tend to go wrong."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from spbench.core.casts import cast
from spbench.core.matrix import Coo, Shape
from spbench.core.types import Array, ValueType
from spbench.cpu.random import uniform

_AWKWARD_SIZES = [size + step for size in (4, 8, 16, 32, 64, 256, 1024) for step in (-1, 0, 1)]
"""Around the widths of vectors, and the sizes of the parts that threads take."""
_RANDOM_MATRICES = 8


def _matrix(shape: Shape, rows: Array, cols: Array, seed: int) -> Coo:
    """Its values are whole numbers of both signs, which every type that is tried can hold."""
    return Coo(shape, rows, cols, uniform(seed, "values", 199, len(rows)) - 99)


def _random(shape: Shape, count: int, seed: int) -> Coo:
    rows, cols = uniform(seed, "rows", shape[0], count), uniform(seed, "cols", shape[1], count)
    return _matrix(shape, rows, cols, seed)


def _full_rows(shape: Shape, rows: list[int], seed: int) -> Coo:
    cols = np.arange(shape[1])
    return _matrix(shape, np.repeat(rows, shape[1]), np.tile(cols, len(rows)), seed)


def trial_matrices(seed: int) -> Iterator[tuple[str, Coo]]:
    """Each with its name. The first is an ordinary one, which any kernel should accept."""
    yield "a small square matrix", _random((12, 12), 60, seed)
    for rows, cols in ((5, 7), (0, 4), (4, 0), (0, 0)):
        yield f"an empty {rows} by {cols} matrix", _random((rows, cols), 0, seed)
    yield "a single entry", _random((1, 1), 1, seed)
    yield "a dense matrix", _full_rows((6, 6), list(range(6)), seed)
    yield "a matrix with empty first rows", _full_rows((5, 3), [3, 4], seed)
    yield "a matrix with empty last rows", _full_rows((5, 3), [0, 1], seed)
    yield "a matrix with one huge row", _full_rows((3, 20_011), [1], seed)
    yield "a matrix of one column", _random((301, 1), 200, seed)
    yield "a tall matrix", _random((5003, 7), 300, seed)
    yield "a wide matrix", _random((7, 70_001), 300, seed)
    yield "a matrix with many duplicates", _random((4, 3), 500, seed)
    for size in _AWKWARD_SIZES:
        yield f"a row of {size} entries", _full_rows((2, size), [size % 2], seed + size)
        yield f"a matrix of {size} rows", _random((size, size + 2), 3 * size, seed + size)
    for k in range(_RANDOM_MATRICES):
        rows, cols, per_row = (1 + uniform(seed, f"sizes {k}", 1000, 3)).tolist()
        yield f"random matrix {k + 1}", _random((rows, cols), rows * per_row // 50, seed + k)


def with_type(matrix: Coo, value_type: ValueType) -> Coo:
    """Whole numbers become fractions in a float type, so that lost precision shows, and get an
    imaginary part in a complex one."""
    values = matrix.values
    if values.dtype.kind in "iu" and value_type.kind in "fc":
        values = values / 7 + (values * 0.3j if value_type.kind == "c" else 0)
    return replace(matrix, values=cast(values, value_type))
