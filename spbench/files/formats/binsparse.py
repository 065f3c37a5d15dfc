"""Binsparse 0.1 in HDF5, through h5py."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import IO, Any

import numpy as np

from spbench.core.machine import require_memory
from spbench.core.matrix import Coo, Csr, Shape, checked_shape
from spbench.core.types import TYPES, Array, type_of
from spbench.files.compressed import checked_indices, checked_lengths, nonzeros_of, tuples_of
from spbench.files.foreign import foreign_hdf5
from spbench.files.hdf5 import (
    Hdf5Writer,
    copy_attributes,
    copy_item,
    load_h5py,
    reading_hdf5,
    write_hdf5,
)
from spbench.files.stored import (
    FormatError,
    Original,
    Outline,
    Output,
    Reading,
    Rest,
    Stored,
    choose_member,
)
from spbench.files.streams import Input
from spbench.files.symmetry import expand, require_possible

_NAMES = {known.dtype: known.dtype.name for known in TYPES.values()} | {
    np.dtype(bool): "bint8",
    np.dtype(np.complex64): "complex[float32]",
    np.dtype(np.complex128): "complex[float64]",
}
_DTYPES = {name: dtype for dtype, name in _NAMES.items()}
_SPARSE = ("CSR", "CSC", "DCSR", "DCSC", "COO", "COOR", "COOC", "CVEC")
_DENSE = ("DMAT", "DMATR", "DMATC", "DVEC")
_ARRAYS = ("pointers_to_1", "indices_0", "indices_1", "values", "fill_value")


def _matrix_groups(file: Any) -> list[str]:
    names = ["/"] if "binsparse" in file.attrs else []
    file.visititems(lambda name, item: names.append(name) if "binsparse" in item.attrs else None)
    return names


def _chosen_group(file: Any, member: str | None) -> Any:
    if member is None and "binsparse" in file.attrs:
        return file
    names = _matrix_groups(file)
    if not names:
        raise foreign_hdf5(file)
    return file[choose_member(names, member)]


def _dataset(group: Any, name: str) -> Array:
    if name not in group or group[name].ndim > 1:
        raise FormatError(f"the array {name!r} is missing, or has several dimensions")
    require_memory(group[name].nbytes, f"its array {name!r}")
    array = np.atleast_1d(group[name][()])
    return np.asarray(array, array.dtype.newbyteorder("="))


def _values(group: Any, declared: str, count: int) -> tuple[Array, bool]:
    """Returns the values, and whether they are a pattern. `iso` stores one value for all."""
    name = re.sub(r"^iso\[(.*)\]$", r"\1", declared)
    if name not in _DTYPES:
        raise FormatError(f"unknown type {declared!r} of values")
    dtype, array = _DTYPES[name], _dataset(group, "values")
    if dtype.kind == "b" and array.dtype.kind in "biu":
        array = array != 0
    elif dtype.kind == "c" and array.dtype == np.empty(0, dtype).real.dtype and len(array) % 2 == 0:
        array = array.view(dtype)
    is_iso = name != declared
    expected = 1 if is_iso else count
    if (array.dtype, len(array)) != (dtype, expected):
        raise FormatError(
            f"there are {len(array)} values of {array.dtype}; expected {expected} of {declared}"
        )
    if not is_iso:
        return array, False
    if dtype.kind == "b" and array[0]:
        return np.ones(count), True
    return np.full(count, array[0], dtype), bool(array[0] == 1)


def _sparse_tuples(
    group: Any, form: str, shape: Shape, declared: str, stated_count: Any
) -> tuple[Coo, bool]:
    is_vector = form == "CVEC"
    by_col = form.endswith("C") and not is_vector
    majors, minors = shape[::-1] if by_col else shape
    minor = _dataset(group, "indices_0" if is_vector else "indices_1")
    count = len(minor)
    if stated_count not in (None, count):
        raise FormatError(f"{stated_count} entries promised, {count} found")
    values, pattern = _values(group, declared, count)
    if form in ("CSR", "CSC"):
        return tuples_of(shape, _dataset(group, "pointers_to_1"), minor, values, by_col), pattern
    major = _dataset(group, "indices_0")
    if form in ("DCSR", "DCSC"):  # These list only the rows or columns that hold entries.
        major = checked_indices(major, "indices_0", len(major), majors, shape)
        lengths = checked_lengths(_dataset(group, "pointers_to_1"), len(major), count)
        major = np.repeat(major, lengths)
    else:
        major = checked_indices(major, "indices_0", count, majors, shape)
    if is_vector:
        minor = np.zeros_like(major)
    else:
        minor = checked_indices(minor, "indices_1", count, minors, shape)
    rows, cols = (minor, major) if by_col else (major, minor)
    return Coo(shape, rows, cols, values), pattern


def _dense_tuples(group: Any, form: str, shape: Shape, declared: str) -> Coo:
    size = shape[0] * shape[1]
    require_memory(size, "its values")
    values, _ = _values(group, declared, size)
    return nonzeros_of(shape, values, by_col=form == "DMATC")


def _shape_and_symmetry(header: dict[str, Any]) -> tuple[Shape, str]:
    version, form = header.get("version"), header["format"]
    if not re.fullmatch(r"0\.1(\.\d+)?", str(version)):
        raise FormatError(f"it has Binsparse version {version}, and spbench reads 0.1")
    if form not in _SPARSE + _DENSE:
        raise FormatError(f"the format {form} is not one of {', '.join(_SPARSE + _DENSE)}")
    structure = header.get("structure", "general")
    match = re.fullmatch(r"general|(symmetric|hermitian|skew_symmetric)_(lower|upper)", structure)
    if not match:
        raise FormatError(f"unknown structure {structure!r}")
    symmetry = (match[1] or "general").replace("_", "-")
    shape = checked_shape([*header["shape"], 1] if form.endswith("VEC") else header["shape"])
    return shape, symmetry


def _read_group(group: Any) -> Stored:
    document = json.loads(group.attrs["binsparse"])
    header = document["binsparse"]
    shape, symmetry = _shape_and_symmetry(header)
    if header.get("fill") and _dataset(group, "fill_value").any():
        raise FormatError("its absent entries have a fill value other than zero")
    form, declared = header["format"], header["data_types"]["values"]
    if form in _DENSE:
        tuples, pattern = _dense_tuples(group, form, shape, declared), False
    else:
        stated_count = header.get("number_of_stored_values")
        tuples, pattern = _sparse_tuples(group, form, shape, declared, stated_count)
    require_possible(symmetry, shape, tuples.values.dtype.kind in "bu", None)
    comment = document.get("comment")
    comments = tuple(comment.split("\n")) if isinstance(comment, str) else ()
    pattern = pattern and symmetry != "skew-symmetric"
    return expand(Stored(tuples, symmetry, pattern=pattern, comments=comments))


@contextmanager
def _opened_group(source: Input, reading: Reading) -> Iterator[Any]:
    with reading_hdf5("Binsparse", source.whole()) as file:
        try:
            yield _chosen_group(file, reading.member)
        except KeyError as error:
            raise FormatError(f"its Binsparse descriptor or arrays lack {error}") from None


def _users_keys(group: Any) -> dict[str, Any]:
    """What a descriptor has beside the specification's part and the comment."""
    document = json.loads(group.attrs["binsparse"])
    own = ("binsparse", "comment") if isinstance(document.get("comment"), str) else ("binsparse",)
    return {key: value for key, value in document.items() if key not in own}


def _lineage(group: Any) -> list[Any]:
    """The group, and those that it lies in."""
    return [group] if group.name == "/" else [*_lineage(group.parent), group]


def _other_items(group: Any) -> list[str]:
    """The paths of all that lies beside the matrix of this group."""
    own = {ancestor.name for ancestor in _lineage(group)}
    own |= {posixpath.join(group.name, name) for name in _ARRAYS}
    paths = (posixpath.join(parent.name, name) for parent in _lineage(group) for name in parent)
    return [path for path in paths if path not in own]


def _left_behind(group: Any) -> tuple[str, ...]:
    others = [path[1:] for path in _other_items(group)]
    matrices = _matrix_groups(group.file) if others else []
    attributes = [name for parent in _lineage(group) for name in parent.attrs]
    attributes.remove("binsparse")
    return (
        *(f"the matrix {path}" if path in matrices else path for path in others),
        *(f"the attribute {name}" for name in (*attributes, *_users_keys(group))),
    )


def outline(source: Input, reading: Reading) -> Outline:
    with _opened_group(source, reading) as group:
        header = json.loads(group.attrs["binsparse"])["binsparse"]
        shape, symmetry = _shape_and_symmetry(header)
        count = header.get("number_of_stored_values") if header["format"] in _SPARSE else None
        declared = header["data_types"]["values"]
        if declared in _DTYPES:
            dtype, pattern = _DTYPES[declared], False
        else:  # One value stands for all.
            values, pattern = _values(group, declared, 1)
            dtype = values.dtype
        count = None if count is None else int(count)
        left_behind = _left_behind(group)
        return Outline(shape, count, type_of(dtype), symmetry, pattern, left_behind=left_behind)


def read(source: Input, reading: Reading) -> Stored:
    with _opened_group(source, reading) as group:
        stored = replace(_read_group(group), left_behind=_left_behind(group))
        if stored.left_behind:
            stored = replace(stored, original=source.as_original(group.name))
        return stored


def rest_of(stored: Stored, original: Original) -> Rest:
    """The matrix stays in its group, which gets a descriptor with the user's own keys only."""

    def copy(target: Any) -> None:
        with original.open() as stream, reading_hdf5("Binsparse", stream) as file:
            group = file[original.place]
            for parent in _lineage(group):
                copy_attributes(parent, target.require_group(parent.name))
            for path in _other_items(group):
                copy_item(file, path, target, path)
            target[group.name].attrs["binsparse"] = json.dumps(_users_keys(group))

    return Rest(copy, place=original.place)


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
        name: np.ascontiguousarray(array).view(f"u{array.itemsize}")
        for name, array in arrays.items()
    }
    arrays["values"] = values
    if output.pattern:
        arrays["values"] = np.ones(1, bool if values.dtype == np.float64 else values.dtype)
    types = {name: _NAMES[array.dtype] for name, array in arrays.items()}
    if output.pattern:
        types["values"] = f"iso[{types['values']}]"
    header = {
        "version": "0.1.0",
        "format": output.layout.upper(),
        "shape": output.shape,
        "number_of_stored_values": len(values),
        "data_types": types,
    }
    if output.symmetry != "general":
        header["structure"] = f"{output.symmetry.replace('-', '_')}_lower"
    comment = {"comment": "\n".join(output.comments)} if output.comments else {}

    def fill(writer: Hdf5Writer) -> None:
        group = writer.file
        if output.rest:
            output.rest.copy(writer.file)
            group = writer.file[output.rest.place]
        users_keys = json.loads(group.attrs.pop("binsparse", "{}"))
        descriptor = json.dumps({"binsparse": header, **users_keys, **comment}, indent=2).encode()
        # Binsparse's C reference needs a string of fixed length that ends in a zero byte.
        dtype = load_h5py().string_dtype("utf-8", len(descriptor) + 1)
        group.attrs.create("binsparse", descriptor, dtype=dtype)
        for name, array in arrays.items():
            writer.add_array(group, name, _plain_numbers(array))

    write_hdf5(stream, output.compress, fill)


load_extra = load_h5py
