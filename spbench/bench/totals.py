"""What `spbench reduce --table` does: one untimed call, written as a table."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spbench.bench.case import Case
from spbench.bench.loading import Loader
from spbench.bench.problems.reduce import AXIS, MONOID, ReduceProblem
from spbench.bench.report.csv import spreadsheet_text
from spbench.bench.running import candidates_for
from spbench.core.algebra import Monoid, stages_of
from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.matrix import Vector
from spbench.core.ordering import blocks
from spbench.core.types import Array, field_of
from spbench.files.codecs import compressing
from spbench.files.outputs import replacing, require_not_an_input, require_writable
from spbench.files.registry import split_name
from spbench.files.stored import Labels
from spbench.files.text.writing import write_lines

_ZERO_WHEN_EMPTY = ("plus", "count", "lor", "lxor", "bor", "bxor")
"""For these an empty row gives 0, as a row of zeros does. It has no minimum or product."""
_NEEDS_QUOTES = re.compile('[,;"]')  # In many countries a spreadsheet splits at semicolons.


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


def _name_cell(name: str) -> str:
    text = spreadsheet_text(name)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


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
        name_cells = map(str, part) if isinstance(part, range) else map(_name_cell, part)
        numbers = [_number_cells(column, block, result.present[block]) for column in columns]
        yield list(map(separator.join, zip(name_cells, *numbers, strict=True)))


_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": ",", "": ","}


def _separator_and_codec(path: Path) -> tuple[str, str | None]:
    codec = split_name(path.name)[1]
    suffix = (path.with_suffix("") if codec else path).suffix.lower()
    if suffix not in _SEPARATORS:
        raise InputError(f"cannot write {path}: a table's name must end in .csv or .tsv")
    return _SEPARATORS[suffix], codec


def _load(case: Case) -> tuple[ReduceProblem, Labels | None]:
    """Returns the problem, and what the file says of the rows or columns that are reduced."""
    source, options = case.source, replace(case.options, verify=False)
    with Loader().problem(case.op, source, options) as (problem, _, read):
        assert isinstance(problem, ReduceProblem)
        if not read:
            return problem, None
        return problem, read.row_labels if problem.axis == "rows" else read.col_labels


def write_totals(case: Case, path: Path, progress: Callable[[str], None]) -> None:
    """The path `-` is standard output."""
    if AXIS.value_in(case.options) == "all":
        raise InputError("--table needs --axis rows or --axis cols")
    separator, codec = _separator_and_codec(path)
    is_standard_output = str(path) == "-"
    if not is_standard_output:
        require_writable(path)
        require_not_an_input(path, case.input_files)
    candidate, *others = candidates_for(case.setup, case.op)
    if others:
        raise InputError("--table runs once, so give one back end and one number of threads")

    progress(f"{'generating' if case.source.generated else 'reading'} {case.source.name}")
    problem, labels = _load(case)
    if cause := problem.loss:
        lose(f"{case.source.name}: {cause}", "give a wider --type")
    result: Vector = candidate.backend.prepare(problem, candidate.settings).fetch()

    progress(f"writing {path}")
    base = case.options.base
    names = labels.names if labels else range(base, base + len(result.values))
    heading = "row" if problem.axis == "rows" else "col"
    monoid_name = (MONOID.value_in(case.options) or "plus").strip()
    opened = nullcontext(sys.stdout.buffer) if is_standard_output else replacing(path)
    with opened as file, compressing(file, codec) as stream:
        for lines in table_lines(result, problem.monoid, monoid_name, heading, names, separator):
            write_lines(stream, lines)
