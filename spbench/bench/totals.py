"""What `spbench reduce --table` does: an untimed reduction, written as a table."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spbench.bench.case import Case
from spbench.bench.loading import Loader, reading_for
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.bench.problems.problem import Problem
from spbench.bench.problems.reduce import AXIS, MONOID, ReduceProblem, make
from spbench.bench.running import candidates_for
from spbench.bench.timing.candidate import Candidate
from spbench.core.algebra import Monoid, reads, stages_of
from spbench.core.budget import budget
from spbench.core.cells import quoted
from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.matrix import Coo, Vector
from spbench.core.notes import counted, note
from spbench.core.ordering import blocks
from spbench.core.types import Array, field_of, type_of
from spbench.files.codecs import compressing
from spbench.files.flow.batches import whole_rows
from spbench.files.flow.parallel import ahead
from spbench.files.flow.sorter import Merging, Sorter, retried
from spbench.files.labels import claim_names
from spbench.files.limits import Limits
from spbench.files.outputs import replacing, require_not_an_input, require_writable
from spbench.files.reading import open_stored
from spbench.files.registry import split_name
from spbench.files.stored import Labels, Stored
from spbench.files.text.writing import write_lines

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


class _Totals(NamedTuple):
    result: Vector
    monoid: Monoid
    labels: Labels | None = None


def _reduced(problem: Problem, name: str, candidate: Candidate) -> _Totals:
    assert isinstance(problem, ReduceProblem)
    if cause := problem.loss:
        lose(f"{name}: {cause}", "give a wider --type")
    return _Totals(candidate.backend.prepare(problem, candidate.settings).fetch(), problem.monoid)


def _totals_of_file(case: Case, options: Options, candidate: Candidate, stored: Stored) -> _Totals:
    """Reduces bands of whole rows. For the columns, these are the rows of the transpose."""
    name, by_col = case.source.name, AXIS.value_in(options) == "cols"
    lying = stored.transposed() if by_col else stored
    (size, width), dtype = lying.batches.shape, lying.batches.dtype
    monoid = options.definitions.monoid(MONOID.value_in(options), type_of(dtype), options.type)
    budget().claim(size * (monoid.type.size + 1), f"the totals of {size:,} rows or columns")
    totals = Vector(np.zeros(size, monoid.type.dtype), np.zeros(size, bool))
    along_rows = replace(options, own={**options.own, AXIS.name: "rows"})

    def reduce_band(band: Coo) -> None:
        begin, end = (int(band.rows[0]), int(band.rows[-1]) + 1) if band.count else (0, 0)
        if reads(monoid, "i") or reads(monoid, "j"):  # Its entries must then keep their positions.
            operand, slots = Operand(band.transposed() if by_col else band, name), slice(begin, end)
            problem = make(operand, options)
        else:
            shifted = replace(band, shape=(end - begin, width), rows=band.rows - begin)
            problem, slots = make(Operand(shifted, name), along_rows), slice(None)
        result = _reduced(problem, name, candidate).result
        totals.values[begin:end], totals.present[begin:end] = (
            result.values[slots],
            result.present[slots],
        )

    merging = Merging(
        on_overflow=lambda cause: lose(f"{name}: {cause}", "give a wider --type"),
        on_duplicates=lambda count: note(f"{name}: summed {counted(count, 'duplicate')}"),
        is_turned=by_col,
    )
    entries = Sorter(lying.batches, merging).entries
    reduce_band(entries.joined([]))  # Even a matrix with no entries has its options checked.
    retried(lambda: list(map(reduce_band, ahead(whole_rows(entries)))))
    return _Totals(totals, monoid, lying.row_labels)


def _totals(case: Case, candidate: Candidate) -> _Totals:
    source, options = case.source, replace(case.options, verify=False)
    if source.generated:
        with Loader().problem(case.op, source, options) as (problem, _, _):
            return _reduced(problem, source.name, candidate)
    with open_stored(source.text, reading_for(source, options)) as stored:
        claim_names(stored)
        return _totals_of_file(case, options, candidate, stored)


def write_totals(case: Case, path: Path, limits: Limits, progress: Callable[[str], None]) -> None:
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
    with limits.applied(candidate.settings.threads, str(path)):
        result, monoid, labels = _totals(case, candidate)

    progress(f"writing {path}")
    base = case.options.base
    names = labels.names if labels else range(base, base + len(result.values))
    heading = "row" if AXIS.value_in(case.options) == "rows" else "col"
    monoid_name = (MONOID.value_in(case.options) or "plus").strip()
    opened = nullcontext(sys.stdout.buffer) if is_standard_output else replacing(path)
    with opened as file, compressing(file, codec) as stream:
        for lines in table_lines(result, monoid, monoid_name, heading, names, separator):
            write_lines(stream, lines)
