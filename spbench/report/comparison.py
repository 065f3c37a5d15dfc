"""A comparison of two stored runs, as a table and as JSON."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from spbench.measure.comparison import Change, Comparison
from spbench.measure.result import Result
from spbench.report import cells, markdown, plain
from spbench.report.cells import case_label, duration, interval, printable
from spbench.report.json import dumped


def _time(result: Result) -> str:
    return duration(result.seconds.median) if result.seconds else result.status


_COLUMNS: dict[str, Callable[[Change], object]] = {
    "matrix": lambda c: printable(c.new.matrix.name),
    "case": lambda c: case_label(c.new),
    "backend": lambda c: printable(c.new.backend),
    "threads": lambda c: c.new.threads,
    "base": lambda c: _time(c.base),
    "new": lambda c: _time(c.new),
    "drift": lambda c: c.drift and f"{c.drift:.2f}x",
    "ratio": lambda c: c.ratio and f"{c.ratio:.2f}x",
    "interval": lambda c: interval(c.low, c.high),
    "verdict": lambda c: c.verdict.upper() if c.verdict in ("slower", "failed") else c.verdict,
}


def _missing(found: Comparison) -> list[str]:
    return [
        f"missing from {side}: {printable(each.matrix.name)}, {case_label(each)}, "
        f"{printable(each.backend)} x{each.threads}"
        for side, results in (("the new run", found.only_base), ("the base", found.only_new))
        for each in results
    ]


def _summary(found: Comparison) -> str:
    counts = Counter(each.verdict for each in found.changes)
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    return f"At a threshold of {100 * found.threshold:g}%: {verdicts or 'no case matches'}."


def as_table(found: Comparison) -> str:
    table = plain.table(cells.tabulate(_COLUMNS, found.changes)) if found.changes else ""
    return table + "".join(f"{line}\n" for line in (*_missing(found), _summary(found)))


def as_markdown(found: Comparison) -> str:
    table = markdown.table(cells.tabulate(_COLUMNS, found.changes)) if found.changes else ""
    remarks = [*(f"warning: {printable(each)}" for each in found.warnings), *_missing(found)]
    listed = "".join(f"- {markdown.escaped(each)}\n" for each in remarks)
    return "\n".join(filter(None, (f"**{_summary(found)}**\n", table, listed)))


def _case(result: Result) -> dict[str, Any]:
    return {
        name: getattr(result, name) for name in ("op", "matrix", "params", "backend", "threads")
    }


def _change(change: Change) -> dict[str, Any]:
    medians = {
        f"{side}_seconds": result.seconds and result.seconds.median
        for side, result in (("base", change.base), ("new", change.new))
    }
    found = {name: getattr(change, name) for name in ("verdict", "ratio", "low", "high", "drift")}
    return _case(change.new) | medians | found


def as_json(found: Comparison) -> str:
    def cases(results: Sequence[Result]) -> list[dict[str, Any]]:
        return [_case(each) for each in results]

    return dumped(
        {
            "threshold": found.threshold,
            "changes": [_change(each) for each in found.changes],
            "only_base": cases(found.only_base),
            "only_new": cases(found.only_new),
            "warnings": found.warnings,
        }
    )
