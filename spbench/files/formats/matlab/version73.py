"""The variables of a .mat file of version 7.3, which is HDF5 after a header of 512 bytes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from spbench.core.machine import require_memory
from spbench.core.matrix import Shape, checked_shape
from spbench.core.types import Array, type_of
from spbench.files.flow.batches import Batches
from spbench.files.flow.stored import Outline
from spbench.files.formats.checked_arrays import compressed_batches, dense_batches
from spbench.files.formats.hdf5.files import is_group
from spbench.files.formats.matlab.variables import DEEPEST_STRUCT, Matrix, Variable, joined_parts

_DTYPES = {"double": "float64", "single": "float32", "logical": "bool"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def _class_of(item: Any) -> str:
    name = item.attrs.get("MATLAB_class", "")
    return name.decode(errors="replace") if isinstance(name, bytes) else str(name)


def _dtype(item: Any, values: Any) -> np.dtype[Any]:
    """Complex numbers are stored as pairs with the names real and imag."""
    dtype = np.dtype(_DTYPES[_class_of(item)])
    is_complex = values is not None and values.dtype.names
    return np.result_type(dtype, np.complex64) if is_complex else dtype


def _flat(dataset: Any) -> Array:
    require_memory(dataset.nbytes, f"its array {dataset.name}")
    return np.ravel(dataset[()])


def _values(dataset: Any, dtype: np.dtype[Any]) -> Array:
    values = _flat(dataset)
    if values.dtype.names:
        return joined_parts(values["real"], values["imag"], dtype)
    return values.astype(dtype, copy=False)


def _load_sparse(group: Any, shape: Shape, count: int, dtype: np.dtype[Any]) -> Batches:
    pointers = _flat(group["jc"])
    if not count:  # MATLAB then leaves out the other two arrays.
        return compressed_batches(
            shape, pointers, np.empty(0, int), np.empty(0, dtype), by_col=True
        )
    rows, values = _flat(group["ir"]), _values(group["data"], dtype)
    return compressed_batches(shape, pointers, rows[:count], values[:count], by_col=True)


def _sparse(group: Any) -> Matrix:
    rows = np.ravel(group.attrs["MATLAB_sparse"])[0]
    shape, count = checked_shape((rows, len(group["jc"]) - 1)), int(group["jc"][-1])
    dtype = _dtype(group, group.get("data"))
    load = partial(_load_sparse, group, shape, count, dtype)
    return Matrix(Outline(shape, count, type_of(dtype)), sparse=True, load=load)


def _load_dense(dataset: Any, shape: Shape, dtype: np.dtype[Any]) -> Batches:
    return dense_batches(shape, _values(dataset, dtype), by_col=True)


def _dense(dataset: Any) -> Matrix:
    """HDF5 has the sizes in reverse, since MATLAB stores column by column."""
    shape, dtype = checked_shape(dataset.shape[::-1]), _dtype(dataset, dataset)
    load = partial(_load_dense, dataset, shape, dtype)
    return Matrix(Outline(shape, None, type_of(dtype)), sparse=False, load=load)


def _within(group: Any, prefix: str, seen: set[Any]) -> Iterator[Variable]:
    for key in group:
        item, name = group[key], prefix + key
        if key.startswith("#") or item in seen:  # #refs# holds the contents of cells.
            continue
        seen.add(item)
        is_numeric = _class_of(item) in _DTYPES and "MATLAB_empty" not in item.attrs
        if is_group(item) and is_numeric and "MATLAB_sparse" in item.attrs:
            yield Variable(name, _sparse(item))
        elif is_group(item) and _class_of(item) == "struct" and name.count(".") < DEEPEST_STRUCT:
            yield from _within(item, f"{name}.", seen)
        elif is_numeric and not is_group(item) and item.ndim == 2:
            yield Variable(name, _dense(item))
        else:
            yield Variable(name)


def variables(file: Any) -> Iterator[Variable]:
    return _within(file, "", set())
