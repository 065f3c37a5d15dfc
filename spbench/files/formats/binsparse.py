"""Binsparse 0.1 in HDF5, through h5py."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import IO, Any

import numpy as np

from spbench.core.machine import require_memory
from spbench.core.matrix import Coo, Shape, checked_shape
from spbench.core.types import TYPES, Array
from spbench.files.flow.arrays import widths_of
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.flow.original import Original
from spbench.files.flow.storage import Column
from spbench.files.flow.stored import Output, Rest, Stored
from spbench.files.flow.symmetry import require_possible
from spbench.files.formats.checked_arrays import (
    checked_indices,
    compressed_batches,
    coordinate_batches,
    dense_batches,
    require_vector,
)
from spbench.files.formats.foreign import foreign_hdf5
from spbench.files.formats.hdf5.arrays import column_of
from spbench.files.formats.hdf5.files import (
    Hdf5Writer,
    copy_attributes,
    copy_items,
    load_h5py,
    reading_hdf5,
    write_hdf5,
)
from spbench.files.formats.members import choose_member
from spbench.files.formats.options import Reading
from spbench.files.io.streams import Input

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


@dataclass(frozen=True)
class _Values:
    """The array `values` as the type that the descriptor declares."""

    stored: Column
    dtype: np.dtype[Any]
    shape: tuple[int]
    is_iso: bool
    """Whether one value stands for all."""

    def __getitem__(self, span: slice) -> Array:
        begin, end, _ = span.indices(self.shape[0])
        first, last = (0, 1) if self.is_iso else (begin, end)
        parts = 2 if self.dtype.kind == "c" and self.stored.dtype.kind == "f" else 1
        array = self.stored[parts * first : parts * last]
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        array = array.view(self.dtype) if parts == 2 else array.astype(self.dtype, copy=False)
        return np.full(end - begin, array[0]) if self.is_iso else array


_Find = Callable[[str], Column]


def _dataset(group: Any, stream: IO[bytes], name: str) -> Column:
    if name not in group or group[name].ndim > 1:
        raise FormatError(f"the array {name!r} is missing, or has several dimensions")
    return column_of(group[name], stream)


def _values(stored: Column, declared: str, count: int) -> tuple[Column, bool]:
    """Returns the values, and whether they are a pattern."""
    name = re.sub(r"^iso\[(.*)\]$", r"\1", declared)
    if name not in _DTYPES:
        raise FormatError(f"unknown type {declared!r} of values")
    dtype, found, (length,) = _DTYPES[name], stored.dtype.newbyteorder("="), stored.shape
    if dtype.kind == "b" and found.kind in "biu":
        found = dtype
    elif dtype.kind == "c" and found == np.empty(0, dtype).real.dtype and length % 2 == 0:
        found, length = dtype, length // 2
    is_iso = name != declared
    expected = 1 if is_iso else count
    if (found, length) != (dtype, expected):
        raise FormatError(
            f"there are {length} values of {found}; expected {expected} of {declared}"
        )
    is_pattern = is_iso and bool(_Values(stored, dtype, (1,), True)[:][0] == 1)
    if is_pattern and dtype.kind == "b":
        stored, dtype = np.ones(1), np.dtype(np.float64)
    return _Values(stored, dtype, (count,), is_iso), is_pattern


def _with_listed_rows(shape: Shape, listed: Column, batches: Batches) -> Iterator[Coo]:
    rows = checked_indices(listed, slice(0, None), "indices_0", shape[0])
    return (Coo(shape, rows[batch.rows], batch.cols, batch.values) for batch in batches)


def _sparse_batches(find: _Find, form: str, shape: Shape, minor: Column, values: Column) -> Batches:
    """Of the matrix, or of its transpose if the format goes by columns."""
    if form == "CVEC":
        zeros = _Values(np.zeros(1, np.int32), np.dtype(np.int32), (minor.shape[0],), True)
        return coordinate_batches(shape, {"indices_0": minor, "indices_1": zeros}, values)
    if form in ("CSR", "CSC"):
        return compressed_batches(shape, find("pointers_to_1"), minor, values)
    major = find("indices_0")
    if form not in ("DCSR", "DCSC"):
        return coordinate_batches(shape, {"indices_0": major, "indices_1": minor}, values)
    require_vector(major, "indices_0", major.shape[0])  # These list the rows that hold entries.
    packed = compressed_batches((major.shape[0], shape[1]), find("pointers_to_1"), minor, values)
    return replace(packed, shape=shape, read=partial(_with_listed_rows, shape, major, packed))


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


def _read_group(group: Any, stream: IO[bytes]) -> Stored:
    document, find = json.loads(group.attrs["binsparse"]), partial(_dataset, group, stream)
    header = document["binsparse"]
    shape, symmetry = _shape_and_symmetry(header)
    if header.get("fill") and find("fill_value")[:].any():
        raise FormatError("its absent entries have a fill value other than zero")
    form, declared = header["format"], header["data_types"]["values"]
    by_col = form.endswith("C") and not form.endswith("VEC")
    if form in _DENSE:
        cells, _ = _values(find("values"), declared, shape[0] * shape[1])
        require_memory(cells.shape[0] if declared.startswith("iso") else 0, "its values")
        batches, pattern = dense_batches(shape, cells, by_col), False
    else:
        minor = find("indices_0" if form == "CVEC" else "indices_1")
        if (promised := header.get("number_of_stored_values")) not in (None, minor.shape[0]):
            raise FormatError(f"{promised} entries promised, {minor.shape[0]} found")
        values, pattern = _values(find("values"), declared, minor.shape[0])
        batches = _sparse_batches(find, form, shape[::-1] if by_col else shape, minor, values)
        batches = batches.transposed() if by_col else batches
    require_possible(symmetry, shape, batches.dtype.kind in "bu", None)
    comment = document.get("comment")
    comments = tuple(comment.split("\n")) if isinstance(comment, str) else ()
    pattern = pattern and symmetry != "skew-symmetric"
    return Stored(batches, symmetry, pattern=pattern, comments=comments)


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


def read(source: Input, reading: Reading) -> Stored:
    with _opened_group(source, reading) as group:
        stored = _read_group(group, source.whole()).with_origin(left_behind=_left_behind(group))
        if stored.origin.left_behind:
            stored = stored.with_origin(original=source.as_original(group.name))
        return stored


def rest_of(stored: Stored, original: Original) -> Rest:
    """The matrix stays in its group, which gets a descriptor with the user's own keys only."""

    def copy(target: Any) -> None:
        with original.open() as stream, reading_hdf5("Binsparse", stream) as file:
            group = file[original.place]
            for parent in _lineage(group):
                copy_attributes(parent, target.require_group(parent.name))
            copy_items(file, target, {path: path for path in _other_items(group)})
            target[group.name].attrs["binsparse"] = json.dumps(_users_keys(group))

    return Rest(copy, place=original.place)


def write(stream: IO[bytes], output: Output) -> None:
    matrix, widths = output.matrix, widths_of(output.matrix)
    index, pointer = np.dtype(f"u{widths.index}"), np.dtype(f"u{widths.ptr}")
    if output.layout == "coo":
        arrays = {"indices_0": ("rows", index), "indices_1": ("cols", index)}
    else:
        arrays = {"pointers_to_1": ("pointers", pointer), "indices_1": ("cols", index)}
    is_usual_pattern = output.pattern and matrix.dtype == np.float64
    arrays["values"] = "values", np.dtype(bool) if is_usual_pattern else matrix.dtype
    types = {name: _NAMES[dtype] for name, (_, dtype) in arrays.items()}
    if output.pattern:
        types["values"] = f"iso[{types['values']}]"
    header = {
        "version": "0.1.0",
        "format": output.layout.upper(),
        "shape": output.shape,
        "number_of_stored_values": matrix.count,
        "data_types": types,
    }
    if output.symmetry != "general":
        header["structure"] = f"{output.symmetry.replace('-', '_')}_lower"
    comment = {"comment": "\n".join(output.comments)} if output.comments else {}

    def describe(writer: Hdf5Writer) -> None:
        group = writer.file
        if output.rest:
            output.rest.copy(writer.file)
            group = writer.file[output.rest.place]
        users_keys = json.loads(group.attrs.pop("binsparse", "{}"))
        descriptor = json.dumps({"binsparse": header, **users_keys, **comment}, indent=2).encode()
        # Binsparse's C reference needs a string of fixed length that ends in a zero byte.
        dtype = load_h5py().string_dtype("utf-8", len(descriptor) + 1)
        group.attrs.create("binsparse", descriptor, dtype=dtype)
        for name, (array, dtype) in arrays.items():
            # A bool is stored as a byte, and a complex number as two reals.
            plain = np.uint8 if dtype.kind == "b" else np.empty(0, dtype).real.dtype
            if name == "values" and output.pattern:
                writer.add_array(group, name, np.ones(1, dtype).view(plain))
            else:
                writer.add_matrix_array(group, name, array, dtype, plain)

    write_hdf5(stream, output, describe)


load_extra = load_h5py
