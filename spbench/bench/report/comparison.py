"""A comparison of two stored runs, as a table and as JSON."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from spbench.bench.report import cells, markdown, plain
from spbench.bench.report.cells import case_label, duration, interval
from spbench.bench.report.json import dumped
from spbench.bench.timing.comparison import Change, Comparison
from spbench.bench.timing.result import Result
from spbench.core.notes import printable


def _time(result: Result) -> str:
    return duration(result.seconds.median) if result.seconds else result.status


_COLUMNS: dict[str, Callable[[Change], object]] = {
    "matrix": lambda change: printable(change.new.matrix.name),
    "case": lambda change: case_label(change.new),
    "backend": lambda change: printable(change.new.backend),
    "threads": lambda change: change.new.threads,
    "base": lambda change: _time(change.base),
    "new": lambda change: _time(change.new),
    "drift": lambda change: change.drift and f"{change.drift:.2f}x",
    "ratio": lambda change: change.ratio and f"{change.ratio:.2f}x",
    "interval": lambda change: interval(change.low, change.high),
    "verdict": lambda change: (
        change.verdict.upper() if change.verdict in ("slower", "failed") else change.verdict
    ),
    "plain": lambda change: change.plain_ratio and f"{change.plain_ratio:.2f}x",
}


def _for_people(changes: Sequence[Change]) -> cells.Table:
    """The plain ratio follows the times that give it. A piped table must keep it at the end."""
    table = cells.tabulate(_COLUMNS, changes)
    names = [name for name in table if name != "plain"]
    names.insert(names.index("drift"), "plain")
    return {name: table[name] for name in names}


def _missing(comparison: Comparison) -> list[str]:
    return [
        f"missing from {side}: {printable(result.matrix.name)}, {case_label(result)}, "
        f"{printable(result.backend)} x{result.threads}"
        for side, results in (
            ("the new run", comparison.only_base),
            ("the base", comparison.only_new),
        )
        for result in results
    ]


def _summary(comparison: Comparison) -> str:
    counts = Counter(change.verdict for change in comparison.changes)
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    return f"At a threshold of {100 * comparison.threshold:g}%: {verdicts or 'no case matches'}."


def as_table(comparison: Comparison) -> str:
    changes = comparison.changes
    content = _for_people(changes) if sys.stdout.isatty() else cells.tabulate(_COLUMNS, changes)
    table = plain.table(content) if changes else ""
    return table + "".join(f"{line}\n" for line in (*_missing(comparison), _summary(comparison)))


def as_markdown(comparison: Comparison) -> str:
    table = markdown.table(_for_people(comparison.changes)) if comparison.changes else ""
    remarks = [
        *(f"warning: {printable(text)}" for text in comparison.warnings),
        *_missing(comparison),
    ]
    listed = "".join(f"- {markdown.escaped(remark)}\n" for remark in remarks)
    return "\n".join(filter(None, (f"**{_summary(comparison)}**\n", table, listed)))


def _case(result: Result) -> dict[str, Any]:
    return {
        name: getattr(result, name) for name in ("op", "matrix", "params", "backend", "threads")
    }


def _change(change: Change) -> dict[str, Any]:
    medians = {
        f"{side}_seconds": result.seconds and result.seconds.median
        for side, result in (("base", change.base), ("new", change.new))
    }
    names = "verdict", "ratio", "low", "high", "drift", "plain_ratio"
    outcome = {name: getattr(change, name) for name in names}
    return _case(change.new) | medians | outcome


def as_json(comparison: Comparison) -> str:
    def cases(results: Sequence[Result]) -> list[dict[str, Any]]:
        return [_case(result) for result in results]

    return dumped(
        {
            "threshold": comparison.threshold,
            "changes": [_change(change) for change in comparison.changes],
            "only_base": cases(comparison.only_base),
            "only_new": cases(comparison.only_new),
            "warnings": comparison.warnings,
        }
    )
