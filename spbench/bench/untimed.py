"""`reduce --table` takes the flags of a timed reduction, and runs it once on a file's batches."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from spbench.bench.case import Case
from spbench.bench.loading import Loader, reading_for
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.problem import Problem
from spbench.bench.problems.reduce import AXIS, MONOID, ReduceProblem, make
from spbench.bench.running import candidates_for
from spbench.bench.timing.candidate import Candidate
from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.matrix import Coo, Vector
from spbench.core.types import type_of
from spbench.files.commands.limits import Limits
from spbench.files.commands.totals import Totals, require_room_for_table, totals_of, write_table
from spbench.files.read.opening import open_stored


def _result_of(problem: Problem, name: str, candidate: Candidate) -> Totals:
    assert isinstance(problem, ReduceProblem)
    if cause := problem.loss:
        lose(f"{name}: {cause}", "give a wider --type")
    return Totals(candidate.backend.prepare(problem, candidate.settings).fetch(), problem.monoid)


def _totals(case: Case, candidate: Candidate) -> Totals:
    source, options = case.source, replace(case.options, verify=False)
    if source.generated:
        with Loader().problem(case.op, source, options) as (problem, _, _):
            return _result_of(problem, source.name, candidate)

    def reduce_band(band: Coo, axis: str) -> Vector:
        along_axis = replace(options, own={**options.own, AXIS.name: axis})
        problem = make(Operand(band, source.name), along_axis)
        return _result_of(problem, source.name, candidate).result

    with open_stored(source.text, reading_for(source, options)) as stored:
        stored_type = type_of(stored.batches.dtype)
        monoid = options.definitions.monoid(MONOID.value_in(options), stored_type, options.type)
        return totals_of(stored, source.name, AXIS.value_in(options), monoid, reduce_band)


def write_totals(case: Case, path: Path, limits: Limits, progress: Callable[[str], None]) -> None:
    if (axis := AXIS.value_in(case.options)) == "all":
        raise InputError("--table needs --axis rows or --axis cols")
    require_room_for_table(path, case.input_files)
    candidate, *others = candidates_for(case.setup, case.op)
    if others:
        raise InputError("--table runs once, so give one back end and one number of threads")
    progress(f"{'generating' if case.source.generated else 'reading'} {case.source.name}")
    with limits.applied(candidate.settings.threads, str(path)):
        totals = _totals(case, candidate)
    progress(f"writing {path}")
    monoid_name = (MONOID.value_in(case.options) or "plus").strip()
    write_table(path, totals, monoid_name, axis, case.options.base)
