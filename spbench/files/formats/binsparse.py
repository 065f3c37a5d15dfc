"""Binsparse 0.1 in HDF5, through h5py."""

import json
import re
from typing import IO, Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.matrix import Coo, Csr, Shape
from spbench.core.memory import require_memory
from spbench.core.types import TYPES, Array
from spbench.files.compressed import checked_indices, checked_lengths, tuples_of
from spbench.files.foreign import foreign_hdf5
from spbench.files.hdf5 import reading_hdf5, write_hdf5
from spbench.files.stored import FormatError, Output, Reading, Stored
from spbench.files.streams import Input
from spbench.files.symmetry import expand, require_possible
from spbench.matrices.scipy_arrays import checked_shape

_NAMES = {each.dtype: each.dtype.name for each in TYPES.values()} | {
    np.dtype(bool): "bint8",
    np.dtype(np.complex64): "complex[float32]",
    np.dtype(np.complex128): "complex[float64]",
}
_DTYPES = {name: dtype for dtype, name in _NAMES.items()}
_SPARSE = ("CSR", "CSC", "DCSR", "DCSC", "COO", "COOR", "COOC", "CVEC")
_DENSE = ("DMAT", "DMATR", "DMATC", "DVEC")


def _only_matrix(file: Any) -> Any:
    if "binsparse" in file.attrs:
        return file
    names: list[str] = []
    file.visititems(lambda name, item: names.append(name) if "binsparse" in item.attrs else None)
    if not names:
        raise foreign_hdf5(file)
    if len(names) > 1:
        found = f"{len(names)} groups have it: {', '.join(names)}"
        raise FormatError(f"one group must have the attribute 'binsparse', and {found}")
    return file[names[0]]


def _dataset(group: Any, name: str) -> Array:
    if name not in group or group[name].ndim > 1:
        raise FormatError(f"the array {name!r} is missing, or has several dimensions")
    require_memory(group[name].nbytes, f"its array {name!r}")
    array = np.atleast_1d(group[name][()])
    return np.asarray(array, array.dtype.newbyteorder("="))


def _values(group: Any, declared: str, count: int) -> tuple[Array, bool]:
    """And whether they are only a pattern."""
    name = re.sub(r"^iso\[(.*)\]$", r"\1", declared)
    if name not in _DTYPES:
        raise FormatError(f"unknown type {declared!r} of values")
    dtype, array = _DTYPES[name], _dataset(group, "values")
    if dtype.kind == "b" and array.dtype.kind in "biu":
        array = array != 0
    elif dtype.kind == "c" and array.dtype == np.empty(0, dtype).real.dtype and len(array) % 2 == 0:
        array = array.view(dtype)
    due = count if name == declared else 1
    if (array.dtype, len(array)) != (dtype, due):
        raise FormatError(
            f"there are {len(array)} values of {array.dtype}, where {due} of {declared} are due"
        )
    if name == declared:
        return array, False
    return np.full(count, array[0], np.float64 if dtype.kind == "b" and array[0] else dtype), array[
        0
    ] == 1


def _sparse_tuples(
    group: Any, form: str, shape: Shape, declared: str, promised: Any
) -> tuple[Coo, bool]:
    by_col, minor = (
        form.endswith("C") and form != "CVEC",
        _dataset(group, "indices_0" if form == "CVEC" else "indices_1"),
    )
    count, (majors, minors) = len(minor), shape[::-1] if by_col else shape
    if promised not in (None, count):
        raise FormatError(f"{promised} entries promised, {count} found")
    values, pattern = _values(group, declared, count)
    if form in ("CSR", "CSC"):
        return tuples_of(shape, _dataset(group, "pointers_to_1"), minor, values, by_col), pattern
    major = _dataset(group, "indices_0")
    major = checked_indices(
        major, "indices_0", len(major) if form[0] == "D" else count, majors, shape
    )
    if form[0] == "D":
        major = np.repeat(
            major, checked_lengths(_dataset(group, "pointers_to_1"), len(major), count)
        )
    minor = (
        np.zeros_like(major)
        if form == "CVEC"
        else checked_indices(minor, "indices_1", count, minors, shape)
    )
    return Coo(shape, *((minor, major) if by_col else (major, minor)), values), pattern


def _dense_tuples(group: Any, form: str, shape: Shape, declared: str) -> Coo:
    """Zeros are no entries, as in Matrix Market's array format."""
    require_memory(shape[0] * shape[1], "its values")
    dense = _values(group, declared, shape[0] * shape[1])[0].reshape(
        shape, order="F" if form == "DMATC" else "C"
    )
    rows, cols = (
        checked_indices(k, "indices", len(k), max(shape), shape) for k in np.nonzero(dense)
    )
    return Coo(shape, rows, cols, dense[rows, cols])


def _read_group(group: Any) -> Stored:
    document = json.loads(group.attrs["binsparse"])
    header = document["binsparse"]
    version, form, structure = (
        header.get("version"),
        header["format"],
        header.get("structure", "general"),
    )
    if not re.fullmatch(r"0\.1(\.\d+)?", str(version)):
        raise FormatError(f"it has Binsparse version {version}, and spbench reads 0.1")
    if form not in _SPARSE + _DENSE:
        raise FormatError(f"the format {form} is not one of {', '.join(_SPARSE + _DENSE)}")
    if header.get("fill") and _dataset(group, "fill_value").any():
        raise FormatError("its absent entries have a fill value other than zero")
    if not (
        match := re.fullmatch(
            r"general|(symmetric|hermitian|skew_symmetric)_(lower|upper)", structure
        )
    ):
        raise FormatError(f"unknown structure {structure!r}")
    shape = checked_shape([*header["shape"], 1] if form.endswith("VEC") else header["shape"])
    declared, symmetry = header["data_types"]["values"], (match[1] or "general").replace("_", "-")
    if form in _DENSE:
        tuples, pattern = _dense_tuples(group, form, shape, declared), False
    else:
        tuples, pattern = _sparse_tuples(
            group, form, shape, declared, header.get("number_of_stored_values")
        )
    require_possible(symmetry, shape, tuples.values.dtype.kind in "bu", None)
    comment = document.get("comment")
    comments = tuple(comment.split("\n")) if isinstance(comment, str) else ()
    return expand(
        Stored(
            tuples,
            symmetry,
            pattern=bool(pattern) and symmetry != "skew-symmetric",
            comments=comments,
        )
    )


def read(source: Input, reading: Reading) -> Stored:
    try:
        with reading_hdf5(source.whole()) as file:
            return _read_group(_only_matrix(file))
    except InputError:
        raise
    except KeyError as error:
        raise FormatError(f"its Binsparse descriptor or arrays lack {error}") from None
    except (OSError, ValueError, TypeError, AttributeError, RuntimeError, OverflowError) as error:
        raise FormatError(f"this is not a whole Binsparse file: {error}") from None


def _plain_numbers(array: Array) -> Array:
    """A bool is stored as a byte, and a complex number as two reals."""
    return np.ascontiguousarray(array).view(np.uint8 if array.dtype == bool else array.real.dtype)


def write(stream: IO[bytes], output: Output) -> None:
    matrix, values = output.matrix, output.matrix.values
    if isinstance(matrix, Csr):
        arrays = {"pointers_to_1": matrix.row_ptr, "indices_1": matrix.col_idx}
    else:
        arrays = {"indices_0": matrix.rows, "indices_1": matrix.cols}
    arrays = {
        name: np.ascontiguousarray(each).view(f"u{each.itemsize}") for name, each in arrays.items()
    }
    arrays["values"] = (
        np.ones(1, bool if values.dtype == np.float64 else values.dtype)
        if output.pattern
        else values
    )
    types = {name: _NAMES[each.dtype] for name, each in arrays.items()}
    header = {
        "version": "0.1.0",
        "format": output.layout.upper(),
        "shape": output.shape,
        "number_of_stored_values": len(values),
        "data_types": types | ({"values": f"iso[{types['values']}]"} if output.pattern else {}),
    }
    if output.symmetry != "general":
        header["structure"] = f"{output.symmetry.replace('-', '_')}_lower"
    comment = {"comment": "\n".join(output.comments)} if output.comments else {}
    descriptor = json.dumps({"binsparse": header, **comment}, indent=2)
    datasets = {name: _plain_numbers(array) for name, array in arrays.items()}
    write_hdf5(stream, {"binsparse": descriptor}, datasets, output.compress)
