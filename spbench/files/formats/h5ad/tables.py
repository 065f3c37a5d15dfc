"""Reads obs or var as Labels: the names and the columns of text.

The usual encodings of text are read here, since importing anndata takes longer than most
conversions. Any other table goes through anndata.
"""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from spbench.files.flow.faults import FormatError
from spbench.files.flow.labels import Labels, SourceTable
from spbench.files.flow.original import Original
from spbench.files.formats.h5ad.elements import (
    attribute,
    attribute_text,
    keys_in,
    read_element,
    require_anndata,
)
from spbench.files.formats.hdf5.files import is_group, is_text, read_texts, require_length

_BYTES_PER_CELL = 16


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
    return list(map(attribute_text, np.ravel(table.attrs.get("column-order", []))))


def _old_columns(table: Any, count: int) -> dict[str, _Column | None]:
    """Before anndata 0.7, a table was an array of records, and uns held the categories."""
    columns: dict[str, _Column | None] = dict.fromkeys(table.dtype.names[1:])
    for name in columns:
        if table.dtype[name].kind in "SO":
            columns[name] = _Column(read_texts(table, count, name))
        elif categories := table.file.get(f"uns/{name}_categories"):
            labels = [attribute_text(each) for each in categories[()]]  # Numbers become text.
            codes = table[name].tolist()
            columns[name] = _Column([labels[code] if code >= 0 else "" for code in codes], labels)
    return columns


class _Table(NamedTuple):
    names: list[str]
    heading: str | None
    columns: dict[str, _Column | None]
    """None stands for a column that is not text."""


def _column_of(series: Any) -> _Column | None:
    from pandas.api.types import infer_dtype

    is_categorical = series.dtype == "category"
    if infer_dtype(series.cat.categories if is_categorical else series) != "string":
        return None
    texts = series.astype(object).fillna("").tolist()
    if is_categorical:
        return _Column(texts, series.cat.categories.tolist(), series.cat.ordered)
    return _Column(texts, sorted(set(series.dropna())) if series.hasnans else None)


def _through_anndata(table: Any, count: int) -> _Table:
    require_anndata()
    frame = read_element(table)
    if len(frame) != count:
        raise FormatError(f"{table.name} has {len(frame):,} rows; expected {count:,}")
    if frame.columns.has_duplicates:
        raise FormatError(f"{table.name} has two columns of one name; rename one")
    columns = {name: _column_of(series) for name, series in frame.items()}
    return _Table(list(map(str, frame.index)), frame.index.name, columns)


def _is_usual(table: Any) -> bool:
    return attribute(table, "encoding-version") in ("", "0.1.0", "0.2.0")


def _read_table(table: Any, count: int) -> _Table:
    if not is_group(table):
        names = read_texts(table, count, table.dtype.names[0])
        return _Table(names, None, _old_columns(table, count))
    if not _is_usual(table):
        return _through_anndata(table, count)
    index = attribute(table, "_index")
    columns = {name: _text_column(table[name], count) for name in _column_names(table)}
    return _Table(_names(table[index], count), index, columns)


def _form(mapping: Any, key: str) -> Hashable:
    """What two arrays of obsm must have in common to be stacked."""
    if not is_group(mapping):
        return "array", mapping.dtype[key].shape
    if not is_group(item := mapping[key]):
        return ("array", item.shape[1:]) if item.dtype.kind in "biufc" else None
    encoding = attribute(item, "encoding-type")
    if encoding in ("csr_matrix", "csc_matrix"):
        return "sparse", int(item.attrs["shape"][1])
    return encoding if encoding == "dataframe" else None


def _bytes_in(item: Any) -> int:
    if is_group(item):
        return sum(map(_bytes_in, item.values()))
    return int(math.prod(item.shape or ()) * item.dtype.itemsize) if item is not None else 0


def read_labels(file: Any, path: str, count: int, original: Original) -> Labels:
    names, heading, columns = _read_table(file[path], count)
    texts = {name: column for name, column in columns.items() if column}
    others = {name: name for name in columns if name not in texts}
    mapping = file.get(f"{path}m")
    forms = {name: _form(mapping, key) for name, key in keys_in(mapping).items()}
    arrays = {name: form for name, form in forms.items() if form}
    nbytes = len(others) * count * _BYTES_PER_CELL + _bytes_in(mapping)
    return Labels(
        names,
        "cells" if path == "obs" else "genes",
        {name: column.texts for name, column in texts.items()},
        heading,
        {name: c.categories for name, c in texts.items() if c.categories is not None},
        frozenset(name for name, column in texts.items() if column.is_ordered),
        tables=(
            SourceTable(
                original,
                path,
                count,
                tuple(columns),
                others,
                arrays,
                nbytes,
                is_old=not is_group(file[path]),
            ),
        ),
    )


def only_numbers_its_rows(table: Any) -> bool:
    """Whether a table says nothing, by its first and last name."""
    if not is_group(table) or not _is_usual(table) or _column_names(table):
        return False
    index = table[attribute(table, "_index")]
    names = index.get("values", index.get("codes")) if is_group(index) else index
    last = len(names) - 1
    ends = (attribute_text(names[place]) for place in (0, last))
    return last < 0 or tuple(ends) == ("0", str(last))
