"""Many results in a few lines: the geometric mean of each kind of case's speed-ups."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence

from spbench.measure.result import Result
from spbench.report.cells import Table, case_label, printable, tabulate, times


def _speedups(group: Sequence[Result]) -> list[tuple[float, str]]:
    return sorted((each.speedup.ratio, each.matrix.name) for each in group if each.speedup)


def _mean(values: Sequence[float]) -> float | None:
    return statistics.geometric_mean(values) if values else None


def _floor(group: Sequence[Result]) -> str | None:
    mean = _mean([each.floor_fraction for each in group if each.floor_fraction])
    return None if mean is None else f"{mean:.0%}"


_COLUMNS: dict[str, Callable[[Sequence[Result]], object]] = {
    "case": lambda g: case_label(g[0]),
    "backend": lambda g: printable(g[0].backend),
    "threads": lambda g: None if g[0].device else g[0].threads,
    "matrices": len,
    "floor": _floor,
    "speedup": lambda g: times(_mean([ratio for ratio, _ in _speedups(g)])),
    "most": lambda g: next((times(ratio) for ratio, _ in reversed(_speedups(g))), None),
    "least": lambda g: next((times(ratio) for ratio, _ in _speedups(g)), None),
    "least on": lambda g: next((printable(name) for _, name in _speedups(g)), None),
}


def summary(results: Sequence[Result]) -> Table:
    """Peers have no rows, unless nothing else ran."""
    timed = [each for each in results if each.seconds]
    groups = defaultdict(list)
    for each in [each for each in timed if each.role != "peer"] or timed:
        groups[case_label(each), each.backend, each.threads].append(each)
    rows = [groups[key] for key in sorted(groups)]
    return tabulate(_COLUMNS, rows, ("speedup", "most", "least", "least on"))
