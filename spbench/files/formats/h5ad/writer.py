"""Writes the encodings of anndata 0.8, which every later version reads."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np

from spbench.core.notes import counted, note
from spbench.files.flow.arrays import widths_of
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.flow.labels import Labels
from spbench.files.flow.stored import Output
from spbench.files.formats.h5ad.annotations import (
    common_arrays,
    has_annotations,
    joined_array,
    joined_columns,
)
from spbench.files.formats.h5ad.elements import attribute_text
from spbench.files.formats.h5ad.headings import usable_name
from spbench.files.formats.hdf5.files import Hdf5Writer, load_h5py, write_hdf5
from spbench.files.formats.tenx.names import GENE_SYMBOLS

_EMPTY_MAPPINGS = ("layers", "obsm", "obsp", "uns", "varm", "varp")


def _with_unique_names(genes: Labels) -> Labels:
    """AnnData looks a gene up by its name, so a repeat gets -1, -2 and so on, as in scanpy."""
    taken = set(genes.names)
    repeat_count = len(genes.names) - len(taken)
    if not repeat_count or genes.kind != "genes" or GENE_SYMBOLS in genes.annotations:
        return genes
    names, seen, last_number = [], set(), Counter[str]()
    for name in genes.names:
        unique = name
        while name in seen and unique in taken:
            last_number[name] += 1
            unique = f"{name}-{last_number[name]}"
        seen.add(name)
        taken.add(unique)
        names.append(unique)
    repeats = counted(repeat_count, "repeated gene name")
    note(f"added a number to {repeats}; the column {GENE_SYMBOLS} has the names as they were")
    return replace(genes, names=names, annotations={**genes.annotations, GENE_SYMBOLS: genes.names})


def _mark(element: Any, encoding: str, version: str) -> Any:
    element.attrs.update({"encoding-type": encoding, "encoding-version": version})
    return element


def _strings(texts: Sequence[str]) -> Any:
    try:
        "".join(texts).encode()
    except UnicodeEncodeError:
        raise FormatError("a name is not UTF-8; save the input as UTF-8") from None
    return np.array(texts, load_h5py().string_dtype())


def _write_strings(writer: Hdf5Writer, group: Any, name: str, texts: Sequence[str]) -> None:
    _mark(writer.add_array(group, name, _strings(texts)), "string-array", "0.2.0")


def _write_column(writer: Hdf5Writer, table: Any, name: str, labels: Labels) -> None:
    """A column with repeats becomes categorical, as it does when anndata writes it."""
    texts = labels.annotations[name]
    categories = labels.categories[name] if name in labels.categories else sorted(set(texts))
    if len(categories) == len(texts) and name not in labels.categories:
        _write_strings(writer, table, name, texts)
        return
    column = _mark(table.create_group(name), "categorical", "0.2.0")
    column.attrs["ordered"] = name in labels.ordered
    _write_strings(writer, column, "categories", categories)
    code_of = {category: code for code, category in enumerate(categories)}
    codes = np.array([code_of.get(text, -1) for text in texts], np.int32)
    _mark(writer.add_array(column, "codes", codes), "array", "0.2.0")


def _index_heading(labels: Labels) -> str:
    """The names may share their heading with a column only if that column equals them."""
    heading = labels.heading or "_index"
    column = labels.annotations.get(heading, labels.names)
    return heading if list(column) == list(labels.names) else "_index"


def _write_table(writer: Hdf5Writer, name: str, labels: Labels) -> None:
    table = _mark(writer.file.create_group(name), "dataframe", "0.2.0")
    index = _index_heading(labels)
    table.attrs["_index"] = index
    table.attrs["column-order"] = _strings(list(labels.annotations))
    _write_strings(writer, table, index, labels.names)
    for heading in labels.annotations:
        if heading != index:
            _write_column(writer, table, heading, labels)


def _write_matrix(writer: Hdf5Writer, parent: Any, name: str, matrix: Batches) -> None:
    output, widths = writer.output, widths_of(matrix)
    group = _mark(parent.create_group(name), f"{output.layout}_matrix", "0.1.0")
    group.attrs["shape"] = np.array(output.shape, np.int64)
    of_matrix = writer.for_matrix(matrix)
    of_matrix.add_matrix_array(group, "indptr", "pointers", widths.ptr_dtype)
    of_matrix.add_matrix_array(group, "indices", "cols", widths.index_dtype)
    of_matrix.add_matrix_array(group, "data", "values", matrix.dtype)


def _add_columns(table: Any, columns: dict[str, Any], labels: Labels, **options: Any) -> None:
    """They take their old places among the columns of text."""
    from anndata.io import write_elem

    written = list(map(attribute_text, table.attrs["column-order"]))
    taken = {*written, *columns, table.attrs["_index"]}
    for heading, column in columns.items():
        taken_by_index = heading == table.attrs["_index"]
        written.append(usable_name(heading + "_" * taken_by_index, taken))
        write_elem(table, written[-1], column, **options)
    earlier = [heading for source in labels.tables for heading in source.headings]
    order = [heading for heading in dict.fromkeys([*earlier, *written]) if heading in written]
    table.attrs["column-order"] = _strings(order)


def _fetch_annotations(output: Output, sides: dict[str, Labels]) -> Callable[[Any], None]:
    """Returns a function that adds them to the file."""
    from anndata.io import write_elem

    columns = {table: joined_columns(labels) for table, labels in sides.items()}
    options = {"dataset_kwargs": {"compression": "gzip"} if output.compress else {}}

    def add(file: Any) -> None:
        for table, labels in sides.items():
            _add_columns(file[table], columns[table], labels, **options)
            for name in (names := common_arrays(labels)):
                key = usable_name(name, {*names})
                write_elem(file[f"{table}m"], key, joined_array(labels, name), **options)

    return add


def write(stream: IO[bytes], output: Output) -> None:
    assert output.row_labels and output.col_labels
    tables = {"obs": output.row_labels, "var": output.col_labels}
    copied = output.rest.copied if output.rest else ()
    if "var" not in copied:
        tables["var"] = _with_unique_names(tables["var"])
    tables = {name: labels for name, labels in tables.items() if name not in copied}

    def describe(writer: Hdf5Writer) -> None:
        file = writer.file
        if output.rest:
            output.rest.copy(file)
        if "obs" in tables:
            _mark(file, "anndata", "0.1.0")
        for name, labels in tables.items():
            _write_table(writer, name, labels)
        for name in _EMPTY_MAPPINGS:
            if name not in file:
                _mark(file.create_group(name), "dict", "0.1.0")
        _write_matrix(writer, file, "X", output.matrix)
        for name, layer in output.layers.items():
            _write_matrix(writer, file["layers"], usable_name(name, {*output.layers}), layer)

    annotated = {name: labels for name, labels in tables.items() if has_annotations(labels)}
    later = partial(_fetch_annotations, output, annotated) if annotated else None
    write_hdf5(stream, output, describe, later)
