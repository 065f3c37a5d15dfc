"""Writes the encodings of anndata 0.8, which every later version reads. From another .h5ad it
copies all that still fits the matrix, as it lies.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np

from spbench.core.notes import counted, note
from spbench.files.flow.arrays import widths_of
from spbench.files.flow.faults import FormatError
from spbench.files.flow.labels import Labels
from spbench.files.flow.stored import Original, Output, Rest, Stored
from spbench.files.formats.h5ad.reader import tables_of
from spbench.files.formats.hdf5.files import (
    Hdf5Writer,
    copy_attributes,
    copy_items,
    load_h5py,
    reading_hdf5,
    write_hdf5,
)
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


def write(stream: IO[bytes], output: Output) -> None:
    matrix, cells, genes = output.matrix, output.row_labels, output.col_labels
    assert cells and genes

    def describe(writer: Hdf5Writer) -> None:
        file = writer.file
        if output.rest:
            output.rest.copy(file)
        if "obs" not in file:
            _mark(file, "anndata", "0.1.0")
            _write_table(writer, "obs", cells)
        if "var" not in file:
            _write_table(writer, "var", _with_unique_names(genes))
        for name in _EMPTY_MAPPINGS:
            if name not in file:
                _mark(file.create_group(name), "dict", "0.1.0")
        group = _mark(file.create_group("X"), f"{output.layout}_matrix", "0.1.0")
        group.attrs["shape"] = np.array(output.shape, np.int64)
        writer.add_matrix_array(group, "indptr", "pointers", widths_of(matrix).ptr_dtype)
        writer.add_matrix_array(group, "indices", "cols", widths_of(matrix).index_dtype)
        writer.add_matrix_array(group, "data", "values", matrix.dtype)

    write_hdf5(stream, output, describe)


_TIED_TO_THE_MATRIX = ("X", "layers", "raw", "obs", "obsm", "obsp", "var", "varm", "varp")


def _moves(stored: Stored, original: Original) -> dict[str, str]:
    """Where each of the new file's elements that are tied to the matrix lies in the old file."""
    if stored.origin.is_renumbered:
        return {}
    rows, cols = tables_of(original.place)[:: -1 if stored.origin.is_transposed else 1]
    moves = {f"obs{suffix}": rows + suffix for suffix in ("", "m", "p")}
    moves |= {f"var{suffix}": cols + suffix for suffix in ("", "m", "p")}
    if rows == "obs":
        moves |= {name: name for name in ("raw", "raw.X", "raw.var", "raw.varm")}
    if (rows, cols) == ("obs", "var"):
        moves["layers"] = "layers"
    for table, labels in (("obs", stored.row_labels), ("var", stored.col_labels)):
        if labels and labels.is_given:
            del moves[table]
    return moves


def _is_tied(path: str) -> bool:
    return path.partition("/")[0].partition(".")[0] in _TIED_TO_THE_MATRIX


def rest_of(stored: Stored, original: Original) -> Rest:
    moves = _moves(stored, original)

    def copy(target: Any) -> None:
        with original.open() as stream, reading_hdf5(".h5ad", stream) as file:
            copy_attributes(file, target)
            copy_items(file, target, moves | {name: name for name in file if not _is_tied(name)})

    def is_copied(path: str) -> bool:
        is_moved = any(f"{path}/".startswith(f"{old}/") for old in moves.values())
        return is_moved or not _is_tied(path)

    return Rest(copy, tuple(path for path in stored.origin.left_behind if not is_copied(path)))
