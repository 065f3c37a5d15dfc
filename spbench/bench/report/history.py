"""Several result files as a sequence of runs, and how the times of their cases changed."""

import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from statistics import geometric_mean

import numpy as np

from spbench.bench.report.cells import Table, case_label, duration, tabulate, times
from spbench.bench.report.groups import grouped, machine_kind
from spbench.bench.timing.comparison import case_key
from spbench.bench.timing.result import FAILURES, Result
from spbench.core.notes import printable

_COMMIT_DIGITS = 8
_MOST_CHANGES = 10


@dataclass(frozen=True, eq=False)
class Run:
    """The results of one file. A resumed suite may have several labels and commits."""

    name: str
    path: str
    results: Sequence[Result]


@dataclass(frozen=True)
class Measurement:
    """The time of one case in one run."""

    run: Run
    result: Result
    median: float


@dataclass(frozen=True)
class Point:
    """The times of some cases in one run, relative to the first run."""

    run: Run
    mean: float
    low: float
    """The middle half of the cases lie between `low` and `high`."""
    high: float


def hardware(result: Result) -> str:
    return result.device or machine_kind(result)


def _labels(results: Sequence[Result]) -> str:
    return ", ".join(dict.fromkeys(result.label for result in results if result.label))


def _commits(results: Sequence[Result]) -> str:
    commits = (
        result.commit[:_COMMIT_DIGITS] + ("-dirty" if result.dirty else "")
        for result in results
        if result.commit
    )
    return ", ".join(dict.fromkeys(commits))


def _start(run: Run) -> datetime | None:
    return min((result.timestamp for result in run.results if result.timestamp), default=None)


def runs_in_order(files: Mapping[str, Sequence[Result]]) -> list[Run]:
    """Files that hold no time are older than any that do, and stay in the order given."""
    runs = [
        Run(_labels(results) or _commits(results) or path, path, results)
        for path, results in files.items()
        if results
    ]
    uses = Counter(run.name for run in runs)
    runs = [
        replace(run, name=f"{run.name} ({run.path})") if uses[run.name] > 1 else run for run in runs
    ]
    return sorted(runs, key=lambda run: _start(run) or datetime.min.replace(tzinfo=UTC))


def _case_on_machine(result: Result) -> Hashable:
    return machine_kind(result), case_key(result)


def _named_case(result: Result) -> Hashable:
    """A case that failed as a whole has no digest and few parameters, so only names identify it."""
    return machine_kind(result), result.op, result.matrix.name, result.backend


def latest(runs: Sequence[Run]) -> dict[Run, list[Result]]:
    """Returns the results that no later run on the same kind of machine has measured again."""
    found: dict[Run, list[Result]] = {}
    measured_later: set[Hashable] = set()
    for run in reversed(runs):
        keys = [
            _case_on_machine(result) if result.matrix.digest else _named_case(result)
            for result in run.results
        ]
        pairs = zip(run.results, keys, strict=True)
        if results := [result for result, key in pairs if key not in measured_later]:
            found[run] = results
        measured_later.update(keys, map(_named_case, run.results))
    return dict(reversed(found.items()))


def repeated_cases(runs: Sequence[Run]) -> list[list[Measurement]]:
    """Returns the measurements, oldest first, of every case that several runs timed."""
    cases: dict[str, dict[Run, Measurement]] = {}
    for run in runs:
        for result in run.results:
            if result.seconds:
                measurement = Measurement(run, result, result.seconds.median)
                cases.setdefault(case_key(result), {})[run] = measurement
    return [list(by_run.values()) for by_run in cases.values() if len(by_run) > 1]


def last_change(case: Sequence[Measurement]) -> float:
    return case[-1].median / case[-2].median


def changed_hardware(case: Sequence[Measurement]) -> bool:
    return len({hardware(measurement.result) for measurement in case}) > 1


def trend(runs: Sequence[Run], cases: Sequence[Sequence[Measurement]]) -> list[Point]:
    """A case that first appears in a later run joins at that run's mean, so it moves nothing."""
    numbered = [(number, entry) for number, case in enumerate(cases) for entry in case]
    by_run = grouped(numbered, lambda pair: pair[1].run)
    references: dict[int, float] = {}
    points: list[Point] = []
    mean = 1.0
    for run in runs:
        if run not in by_run:
            continue
        medians = {number: measurement.median for number, measurement in by_run[run]}
        ratios = [
            median / references[number]
            for number, median in medians.items()
            if number in references
        ] or [mean]
        mean = geometric_mean(ratios)
        low, high = np.quantile(ratios, [0.25, 0.75])
        points.append(Point(run, mean, low, high))
        for number, median in medians.items():
            references.setdefault(number, median / mean)
    return points


def _start_text(run: Run) -> str | None:
    start = _start(run)
    return start.isoformat(" ", "seconds") if start else None


def runs_table(runs: Sequence[Run]) -> Table:
    def machines(run: Run) -> str:
        return printable("; ".join(dict.fromkeys(map(hardware, run.results))))

    cells = {
        "file": lambda run: printable(run.path),
        "label": lambda run: printable(_labels(run.results)) or None,
        "time": _start_text,
        "commit": lambda run: printable(_commits(run.results)) or None,
        "results": lambda run: len(run.results),
        "failed": lambda run: sum(result.status in FAILURES for result in run.results),
        "machine": machines,
    }
    return tabulate(cells, runs, ("label", "time", "commit"))


def largest_changes(cases: Sequence[Sequence[Measurement]]) -> Table:
    """The cases whose last two measurements differ most, the most slowed first."""
    by_change = sorted(cases, key=lambda case: abs(math.log(last_change(case))), reverse=True)
    cells = {
        "matrix": lambda case: printable(case[-1].result.matrix.name),
        "case": lambda case: case_label(case[-1].result),
        "backend": lambda case: printable(case[-1].result.backend),
        "threads": lambda case: None if case[-1].result.device else case[-1].result.threads,
        "from": lambda case: printable(case[-2].run.name),
        "to": lambda case: printable(case[-1].run.name),
        "before": lambda case: duration(case[-2].median),
        "after": lambda case: duration(case[-1].median),
        "ratio": lambda case: times(last_change(case)),
        "machine": lambda case: "different" if changed_hardware(case[-2:]) else None,
    }
    largest = sorted(by_change[:_MOST_CHANGES], key=last_change, reverse=True)
    return tabulate(cells, largest, ("machine",))
