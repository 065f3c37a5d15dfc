"""What `spbench reduce --table` does: an untimed reduction, written as a table."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spbench.core.algebra import Monoid, reads, stages_of
from spbench.core.budget import budget
from spbench.core.cells import quoted
from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.matrix import Coo, Vector
from spbench.core.notes import counted, note
from spbench.core.ordering import blocks
from spbench.core.types import Array, field_of
from spbench.files.flow.batches import whole_rows
from spbench.files.flow.labels import Labels
from spbench.files.flow.parallel import ahead
from spbench.files.flow.restart import retried
from spbench.files.flow.sorter import Merging, Sorter
from spbench.files.flow.stored import Stored, claim_names
from spbench.files.formats.registry import split_name
from spbench.files.formats.text.writing import write_lines
from spbench.files.io.codecs import compressing
from spbench.files.write.outputs import replacing, require_not_an_input, require_writable

_ZERO_WHEN_EMPTY = ("plus", "count", "lor", "lxor", "bor", "bxor")
"""For these an empty row gives 0, as a row of zeros does. It has no minimum or product."""


class _Column(NamedTuple):
    heading: str
    values: Array
    is_zero_when_empty: bool


def _columns(monoid: Monoid, name: str, values: Array) -> Iterator[_Column]:
    """A struct has a column for each field, and a complex number one for each part."""
    names = [field for field, _ in monoid.type.fields] if monoid.parts else [name]
    for stage_name, stage in zip(names, stages_of(monoid), strict=True):
        is_zero_when_empty = stage.name in _ZERO_WHEN_EMPTY and not stage.op.user_defined
        for path, leaf_type in stage.type.leaves:
            heading = ".".join([stage_name, *path])
            leaf = field_of(values[stage_name] if monoid.parts else values, path)
            if leaf_type.kind == "c":
                yield _Column(f"{heading}.real", leaf.real, is_zero_when_empty)
                yield _Column(f"{heading}.imag", leaf.imag, is_zero_when_empty)
            else:
                yield _Column(heading, leaf, is_zero_when_empty)


def _number_cells(column: _Column, block: slice, present: Array) -> list[str]:
    values = column.values[block].copy()
    values[~present] = 0
    cells = list(map(repr, values.tolist()))
    if not column.is_zero_when_empty:
        for slot in np.flatnonzero(~present):
            cells[slot] = ""
    return cells


def table_lines(
    result: Vector,
    monoid: Monoid,
    monoid_name: str,
    heading: str,
    names: Sequence[str] | range,
    separator: str,
) -> Iterator[list[str]]:
    """Yields the heading, and then the other lines in blocks. `names` may be the slots' numbers."""
    columns = list(_columns(monoid, monoid_name, result.values))
    yield [separator.join([heading, *(column.heading for column in columns)])]
    for block in blocks(len(result.values)):
        part = names[block]
        name_cells = map(str, part) if isinstance(part, range) else map(quoted, part)
        numbers = [_number_cells(column, block, result.present[block]) for column in columns]
        yield list(map(separator.join, zip(name_cells, *numbers, strict=True)))


_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": ",", "": ","}


def _separator_and_codec(path: Path) -> tuple[str, str | None]:
    codec = split_name(path.name)[1]
    suffix = (path.with_suffix("") if codec else path).suffix.lower()
    if suffix not in _SEPARATORS:
        raise InputError(f"cannot write {path}: a table's name must end in .csv or .tsv")
    return _SEPARATORS[suffix], codec


class Totals(NamedTuple):
    result: Vector
    monoid: Monoid
    labels: Labels | None = None


ReduceBand = Callable[[Coo, str], Vector]
"""Reduces sorted entries along an axis."""


def totals_of(stored: Stored, name: str, axis: str, monoid: Monoid, reduce: ReduceBand) -> Totals:
    """Reduces bands of whole rows. For the columns, these are the rows of the transpose."""
    claim_names(stored)
    by_col = axis == "cols"
    lying = stored.transposed() if by_col else stored
    size, width = lying.batches.shape
    budget().claim(size * (monoid.type.size + 1), f"the totals of {size:,} rows or columns")
    totals = Vector(np.zeros(size, monoid.type.dtype), np.zeros(size, bool))

    def reduce_band(band: Coo) -> None:
        begin, end = (int(band.rows[0]), int(band.rows[-1]) + 1) if band.count else (0, 0)
        if reads(monoid, "i") or reads(monoid, "j"):  # Its entries must then keep their positions.
            result, slots = reduce(band.transposed() if by_col else band, axis), slice(begin, end)
        else:
            shifted = replace(band, shape=(end - begin, width), rows=band.rows - begin)
            result, slots = reduce(shifted, "rows"), slice(None)
        totals.values[begin:end] = result.values[slots]
        totals.present[begin:end] = result.present[slots]

    merging = Merging(
        on_overflow=lambda cause: lose(f"{name}: {cause}", "give a wider --type"),
        on_duplicates=lambda count: note(f"{name}: summed {counted(count, 'duplicate')}"),
        is_transposed=by_col,
    )
    entries = Sorter(lying.batches, merging).entries
    reduce_band(entries.joined([]))  # Even a matrix with no entries has its options checked.
    retried(lambda: list(map(reduce_band, ahead(whole_rows(entries)))))
    return Totals(totals, monoid, lying.row_labels)


def require_room_for_table(path: Path, inputs: Iterable[str | Path]) -> None:
    """The path `-` is standard output."""
    _separator_and_codec(path)
    if str(path) != "-":
        require_writable(path)
        require_not_an_input(path, inputs)


def write_table(path: Path, totals: Totals, monoid_name: str, axis: str, base: int) -> None:
    (result, monoid, labels), (separator, codec) = totals, _separator_and_codec(path)
    names = labels.names if labels else range(base, base + len(result.values))
    heading = "row" if axis == "rows" else "col"
    opened = nullcontext(sys.stdout.buffer) if str(path) == "-" else replacing(path)
    with opened as file, compressing(file, codec) as stream:
        for lines in table_lines(result, monoid, monoid_name, heading, names, separator):
            write_lines(stream, lines)
