"""--row-names and --col-names: names for any matrix, from a list or from a column of a table."""

import os
import re
from dataclasses import replace
from pathlib import Path

from spbench.core.cells import unguarded
from spbench.core.notes import counted, listed
from spbench.files.flow.faults import FormatError, faults_of
from spbench.files.flow.labels import Labels
from spbench.files.flow.stored import Stored
from spbench.files.formats.name_tables import NameFile, NameTable, read_text
from spbench.files.formats.options import Reading
from spbench.files.formats.registry import split_name
from spbench.files.formats.text.numbers import FIRST_LINES
from spbench.files.io.codecs import opened


def file_and_column(option: str) -> tuple[str, str | None]:
    """Splits FILE[:COLUMN]. A file's own name may hold a colon."""
    file, colon, column = option.rpartition(":")
    return (file, column) if colon and not os.path.exists(option) else (option, None)  # noqa: PTH110


def name_files(reading: Reading) -> list[str]:
    return [file_and_column(given)[0] for given in (reading.row_names, reading.col_names) if given]


def _place_of(column: str, table: NameTable) -> int:
    for headings, wanted in (
        (table.headings, column),
        ([*map(str.lower, table.headings)], column.lower()),
    ):
        if headings.count(wanted) == 1:
            return headings.index(wanted)
    if column.isdecimal() and 1 <= int(column) <= len(table.columns):
        return int(column) - 1
    choices = f"one of {listed(table.headings)}, or " if table.headings else ""
    raise FormatError(
        f"it has no column {column!r}; give {choices}a number up to {len(table.columns)}"
    )


def _without_titles(text: str, column: str | None) -> str:
    """Empties the lines above the one that has the column's heading."""
    top = text.split("\n", FIRST_LINES)[:FIRST_LINES] if column and not column.isdecimal() else []
    cell = re.compile(rf'(^|[\s,;"]){re.escape(column or "")}($|[,;"\t]| )', re.IGNORECASE)
    count = next((k for k, line in enumerate(top) if cell.search(line)), 0)
    return "\n" * count + text.split("\n", count)[-1]


def _name_file(name: str, column: str | None) -> NameFile:
    with opened(Path(name), is_watched=False) as source:
        text = read_text(source)
    is_table = column is not None or getattr(split_name(name)[0], "separator", "") == ","
    return NameFile(_without_titles(text, column), is_table, column)


def read_list(option: str) -> tuple[list[str], bool]:
    """The items of FILE[:COLUMN], whose count is not known. Also tells whether the first of them
    may be a heading: only a COLUMN that is a name settles that."""
    name, column = file_and_column(option)
    file = _name_file("/dev/stdin" if name == "-" else name, column)
    is_named = column is not None and not column.isdecimal()
    if file.line_count <= is_named:
        raise FormatError("it lists nothing")
    looks_headed = file.fits(file.line_count - 1)
    table = file.table(file.line_count - (is_named and looks_headed))
    items = table.columns[0 if column is None else _place_of(column, table)]
    if not items[0] and not is_named:  # R and pandas give their index no heading.
        items, looks_headed = items[1:] or items, False
    return list(map(unguarded, items)), looks_headed and not is_named


def _labels(option: str, count: int, noun: str, other_count: int) -> Labels:
    """The table's other columns become annotations."""
    name, column = file_and_column(option)
    with faults_of(name):
        file = _name_file(name, column)
        if not file.fits(count):
            lines = counted(file.line_count, "line")
            cause = f"it has {lines}, and the matrix has {counted(count, noun)}"
            if file.fits(other_count):
                cause += "; they fit its other side, so swap --row-names and --col-names"
            elif file.line_count == count + 1:
                cause += f"; if the first line is a heading, name its column as {name}:COLUMN"
            raise FormatError(cause)
        table = file.table(count)
        table = table.without_row_numbers() if column is None else table
        place = 0 if column is None else _place_of(column, table)
        if "" in table.columns[place]:
            raise FormatError(f"name number {table.columns[place].index('') + 1:,} is empty")
    return Labels(list(map(unguarded, table.columns[place])), annotations=table.further([place]))


def _in_place_of(old: Labels | None, new: Labels) -> Labels:
    if not old:
        return new
    annotations = {**new.annotations, **old.annotations}
    return replace(old, names=new.names, annotations=annotations, heading=None, is_given=True)


def with_given_names(stored: Stored, reading: Reading) -> Stored:
    """They take the place of the file's own names. What else it says of each stays."""
    m, n = stored.batches.shape
    if reading.row_names:
        labels = _labels(reading.row_names, m, "row", n)
        stored = replace(stored, row_labels=_in_place_of(stored.row_labels, labels))
    if reading.col_names:
        labels = _labels(reading.col_names, n, "column", m)
        stored = replace(stored, col_labels=_in_place_of(stored.col_labels, labels))
    return stored
