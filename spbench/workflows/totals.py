"""What `spbench reduce --table` does: one untimed call, written as a table."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.matrix import Vector
from spbench.files.codecs import compressing
from spbench.files.outputs import replacing, require_not_an_input, require_writable
from spbench.files.registry import split_name
from spbench.files.stored import Labels
from spbench.files.text.writing import write_lines
from spbench.ops.reduce import AXIS, MONOID, ReduceProblem
from spbench.report.totals import table_lines
from spbench.workflows.bench import candidates_for
from spbench.workflows.case import Case
from spbench.workflows.loading import Loader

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
