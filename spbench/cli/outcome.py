"""From results to standard output, the remarks on standard error, and the exit code."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

import click

from spbench.bench.report import plain, verdict
from spbench.bench.report.cells import case_label, duration, interval, times
from spbench.bench.timing.findings import WARNINGS
from spbench.bench.timing.pooling import proves_slowdown
from spbench.bench.timing.result import FAILURES, Result
from spbench.cli.streams import tell

_NAMES_PER_WARNING = 3
_HEADLINE_COLOURS = {"PASS": "green", "INCONCLUSIVE": "yellow"}


def show_verdict(results: Sequence[Result], output_format: str) -> None:
    """Leads a terminal's table with the gate's verdict. Markdown has its own. Other outputs are
    read by programs, so with them it goes to standard error."""
    headline = verdict.headline(results)
    if not headline or output_format == "markdown":
        return
    if output_format != "table" or not sys.stdout.isatty():
        tell("verdict", " ".join([headline, *verdict.details(results)]))
        return
    click.secho(headline, bold=True, fg=_HEADLINE_COLOURS.get(headline.partition(":")[0], "red"))
    click.echo("\n".join([*verdict.details(results), ""]))
    if verdict.has_several(results):
        click.echo(f"Worst cases:\n{plain.table(verdict.worst_cases(results))}")


def show(results: Sequence[Result], output_format: str) -> None:
    show_verdict(results, output_format)
    if output_format == "table" and sys.stdout.isatty():
        from rich.console import Console

        from spbench.bench.report import terminal

        Console().print(terminal.render(results))
    else:
        module = "plain" if output_format == "table" else output_format
        click.echo(import_module(f"spbench.bench.report.{module}").render(results), nl=False)


class _Remark(NamedTuple):
    kind: str
    text: str


def _remark(result: Result) -> _Remark | None:
    gate = result.gate
    if gate and (found := gate.preparation) and found.verdict != "pass":
        outcome = "slower by more than" if found.verdict == "slower" else "inconclusive at"
        return _Remark(
            "error",
            f"prepare is {outcome} {100 * found.threshold:g}%: {duration(found.seconds)}, beside "
            f"{duration(found.baseline_seconds)} for {gate.baseline}; see --prepare-above",
        )
    if gate and gate.verdict != "pass":
        ends = interval(gate.low, gate.high) or "no interval"
        figures = f"{gate.ratio:.2f}x the time of {gate.baseline} ({ends}) in {gate.pairs} pairs"
        limit = f"{100 * gate.threshold:g}%"
        if gate.verdict == "slower":
            return _Remark("error", f"slower by more than {limit}: {figures}")
        return _Remark(
            "error", f"inconclusive at {limit}: {figures}; allow more --budget or --iters"
        )
    if result.message:
        kind = "note" if result.status in ("success", "not_implemented") else "error"
        kind = "warning" if kind == "note" and result.declined else kind
        cause = {"wrong": "wrong result: ", "crashed": "crashed: ", "timeout": "timed out: "}
        return _Remark(kind, cause.get(result.status, "") + result.message)
    if alike := result.like_for_like:
        return _Remark(
            "note",
            "a peer allocates its output inside the clock; on the same terms the speed-up is "
            f"{times(alike.ratio)}, over {alike.peer}",
        )
    return None


def tell_warnings(results: Sequence[Result]) -> None:
    for warning, text in WARNINGS.items():
        if warning == "cached":  # The table shows it.
            continue
        warned = (result.matrix.name for result in results if warning in result.warnings)
        if names := list(dict.fromkeys(warned)):
            matrices = ", ".join(names[:_NAMES_PER_WARNING])
            if len(names) > _NAMES_PER_WARNING:
                matrices += f" and {len(names) - _NAMES_PER_WARNING} more"
            tell("warning", f"{matrices}: {text}")


def tell_remarks(results: Sequence[Result]) -> None:
    """What several variants have in common is told once."""
    remarks = [(result.matrix.name, result.backend, _remark(result)) for result in results]
    for matrix, backend, remark in dict.fromkeys(remarks):
        if remark:
            tell(remark.kind, f"{matrix}, {backend}: {remark.text}")


def tell_failures(results: Sequence[Result]) -> None:
    """Prints one line for all the cases of a matrix that failed in the same way."""
    alike = defaultdict(list)
    for result in results:
        if (remark := _remark(result)) and remark.kind != "note":
            alike[result.matrix.name, remark].append(result)
    for (matrix, (kind, text)), failed in alike.items():
        case_count = len({result.case for result in failed})
        cases = case_label(failed[0]) if case_count == 1 else f"{case_count} cases"
        backends = ",".join(dict.fromkeys(result.backend for result in failed))
        tell(kind, f"{matrix}, {cases}, {backends}: {text}")


def exit_code(results: Sequence[Result], gated: bool) -> int:
    """docs/usage.md says what each code means."""
    statuses = {result.status for result in results if not result.bad_input}
    verdicts = {result.gate.verdict for result in results if result.gate}
    if statuses & set(FAILURES) or proves_slowdown(results):
        return 1
    if any(result.bad_input for result in results):
        return 2
    if "unavailable" in statuses:
        return 3
    if gated and not verdicts:
        tell("error", "the gate compared nothing: no case ran on both the baseline and another")
        return 2
    if "inconclusive" in verdicts:
        return 4
    return 0 if "success" in statuses else 3
