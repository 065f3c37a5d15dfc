"""A user's definition applied one value after another, by code that no kernel shares."""

from typing import Any

import numpy as np

from spbench.compiler.library import ffi, library
from spbench.compiler.plain import plain
from spbench.core.algebra import Algebra, operator_of
from spbench.core.casts import cast
from spbench.core.types import Array


def _buffer(array: Array | None, dtype: Any = None) -> Any:
    return ffi.NULL if array is None else ffi.from_buffer(np.ascontiguousarray(array, dtype))


def mapped(stage: Algebra, values: Array, rows: Array | None, cols: Array | None) -> Array:
    """Entries as the operator sees them. Positions that the map ignores may be None."""
    op = operator_of(stage)
    values = cast(values, op.input)
    if not op.map:
        return values
    out = np.zeros(len(values), op.type.dtype)
    given = _buffer(values), values.itemsize, _buffer(rows, np.int64), _buffer(cols, np.int64)
    library().spb_map_each(plain(stage).map, *given, len(values), _buffer(out), out.itemsize)
    return out


def running_totals(stage: Algebra, values: Array, starts: Array, first: Array | None) -> Array:
    """The fold of each segment up to each of its values, from `first` if that is given."""
    totals = np.zeros_like(values)
    given = _buffer(first), _buffer(values), values.itemsize, len(values)
    segments = _buffer(starts, np.int64), len(starts)
    library().spb_running_totals(plain(stage).op, *given, *segments, _buffer(totals))
    return totals


def applied(stage: Algebra, x: Array, y: Array) -> Array:
    """The operator on each pair."""
    pairs = np.empty(2 * max(len(x), len(y)), x.dtype)
    pairs[0::2], pairs[1::2] = x, y
    return running_totals(stage, pairs, np.arange(0, len(pairs), 2), None)[1::2]
