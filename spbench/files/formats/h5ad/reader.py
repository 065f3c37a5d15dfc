"""Reads one matrix of an .h5ad, with the names and the text columns of its rows and columns."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spbench.core.matrix import Shape, checked_shape
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.flow.labels import Labels
from spbench.files.flow.stored import Origin, Outline, Stored, outline_of
from spbench.files.formats.hdf5.arrays import batches_in
from spbench.files.formats.hdf5.files import (
    is_group,
    is_text,
    read_texts,
    reading_hdf5,
    require_length,
)
from spbench.files.formats.members import choose_member
from spbench.files.formats.options import Reading
from spbench.files.io.streams import Input

_TABLES_OF_MATRICES = {"layers": ("obs", "var"), "obsp": ("obs", "obs"), "varp": ("var", "var")}
"""The groups of further matrices, and the tables that describe their rows and their columns."""
_MAPPINGS = (*_TABLES_OF_MATRICES, "obsm", "varm", "uns", "raw")
_SINGLE_MATRICES = {"X": ("obs", "var"), "raw/X": ("obs", "raw/var"), "raw.X": ("obs", "raw.var")}


def is_anndata(file: Any) -> bool:
    """Only anndata 0.8 and later marks its files."""
    is_marked = _attribute(file, "encoding-type") == "anndata"
    has_tables = "obs" in file and "var" in file and "X" in file
    return is_marked or (has_tables and "binsparse" not in {*file.attrs, *file["X"].attrs})


def _text(value: Any) -> str:
    """Programs in R write attributes as bytes, and some as arrays of one item."""
    item = np.ravel(value)[0]
    return item.decode() if isinstance(item, bytes) else str(item)


def _attribute(item: Any, name: str) -> str:
    return _text(item.attrs.get(name, ""))


def _matrices(file: Any) -> list[str]:
    paths = [path for path in _SINGLE_MATRICES if path in file]
    return paths + [
        f"{group}/{name}" for group in _TABLES_OF_MATRICES for name in file.get(group, ())
    ]


def tables_of(matrix: str) -> tuple[str, str]:
    """The paths of the tables for a matrix's rows and for its columns."""
    return _SINGLE_MATRICES.get(matrix) or _TABLES_OF_MATRICES[matrix.partition("/")[0]]


def _chosen_path(paths: list[str], member: str | None) -> str:
    """A layer may be named without its group, and raw/X as raw."""
    if member is not None:
        spellings = (member, f"layers/{member}", f"{member}/X", f"{member}.X")
        member = next((path for path in spellings if path in paths), member)
    return choose_member(paths, member, default="X")


class _Column(NamedTuple):
    texts: list[str]
    """A missing one is empty."""
    categories: list[str] | None = None
    is_ordered: bool = False


def _categorical(codes: Any, categories: Any, is_ordered: Any, count: int) -> _Column | None:
    size = (categories["values"] if is_group(categories) else categories).size
    if not (names := _text_column(categories, size)):
        return None
    require_length(codes, count)
    texts = [names.texts[code] if code >= 0 else "" for code in codes[()].tolist()]
    return _Column(texts, names.texts, bool(np.any(is_ordered)))


def _text_column(column: Any, count: int) -> _Column | None:
    """Returns None if the column holds no text."""
    if not is_group(column):
        if "categories" in column.attrs:  # This is how anndata 0.7 refers to them.
            categories = column.file[column.attrs["categories"]]
            return _categorical(column, categories, categories.attrs.get("ordered"), count)
        return _Column(read_texts(column, count)) if is_text(column) else None
    if "categories" in column:
        is_ordered = column.attrs.get("ordered")
        return _categorical(column["codes"], column["categories"], is_ordered, count)
    if not is_text(column.get("values")):
        return None
    require_length(column["mask"], count)
    texts, is_missing = np.array(read_texts(column["values"], count), object), column["mask"][()]
    if not is_missing.any():
        return _Column(texts.tolist())
    return _Column(np.where(is_missing, "", texts).tolist(), sorted(set(texts[is_missing == 0])))


def _names(index: Any, count: int) -> list[str]:
    column = _text_column(index, count)
    return column.texts if column else read_texts(index, count)


def _column_names(table: Any) -> list[str]:
    return list(map(_text, np.ravel(table.attrs.get("column-order", []))))


def _old_columns(table: Any, count: int) -> dict[str, _Column | None]:
    """Before anndata 0.7, a table was an array of records, and uns held the categories."""
    columns: dict[str, _Column | None] = dict.fromkeys(table.dtype.names[1:])
    for name in columns:
        if table.dtype[name].kind in "SO":
            columns[name] = _Column(read_texts(table, count, name))
        elif categories := table.file.get(f"uns/{name}_categories"):
            columns[name] = _categorical(table[name], categories, False, count)
    return columns


def _labels(file: Any, path: str, count: int) -> tuple[Labels, list[str]]:
    """Returns what a table holds as text, and the paths of its other columns."""
    table, kind = file[path], "cells" if path == "obs" else "genes"
    if is_group(table):
        index = _attribute(table, "_index")
        labels = Labels(_names(table[index], count), kind, heading=index)
        columns = {name: _text_column(table[name], count) for name in _column_names(table)}
    else:
        labels = Labels(read_texts(table, count, table.dtype.names[0]), kind)
        columns = _old_columns(table, count)
    texts = {name: column for name, column in columns.items() if column}
    labels = replace(
        labels,
        annotations={name: column.texts for name, column in texts.items()},
        categories={name: c.categories for name, c in texts.items() if c.categories is not None},
        ordered=frozenset(name for name, column in texts.items() if column.is_ordered),
    )
    return labels, [f"{path}/{name}" for name in columns if name not in texts]


def _only_numbers_its_rows(table: Any) -> bool:
    """Whether a table says nothing, by its first and last name."""
    if not is_group(table) or _column_names(table):
        return False
    index = table[_attribute(table, "_index")]
    names = index.get("values", index.get("codes")) if is_group(index) else index
    last = len(names) - 1
    return last < 0 or (_text(names[0]), _text(names[last])) == ("0", str(last))


def _other_elements(file: Any, used: set[str]) -> list[str]:
    paths = []
    for name, item in file.items():
        if name in _MAPPINGS and is_group(item):
            paths += [f"{name}/{inner}" for inner in item]
        elif _attribute(item, "encoding-type") != "null":
            paths.append(name)
    is_empty = {path: is_group(file.get(path)) and not len(file[path]) for path in paths}
    if set(file.attrs) - {"encoding-type", "encoding-version"}:
        paths.append("the file's attributes")
    return [path for path in paths if path not in used and not is_empty.get(path)]


def _shape_and_layout(matrix: Any) -> tuple[Shape, str]:
    if not is_group(matrix):
        return checked_shape(matrix.shape), "dense"
    encoding = _attribute(matrix, "encoding-type") or _attribute(matrix, "h5sparse_format")
    layout = encoding.removesuffix("_matrix")
    if layout not in ("csr", "csc"):
        raise FormatError(f"{matrix.name} is encoded as {encoding!r}; expected csr or csc")
    sizes = matrix.attrs["shape" if "shape" in matrix.attrs else "h5sparse_shape"]
    return checked_shape(np.ravel(sizes).tolist()), layout


def _batches(matrix: Any, source: Input) -> Batches:
    shape, layout = _shape_and_layout(matrix)
    return batches_in(matrix, source.whole(), shape, layout == "csc")


def outline(source: Input, reading: Reading) -> Outline:
    with reading_hdf5(".h5ad", source.whole()) as file:
        path = _chosen_path(_matrices(file), reading.member)
        tables = tables_of(path)
        others = [table for table in tables if not _only_numbers_its_rows(file[table])]
        others += _other_elements(file, {path, *tables})
        return replace(outline_of(Stored(_batches(file[path], source))), left_behind=tuple(others))


def read(source: Input, reading: Reading) -> Stored:
    with reading_hdf5(".h5ad", source.whole()) as file:
        path = _chosen_path(_matrices(file), reading.member)
        row_table, col_table = tables_of(path)
        batches = _batches(file[path], source)
        shape = batches.shape
        row_labels, others_of_rows = _labels(file, row_table, shape[0])
        col_labels, others_of_cols = _labels(file, col_table, shape[1])
        elements = _other_elements(file, {path, row_table, col_table})
    left_behind = tuple(dict.fromkeys([*elements, *others_of_rows, *others_of_cols]))
    return Stored(
        batches,
        row_labels=row_labels,
        col_labels=col_labels,
        origin=Origin(left_behind=left_behind, original=source.as_original(path)),
    )
