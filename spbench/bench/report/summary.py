"""Many results in a few lines: the geometric mean of each kind of case's speed-ups."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from spbench.bench.report.cells import Table, case_label, tabulate, times
from spbench.bench.timing.result import Result
from spbench.core.notes import printable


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


def _ratios(group: Sequence[Result]) -> list[tuple[float, str]]:
    return [(result.gate.ratio, printable(result.matrix.name)) for result in group if result.gate]


def _worst(group: Sequence[Result]) -> tuple[float | None, str | None]:
    return max(_ratios(group), default=(None, None))


def _gate_ratio(ratio: float | None) -> str | None:
    return None if ratio is None else f"{ratio:.3f}x"


def _verdicts(group: Sequence[Result]) -> str | None:
    counts = Counter[str](result.gate.verdict for result in group if result.gate)
    names = [name for name in ("slower", "inconclusive", "pass") if name in counts]
    return ", ".join(f"{counts[name]:,} {name}" for name in names) or None


_GATE_COLUMNS: dict[str, Callable[[Sequence[Result]], object]] = {
    "ratio": lambda group: _gate_ratio(_mean([ratio for ratio, _ in _ratios(group)])),
    "worst": lambda group: _gate_ratio(_worst(group)[0]),
    "worst on": lambda group: _worst(group)[1],
    "verdict": _verdicts,
}


def summary(results: Sequence[Result]) -> Table:
    """Peers have no rows, unless nothing else ran or the gate's columns have figures for them."""
    timed = [result for result in results if result.seconds]
    groups = defaultdict(list)
    ours = [result for result in timed if result.role != "peer" or result.gate]
    for result in ours or timed:
        groups[case_label(result), result.backend, result.threads].append(result)
    rows = [groups[key] for key in sorted(groups)]
    rows.sort(key=lambda group: group[0].role != "plugin")
    return tabulate(
        _COLUMNS | _GATE_COLUMNS, rows, ("speedup", "most", "least", "least on", *_GATE_COLUMNS)
    )
