"""Generated matrices. They never change between releases or machines: tests pin their digests."""

import hashlib
import math
import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from spbench.core.errors import InputError, unknown
from spbench.core.machine import require_memory
from spbench.core.matrix import Coo, Shape, choose_widths
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import TYPES, Array, ValueType
from spbench.kernels.compiler.library import ffi, library
from spbench.kernels.cpu.call import handle_for


def _stream(seed: int, purpose: str) -> tuple[Any, int]:
    digest = hashlib.sha256(f"{seed}:{purpose}".encode()).digest()
    return handle_for(None), int.from_bytes(digest[:8], "little")


def uniform(seed: int, purpose: str, limit: int, count: int) -> Array:
    """`count` integers below `limit`, from a stream of their own for each purpose."""
    out = np.empty(count, np.int64)
    library().spb_uniform(*_stream(seed, purpose), limit, count, ffi.from_buffer(out))
    return out


def rmat_edges(seed: int, scale: int, count: int) -> tuple[Array, Array]:
    rows, cols = np.empty(count, np.int64), np.empty(count, np.int64)
    buffers = ffi.from_buffer(rows), ffi.from_buffer(cols)
    library().spb_rmat(*_stream(seed, "rmat"), scale, count, *buffers)
    return rows, cols


CORNERS = 8  # The nodes of a hexahedron.
MAX_GENES = 2**32
_CERTAIN = 2**30  # A probability of one. MAX_GENES of them still fit in an int64.


def hexahedra(side: int, dofs: int) -> tuple[Array, Array]:
    """Returns the rows and columns of the dense matrices of side^3 elements, each by rows."""
    nodes_per_side = side + 1
    index = choose_widths((nodes_per_side**3 * dofs, 0), 0, base=1).index_dtype

    def cube(length: int) -> Array:
        """Returns the nodes of a cube at the origin, in grid order."""
        z, y, x = np.ogrid[:length, :length, :length]
        return np.ravel((z * nodes_per_side + y) * nodes_per_side + x)

    nodes = cube(side)[:, None] + cube(2)
    unknowns = (nodes[:, :, None] * dofs + np.arange(dofs)).astype(index)
    per_element = CORNERS * dofs
    unknowns = unknowns.reshape(side**3, per_element)
    return np.repeat(unknowns, per_element), np.tile(unknowns, per_element).ravel()


def _bands(genes: int, per_cell: int) -> Array:
    """Splits the ranks of the genes into `per_cell` bands of equal weight, and returns their edges.

    A gene's weight is its chance to be in a cell. It falls as 1 / rank, but is at most one, so no
    band is empty.
    """
    ranks = np.arange(1, genes + 1)

    def weights(scale: int) -> Array:
        return np.minimum(scale // ranks, _CERTAIN)

    scales = range(genes * _CERTAIN + 1)
    scale = bisect_left(scales, per_cell * _CERTAIN, key=lambda scale: int(weights(scale).sum()))
    starts = np.searchsorted(np.cumsum(weights(scale)), np.arange(per_cell) * _CERTAIN, "right")
    return np.append(starts, genes)


def expressed_genes(seed: int, genes: int, cells: int, per_cell: int) -> tuple[Array, Array]:
    """Returns the rows and columns of `per_cell` distinct genes in each cell, in column order.

    Each cell takes one gene from each band, so its genes are distinct without drawing again.
    """
    index = choose_widths((genes, cells), 0, base=1).index_dtype
    edges = _bands(genes, per_cell)
    ranks = uniform(seed, "ranks", 2**62, cells * per_cell).reshape(cells, per_cell)
    ranks %= np.diff(edges)
    ranks += edges[:-1]
    gene_by_rank = np.argsort(uniform(seed, "genes", 2**62, genes), kind="stable").astype(index)
    rows = gene_by_rank[ranks]
    rows.sort(axis=1)
    return rows.ravel(), np.repeat(np.arange(cells, dtype=index), per_cell)


FORMS = {
    "laplace2d": "laplace2d:N[,NY]",
    "laplace3d": "laplace3d:N[,NY,NZ]",
    "fem3d": "fem3d:N[,DOFS]",
    "counts": "counts:GENES,CELLS,PER_CELL",
    "rmat": "rmat:SCALE[,EDGES_PER_ROW]",
    "uniform": "uniform:ROWS,COLS,TUPLES",
    "distinct": "distinct:ROWS,COLS,ENTRIES",
    "heavy": "heavy:ROWS,COLS,TUPLES",
}
_LARGEST = 2**62
_BYTES_PER_TUPLE = 40  # The peak while tuples are being drawn.


def _random_values(count: int, value_type: ValueType, seed: int, purpose: str) -> Array:
    """Floats have a magnitude of 0.5 to 1.5. Integers are odd, with a magnitude of 3 to 99, so that
    they reach no monoid's terminal value."""
    if value_type.kind == "c":
        parts = [_random_values(count, TYPES["fp64"], seed, purpose + part) for part in "ri"]
        return np.asarray(parts[0] + 1j * parts[1], value_type.dtype)
    if value_type.kind == "b":
        return uniform(seed, purpose, 2, count).astype(bool)
    if value_type.kind == "f":
        values = uniform(seed, purpose, 2**53, count) * 2.0**-52 - 1
        values += np.copysign(0.5, values)
        return values.astype(value_type.dtype, copy=False)
    odd = np.arange(3, 100, 2, dtype=value_type.dtype)
    choices = odd if value_type.kind == "u" else np.concatenate([odd, -odd])
    return np.asarray(choices[uniform(seed, purpose, len(choices), count)])


def _random_tuples(shape: Shape, rows: Array, cols: Array, value_type: ValueType, seed: int) -> Coo:
    index = choose_widths(shape, 0, base=1).index_dtype
    values = _random_values(len(rows), value_type, seed, "values")
    if value_type.kind in "iu" and len(rows):
        # Sums of duplicates would reach terminal values, so each group's first value is adjusted
        # until the group sums to what that value was.
        order = stable_order(rows, cols)
        starts = run_starts(rows[order], cols[order])
        firsts = order[starts]
        sums = np.add.reduceat(values[order], starts, dtype=value_type.dtype)
        values[firsts] += values[firsts] - sums
    return Coo(shape, rows.astype(index, copy=False), cols.astype(index, copy=False), values)


def _laplace(sides: tuple[int, ...], value_type: ValueType) -> Coo:
    dimensions = len(sides)
    size = math.prod(sides)
    points = 2 * dimensions + 1
    _require_room(size * points)
    rows = np.arange(size, dtype=choose_widths((2 * size, 0), 0).index_dtype)
    steps = [math.prod(sides[:axis]) if size else 1 for axis in range(dimensions)]
    offsets = np.array([*(-step for step in reversed(steps)), 0, *steps], rows.dtype)
    inside = np.ones((size, points), bool)
    for axis, step in enumerate(steps if size else ()):
        place = rows // step % sides[axis]
        inside[:, dimensions - 1 - axis] = place > 0
        inside[:, dimensions + 1 + axis] = place < sides[axis] - 1
    weights = np.full(points, 1 if value_type.kind in "bu" else -1).astype(value_type.dtype)
    weights[dimensions] = 2 * dimensions
    return Coo(
        (size, size),
        np.broadcast_to(rows[:, None], inside.shape)[inside],
        (rows[:, None] + offsets)[inside],
        np.broadcast_to(weights, inside.shape)[inside],
    )


def _no_tuples(shape: Shape, value_type: ValueType) -> Coo:
    return _random_tuples(shape, np.empty(0, np.int64), np.empty(0, np.int64), value_type, seed=0)


def _fem3d(value_type: ValueType, seed: int, side: int, dofs: int = 1) -> Coo:
    size = (side + 1) ** 3 * dofs
    count = side**3 * (CORNERS * dofs) ** 2
    if not count:
        return _no_tuples((size, size), value_type)
    _require_room(count)
    return _random_tuples((size, size), *hexahedra(side, dofs), value_type, seed)


def _counts(value_type: ValueType, seed: int, genes: int, cells: int, per_cell: int) -> Coo:
    if per_cell > genes:
        raise InputError(f"a cell cannot hold {per_cell} distinct genes out of {genes}")
    if genes > MAX_GENES:
        raise InputError(f"counts has at most {MAX_GENES:,} genes")
    count = cells * per_cell
    if not count:
        return _no_tuples((genes, cells), value_type)
    _require_room(count)
    require_memory(genes * _BYTES_PER_TUPLE, f"ranking {genes:,} genes")
    rows, cols = expressed_genes(seed, genes, cells, per_cell)
    return Coo((genes, cells), rows, cols, _random_values(count, value_type, seed, "values"))


def _rmat(value_type: ValueType, seed: int, scale: int, edges_per_row: int = 16) -> Coo:
    if scale > 62:
        raise InputError("the scale of rmat is at most 62")
    size = 1 << scale
    _require_room(size * edges_per_row)
    rows, cols = rmat_edges(seed, scale, size * edges_per_row)
    return _random_tuples((size, size), rows, cols, value_type, seed)


def _positions(seed: int, m: int, n: int, count: int) -> tuple[Array, Array]:
    if count and not (m and n):
        raise InputError(f"a {m} by {n} matrix cannot hold {count} tuples")
    _require_room(count)
    return uniform(seed, "rows", m, count), uniform(seed, "cols", n, count)


def _uniform(value_type: ValueType, seed: int, m: int, n: int, count: int) -> Coo:
    return _random_tuples((m, n), *_positions(seed, m, n, count), value_type, seed)


def _heavy(value_type: ValueType, seed: int, m: int, n: int, count: int) -> Coo:
    rows, cols = _positions(seed, m, n, count)
    rows[uniform(seed, "heavy", 2, count) == 1] = m // 2
    return _random_tuples((m, n), rows, cols, value_type, seed)


def _distinct(value_type: ValueType, seed: int, m: int, n: int, count: int) -> Coo:
    """Keeps the first `count` distinct positions that `uniform` draws."""
    if count > m * n:
        raise InputError(f"a {m} by {n} matrix cannot hold {count} entries")
    draws = count + count // 8
    while True:
        rows, cols = _positions(seed, m, n, draws)
        order = stable_order(rows, cols)
        firsts = np.sort(order[run_starts(rows[order], cols[order])])[:count]
        if len(firsts) == count:
            return _random_tuples((m, n), rows[firsts], cols[firsts], value_type, seed)
        draws *= 2


def _require_room(count: int) -> None:
    require_memory(count * _BYTES_PER_TUPLE, f"generating {count:,} tuples")


_GENERATORS: dict[str, tuple[tuple[int, ...], Callable[..., Coo]]] = {
    "laplace2d": ((1, 2), lambda value_type, seed, *sides: _laplace((sides * 2)[:2], value_type)),
    "laplace3d": ((1, 3), lambda value_type, seed, *sides: _laplace((sides * 3)[:3], value_type)),
    "fem3d": ((1, 2), _fem3d),
    "counts": ((3,), _counts),
    "rmat": ((1, 2), _rmat),
    "uniform": ((3,), _uniform),
    "distinct": ((3,), _distinct),
    "heavy": ((3,), _heavy),
}


def generate(spec: str, value_type: ValueType, seed: int = 0, avoid: bool | None = None) -> Coo:
    """For bool, `avoid` is the monoid's terminal value, and every value is then the other one."""
    name, _, rest = spec.lower().partition(":")
    if (name := name.strip()) not in _GENERATORS:
        raise unknown("generator", name, FORMS.values())
    argument_counts, make = _GENERATORS[name]
    words = [word.strip() for word in rest.split(",")]
    numbers = [int(word) for word in words if re.fullmatch(r"[0-9]{1,19}", word)]
    if len(numbers) != len(words) or len(numbers) not in argument_counts or max(numbers) > _LARGEST:
        raise InputError(f"cannot generate {spec!r}: write {FORMS[name]}, with whole numbers")
    tuples = make(value_type, seed, *numbers)
    if value_type.kind == "b" and avoid is not None:
        return replace(tuples, values=np.full(tuples.count, not avoid))
    return tuples
