"""Generated matrices. They never change between releases or machines: tests pin their digests."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spbench.core.errors import InputError, unknown
from spbench.core.matrix import Coo, Shape, choose_widths
from spbench.core.memory import require_memory
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import TYPES, Array, ValueType
from spbench.native.random import rmat_edges, uniform

FORMS = {
    "laplace2d": "laplace2d:N",
    "laplace3d": "laplace3d:N",
    "rmat": "rmat:SCALE[,EDGES_PER_ROW]",
    "uniform": "uniform:ROWS,COLS,TUPLES",
}
_LARGEST = 2**62
_BYTES_PER_TUPLE = 40  # while it is being drawn


def _random_values(count: int, of: ValueType, seed: int, purpose: str) -> Array:
    """Floats of magnitude 0.5 to 1.5; odd integers of magnitude 3 to 99, which reach no monoid's
    terminal value; either bool."""
    if of.kind == "c":
        parts = [_random_values(count, TYPES["fp64"], seed, purpose + part) for part in "ri"]
        return np.asarray(parts[0] + 1j * parts[1], of.dtype)
    if of.kind == "b":
        return uniform(seed, purpose, 2, count).astype(bool)
    if of.kind == "f":
        values = uniform(seed, purpose, 2**53, count) * 2.0**-52 - 1
        values += np.copysign(0.5, values)
        return values.astype(of.dtype, copy=False)
    odd = np.arange(3, 100, 2, dtype=of.dtype)
    choices = odd if of.kind == "u" else np.concatenate([odd, -odd])
    return np.asarray(choices[uniform(seed, purpose, len(choices), count)])


def _random_tuples(shape: Shape, rows: Array, cols: Array, of: ValueType, seed: int) -> Coo:
    index = choose_widths(shape, 0, base=1).index_dtype
    values = _random_values(len(rows), of, seed, "values")
    if of.kind in "iu" and len(rows):
        # Sums of duplicates would reach terminal values, so each group's first value takes up
        # the others: the group then sums to one ordinary draw.
        order = stable_order(rows, cols)
        starts = run_starts(rows[order], cols[order])
        firsts = order[starts]
        values[firsts] += values[firsts] - np.add.reduceat(values[order], starts, dtype=of.dtype)
    return Coo(shape, rows.astype(index), cols.astype(index), values)


def _laplace(dimensions: int, n: int, of: ValueType) -> Coo:
    size, points = n**dimensions, 2 * dimensions + 1
    _require_room(size * points)
    rows = np.arange(size, dtype=choose_widths((2 * size, 0), 0).index_dtype)
    steps = [n**axis for axis in range(dimensions)]
    offsets = np.array([*(-step for step in reversed(steps)), 0, *steps], rows.dtype)
    inside = np.ones((size, points), bool)
    for axis, step in enumerate(steps):
        place = rows // step % n
        inside[:, dimensions - 1 - axis] = place > 0
        inside[:, dimensions + 1 + axis] = place < n - 1
    weights = np.full(points, 1 if of.kind in "bu" else -1).astype(of.dtype)
    weights[dimensions] = 2 * dimensions
    return Coo(
        (size, size),
        np.broadcast_to(rows[:, None], inside.shape)[inside],
        (rows[:, None] + offsets)[inside],
        np.broadcast_to(weights, inside.shape)[inside],
    )


def _rmat(of: ValueType, seed: int, scale: int, edges_per_row: int = 16) -> Coo:
    if scale > 62:
        raise InputError("the scale of rmat is at most 62")
    size = 1 << scale
    _require_room(size * edges_per_row)
    return _random_tuples((size, size), *rmat_edges(seed, scale, size * edges_per_row), of, seed)


def _uniform(of: ValueType, seed: int, m: int, n: int, count: int) -> Coo:
    if count and not (m and n):
        raise InputError(f"a {m} by {n} matrix cannot hold {count} tuples")
    _require_room(count)
    rows, cols = uniform(seed, "rows", m, count), uniform(seed, "cols", n, count)
    return _random_tuples((m, n), rows, cols, of, seed)


def _require_room(count: int) -> None:
    require_memory(count * _BYTES_PER_TUPLE, f"generating {count:,} tuples")


_GENERATORS: dict[str, tuple[tuple[int, ...], Callable[..., Coo]]] = {
    "laplace2d": ((1,), lambda of, seed, n: _laplace(2, n, of)),
    "laplace3d": ((1,), lambda of, seed, n: _laplace(3, n, of)),
    "rmat": ((1, 2), _rmat),
    "uniform": ((3,), _uniform),
}


def generate(spec: str, of: ValueType, seed: int = 0, avoid: bool | None = None) -> Coo:
    """Both bools are terminal for some monoid, so the caller says which one to `avoid`."""
    name, _, rest = spec.lower().partition(":")
    if (name := name.strip()) not in _GENERATORS:
        raise unknown("generator", name, FORMS.values())
    arities, make = _GENERATORS[name]
    words = [word.strip() for word in rest.split(",")]
    numbers = [int(word) for word in words if re.fullmatch(r"[0-9]{1,19}", word)]
    if len(numbers) != len(words) or len(numbers) not in arities or max(numbers) > _LARGEST:
        raise InputError(f"cannot generate {spec!r}: write {FORMS[name]}, with whole numbers")
    tuples = make(of, seed, *numbers)
    if of.kind == "b" and avoid is not None:
        return replace(tuples, values=np.full(tuples.count, not avoid))
    return tuples
