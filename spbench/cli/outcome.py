"""From results to standard output, the remarks on standard error, and the exit code."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module

import click

from spbench.cli.streams import tell
from spbench.measure.result import FAILURES, Result
from spbench.measure.warnings import WARNINGS
from spbench.report.cells import case_label, interval

_NAMED = 3


def show(results: Sequence[Result], output_format: str) -> None:
    if output_format == "table" and sys.stdout.isatty():
        from rich.console import Console

        from spbench.report import terminal

        Console().print(terminal.render(results))
    else:
        module = "plain" if output_format == "table" else output_format
        click.echo(import_module(f"spbench.report.{module}").render(results), nl=False)


def _remark(result: Result) -> tuple[str, str] | None:
    if (gate := result.gate) and gate.verdict != "pass":
        ends = interval(gate.low, gate.high) or "no interval"
        found = f"{gate.ratio:.2f}x the time of {gate.baseline} ({ends}) in {gate.pairs} pairs"
        limit = f"{100 * gate.threshold:g}%"
        if gate.verdict == "slower":
            return "error", f"slower by more than {limit}: {found}"
        return "error", f"inconclusive at {limit}: {found}; allow more --budget or --iters"
    if result.message:
        kind = "note" if result.status in ("success", "not_implemented") else "error"
        cause = {"wrong": "wrong result: ", "crashed": "crashed: ", "timeout": "timed out: "}
        return kind, cause.get(result.status, "") + result.message
    return None


def tell_warnings(results: Sequence[Result]) -> None:
    for name, text in WARNINGS.items():
        names = list(dict.fromkeys(each.matrix.name for each in results if name in each.warnings))
        more = f" and {len(names) - _NAMED} more" * (len(names) > _NAMED)
        if names:
            tell("warning", f"{', '.join(names[:_NAMED])}{more}: {text}")


def tell_remarks(results: Sequence[Result]) -> None:
    for each in results:
        if remark := _remark(each):
            tell(remark[0], f"{each.matrix.name}, {each.backend}: {remark[1]}")


def tell_failures(results: Sequence[Result]) -> None:
    """One line for all the cases of a matrix that failed alike."""
    alike = defaultdict(list)
    for each in results:
        if (remark := _remark(each)) and remark[0] == "error":
            alike[each.matrix.name, remark[1]].append(each)
    for (name, text), members in alike.items():
        one = len({each.case for each in members}) == 1
        cases = case_label(members[0]) if one else f"{len({each.case for each in members})} cases"
        backends = ",".join(dict.fromkeys(each.backend for each in members))
        tell("error", f"{name}, {cases}, {backends}: {text}")


def exit_code(results: Sequence[Result], gated: bool) -> int:
    statuses = {each.status for each in results if not each.bad_input}
    verdicts = {each.gate.verdict for each in results if each.gate}
    if statuses & set(FAILURES) or "slower" in verdicts:
        return 1
    if any(each.bad_input for each in results):
        return 2
    if "unavailable" in statuses:
        return 3
    if gated and not verdicts:
        tell("error", "the gate compared nothing: no case ran on both the baseline and another")
        return 2
    return 4 if "inconclusive" in verdicts else 0 if "success" in statuses else 3
