"""Results as the arrays of SciPy and NumPy."""

from functools import cache
from typing import Any

import numpy as np

from spbench.core.algebra import Monoid
from spbench.core.errors import InputError
from spbench.core.matrix import Coo, Shape, Vector
from spbench.core.types import Array
from spbench.ops.inputs import scipy_sparse

_NEGLIGIBLE_BYTES = 1 << 16


@cache
def _model(layout: str) -> Any:
    return getattr(scipy_sparse(), f"{layout}_array")((1, 1))


def compressed(
    layout: str, shape: Shape, pointers: Array, indices: Array, values: Array, kind: Any = None
) -> Any:
    """SciPy's constructor would check the arrays for longer than a small conversion takes.
    `kind` is a subclass of SciPy's array."""
    model = _model(layout)
    kind = kind or type(model)
    # It also gives both the same type, and copies a short view so that the whole can be freed.
    if pointers.dtype is not indices.dtype or _is_short_view(values):
        return kind((values, indices, pointers), shape, copy=False)
    result = object.__new__(kind)
    arrays = {"indptr": pointers, "indices": indices, "data": values}
    vars(result).update(arrays, _shape=shape, maxprint=model.maxprint)
    return result


def _coordinates(
    shape: tuple[int, ...], coords: tuple[Array, ...], values: Array, is_canonical: bool
) -> Any:
    model = _model("coo")
    result = object.__new__(type(model))
    arrays = {"coords": coords, "data": values, "has_canonical_format": is_canonical}
    vars(result).update(arrays, _shape=shape, maxprint=model.maxprint)
    return result


def coordinates(tuples: Coo) -> Any:
    """For tuples that are in range. SciPy's constructor would go through them on one thread."""
    return _coordinates(tuples.shape, (tuples.rows, tuples.cols), tuples.values, is_canonical=False)


def _is_short_view(array: Array) -> bool:
    return array.base is not None and 2 * array.nbytes < array.base.nbytes > _NEGLIGIBLE_BYTES


def sparse_vector(vector: Vector) -> Any:
    slots = vector.present.nonzero()[0]
    values = vector.values if len(slots) == len(vector.values) else vector.values[slots]
    return _coordinates(vector.values.shape, (slots,), values, is_canonical=True)


def require_one_monoid(monoid: Monoid, axis: str) -> None:
    if monoid.parts and axis != "all":
        raise InputError("an array holds one value for each row or column, so give one monoid")


def is_left_by_kernel(fill: Any, monoid: Monoid) -> bool:
    """Our kernels leave a sum's identity, 0, wherever nothing is stored."""
    return type(fill) is int and fill == 0 and monoid.name in ("plus", "count")


def require_usable_fill(fill: Any) -> None:
    if fill is None or type(fill) is float:
        return
    is_scalar = isinstance(fill, (int, float, complex, np.generic))
    if not (is_scalar and np.asarray(fill).dtype.kind in "biufc"):
        raise InputError(f"fill must be a number, and is {fill!r}")


def dense_vector(vector: Vector, fill: Any) -> Array:
    """Its type widens if it cannot hold `fill`, as an integer cannot hold NaN."""
    values, filler = vector.values, np.asarray(fill)
    with np.errstate(all="ignore"):
        if values.dtype.kind in "fc":
            fits = np.can_cast(filler.dtype, values.dtype, "same_kind")
        else:
            fits = filler.dtype.kind != "c" and filler.astype(values.dtype).item() == filler.item()
    if not fits:
        values = values.astype(np.promote_types(values.dtype, filler.dtype))
    if not vector.present.all():
        np.copyto(values, filler, "unsafe", where=~vector.present)
    return values


def scalar(total: Vector, fill: Any) -> Any:
    """The total, or `fill` in its place if that is given."""
    if fill is None:
        return total.values[0]
    return dense_vector(Vector(total.values, np.zeros(1, bool)), fill)[0]
