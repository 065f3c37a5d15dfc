"""Many results in a few lines: the geometric mean of each kind of case's speed-ups."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence

from spbench.measure.result import Result
from spbench.report.cells import Table, case_label, printable, tabulate, times


def _speedups(group: Sequence[Result]) -> list[tuple[float, str]]:
    return [
        (result.speedup.ratio, printable(result.matrix.name)) for result in group if result.speedup
    ]


def _mean(values: Sequence[float]) -> float | None:
    return statistics.geometric_mean(values) if values else None


def _floor(group: Sequence[Result]) -> str | None:
    mean = _mean([result.floor_fraction for result in group if result.floor_fraction])
    return None if mean is None else f"{mean:.0%}"


def _slowest(group: Sequence[Result]) -> tuple[float | None, str | None]:
    return min(_speedups(group), default=(None, None))


_COLUMNS: dict[str, Callable[[Sequence[Result]], object]] = {
    "case": lambda group: case_label(group[0]),
    "backend": lambda group: printable(group[0].backend),
    "threads": lambda group: None if group[0].device else group[0].threads,
    "matrices": len,
    "floor": _floor,
    "speedup": lambda group: times(_mean([ratio for ratio, _ in _speedups(group)])),
    "most": lambda group: times(max((ratio for ratio, _ in _speedups(group)), default=None)),
    "least": lambda group: times(_slowest(group)[0]),
    "least on": lambda group: _slowest(group)[1],
}


def summary(results: Sequence[Result]) -> Table:
    """Peers have no rows, unless nothing else ran."""
    timed = [result for result in results if result.seconds]
    groups = defaultdict(list)
    ours = [result for result in timed if result.role != "peer"]
    for result in ours or timed:
        groups[case_label(result), result.backend, result.threads].append(result)
    rows = [groups[key] for key in sorted(groups)]
    return tabulate(_COLUMNS, rows, ("speedup", "most", "least", "least on"))
