"""What `spbench diff` does."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spbench.core.errors import InputError
from spbench.core.notes import counted, note, one_note
from spbench.files.formats import edge_list
from spbench.files.formats.tenx.names import GENE_SYMBOLS
from spbench.files.reading import read_stored
from spbench.files.registry import FORMATS, Format, files_of, folder_format, split_name
from spbench.files.stored import Labels, Reading, Stored, faults_of
from spbench.matrices.difference import Difference, difference
from spbench.matrices.overflow import summed

_COPIES = 3
"""A matrix is held beside its sorted copy and the other matrix."""


@dataclass(frozen=True)
class Side:
    """One of the two inputs. Its entries are sorted by row, with duplicates summed."""

    name: str
    stored: Stored


@dataclass(frozen=True)
class Comparison:
    left: Side
    right: Side
    difference: Difference | None
    """None if the shapes differ."""

    @property
    def is_same(self) -> bool:
        return self.difference is not None and not self.difference.count


def _apparent_format(path: str) -> Format | None:
    return None if path == "-" else folder_format(path) or split_name(path)[0]


def _may_be_edge_list(path: str) -> bool:
    apparent = _apparent_format(path)
    return apparent is None or apparent.read is edge_list.read or apparent is FORMATS["parquet"]


def _may_have_members(path: str) -> bool:
    apparent = _apparent_format(path)
    return apparent is None or apparent.members


def _is_folder_of_one(path: str) -> bool:
    """A 10x folder may hold several samples, and only then does it need --member."""
    apparent = _apparent_format(path)
    return bool(apparent and apparent.folder and len(files_of(path)) <= len(apparent.folder.files))


def _reading_for(path: str, other: str, reading: Reading) -> Reading:
    """Leaves out the options that, by the two names, can only be meant for the other file."""
    if _apparent_format(path) and not _apparent_format(other):
        reading = replace(reading, format=None)
    if _may_be_edge_list(other) and not _may_be_edge_list(path):
        reading = replace(reading, base=None, columns=None, shape=None)
    if _may_have_members(other) and not _may_have_members(path):
        reading = replace(reading, member=None)
    if _is_folder_of_one(path) and _may_have_members(other) and not _is_folder_of_one(other):
        reading = replace(reading, member=None)
    wants_names = any(found and found.axes for found in map(_apparent_format, (path, other)))
    return replace(reading, copies=_COPIES, wants_names=wants_names)


def _turned_like(model: Side, stored: Stored) -> Stored:
    """AnnData holds cells by genes, where 10x holds the same data as genes by cells."""
    rows, cols = stored.kinds
    if not rows or rows == cols or model.stored.kinds != (cols, rows):
        return stored
    note(f"turned from {rows} by {cols} to {cols} by {rows}, as in {model.name}")
    return stored.transposed()


def _read_side(
    path: str, reading: Reading, progress: Callable[[str], None], model: Side | None = None
) -> Side:
    name = "standard input" if path == "-" else path
    with one_note(name):
        progress(f"reading {name}")
        stored = read_stored(path, reading)
        if model:
            stored = _turned_like(model, stored)
        progress(f"sorting {name}")
        with faults_of(name):
            merged = summed(stored.tuples, reading.threads, advice="convert it to a wider --type")
        if duplicate_count := stored.tuples.count - merged.csr.nnz:
            note(f"summed {counted(duplicate_count, 'duplicate')}")
    return Side(name, replace(stored, tuples=merged.to_coo()))


def _note_explicit_zeros(left: Side, right: Side) -> None:
    left_zeros = int(np.count_nonzero(left.stored.tuples.values == 0))
    right_zeros = int(np.count_nonzero(right.stored.tuples.values == 0))
    if left_zeros != right_zeros:
        note(
            f"{left.name} stores {counted(left_zeros, 'zero')} and {right.name} "
            f"{right_zeros:,}; a stored zero is the same as no entry"
        )


def _unlike_names(left: Labels | None, right: Labels | None, noun: str) -> str | None:
    if not left or not right:
        return None
    pairs = enumerate(zip(left.names, right.names, strict=True))
    unlike = [k for k, (left_name, right_name) in pairs if left_name != right_name]
    # An .h5ad numbers a repeated gene name, and keeps the name as it was in a column.
    left_symbols = left.annotations.get(GENE_SYMBOLS, left.names)
    right_symbols = right.annotations.get(GENE_SYMBOLS, right.names)
    unlike = [k for k in unlike if left_symbols[k] != right_symbols[k]]
    if not unlike:
        return None
    k = unlike[0]
    return (
        f"the names of {counted(len(unlike), noun)} differ; "
        f"{noun} {k + 1} is '{left.names[k]}' in one file and '{right.names[k]}' in the other"
    )


def name_warnings(comparison: Comparison) -> list[str]:
    """Names do not decide whether two matrices are the same, since most formats have none."""
    if comparison.difference is None:
        return []
    left, right = comparison.left.stored, comparison.right.stored
    warnings = [
        _unlike_names(left.row_labels, right.row_labels, "row"),
        _unlike_names(left.col_labels, right.col_labels, "column"),
    ]
    return [warning for warning in warnings if warning]


def diff(
    left_path: str,
    right_path: str,
    rtol: float,
    reading: Reading,
    progress: Callable[[str], None] = lambda _: None,
) -> Comparison:
    if left_path == right_path == "-":
        raise InputError("standard input can be only one of the two matrices")
    left = _read_side(left_path, _reading_for(left_path, right_path, reading), progress)
    right = _read_side(right_path, _reading_for(right_path, left_path, reading), progress, left)
    if left.stored.tuples.shape != right.stored.tuples.shape:
        return Comparison(left, right, None)
    progress("comparing")
    _note_explicit_zeros(left, right)
    found = difference(left.stored.tuples, right.stored.tuples, rtol, reading.threads)
    return Comparison(left, right, found)
