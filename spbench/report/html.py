"""The HTML report: one page, with no script and nothing to fetch."""

import math
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from spbench.core.notes import counted
from spbench.measure.result import FAILURES, Result
from spbench.measure.warnings import WARNINGS
from spbench.report import plots
from spbench.report.cells import LEFT_ALIGNED, Table, columns, printable, shown_params
from spbench.report.legend import legend, with_plain_headings
from spbench.report.summary import summary

_HEAD = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><title>spbench report</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 84rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ddd }
h3 { font-size: 1rem; margin-bottom: .3rem }
nav a { margin-right: 1rem } p, li { overflow-wrap: anywhere }
figure { margin: 0 } figure svg { max-width: 100%; height: auto }
.table { overflow-x: auto } summary { cursor: pointer; font-weight: 600; margin: 1rem 0 .3rem }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .55rem; text-align: right; white-space: nowrap }
th { border-bottom: 1px solid #999 } tbody tr:nth-child(even) { background: #f5f5f5 }
.left { text-align: left } td svg { display: block } .failed { color: #b00020 }
</style></head><body><h1>spbench report</h1>
"""
_STRIP_WIDTH = 160
_MOST_ROWS_SHOWN_OPEN = 60
_MOST_REMARKS_SHOWN_OPEN = 12


def _text(text: str) -> str:
    return escape(printable(text))


def _strip(result: Result) -> str:
    """Draws each sample as a tick, on a scale from half the median to twice the median."""
    if not result.seconds:
        return ""
    ticks = ""
    for sample in result.seconds.samples:
        offset = max(-0.99, min(math.log2(sample / result.seconds.median), 0.99))
        ticks += f"M{_STRIP_WIDTH / 2 * (1 + offset):.1f} 3v10"
    return (
        f'<svg width="{_STRIP_WIDTH}" height="16" role="img" aria-label="samples">'
        f'<path d="M0 8H{_STRIP_WIDTH}M{_STRIP_WIDTH // 2} 0v16" stroke="#bbb"/>'
        f'<path d="{ticks}" stroke="#0072b2" stroke-opacity=".6"/></svg>'
    )


def _table(table: Table, drawn: Table | None = None) -> str:
    """Returns the table and its legend. The columns of `drawn` hold HTML, and are not escaped."""
    explanations = "".join(f"<p>{escape(line)}</p>" for line in legend(table))
    table = {name: list(map(escape, cells)) for name, cells in with_plain_headings(table).items()}
    table |= drawn or {}
    sides = [' class="left"' if name in LEFT_ALIGNED else "" for name in table]

    def row(tag: str, cells: Iterable[str]) -> str:
        inner = (f"<{tag}{side}>{cell}</{tag}>" for side, cell in zip(sides, cells, strict=True))
        return f"<tr>{''.join(inner)}</tr>\n"

    body = "".join(row("td", cells) for cells in zip(*table.values(), strict=True))
    head = f"<thead>{row('th', table)}</thead>"
    return f'<div class="table"><table>{head}<tbody>{body}</tbody></table></div>{explanations}'


def _section(op: str, results: Sequence[Result], number: int) -> Iterator[str]:
    yield f'<h2 id="op{number}">{_text(op)}</h2>'
    common = set.intersection(*(set(shown_params(result)) for result in results))
    if common:
        yield f"<p>All with {escape(' '.join(sorted(common)))}.</p>"

    def variant(result: Result) -> list[str]:
        return [word for word in shown_params(result) if word not in common]

    def row(result: Result) -> str:
        return " ".join([result.matrix.name, *variant(result)])

    for title, svg, needs in (
        ("Speed-up per matrix", plots.speedups(results, row), "a peer in --backend"),
        ("Bandwidth against size", plots.bandwidth(results), "a result with GB/s"),
        ("Thread scaling", plots.scaling(results), "several --threads"),
    ):
        yield f"<h3>{title}</h3>"
        yield f"<figure>{svg}</figure>" if svg else f"<p>This plot needs {needs}.</p>"
    yield "<details open>" if len(results) <= _MOST_ROWS_SHOWN_OPEN else "<details>"
    yield f"<summary>{counted(len(results), 'result')}, with their sample distributions</summary>"
    yield "<p>A tick is one sample, on a scale from half its median to twice it.</p>"
    table = columns(results, with_case=any(map(variant, results)))
    if "case" in table:
        table["case"] = [" ".join(variant(result)) for result in results]
    yield _table(table, {"samples": [_strip(result) for result in results]})
    yield "</details>"


def _remarks(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        if result.status in FAILURES:
            case = f"{result.matrix.name}, {result.op}, {result.backend}"
            what = f"{case}: {result.status}: {result.message}"
            yield f'<li class="failed">{_text(what)}</li>'
    for name, text in WARNINGS.items():
        if count := sum(name in result.warnings for result in results):
            yield f"<li>{counted(count, 'result')}: {_text(text)}</li>"


def render(results: Sequence[Result]) -> str:
    machines = {
        f"{machine.host} ({machine.kind})".strip()
        for result in results
        if (machine := result.machine)
    }
    machines |= {result.device for result in results if result.device}
    by_op = plots.grouped(results, lambda result: result.op)
    links = (f'<a href="#op{k}">{_text(op)}</a>' for k, op in enumerate(by_op))
    parts = [
        _HEAD,
        f"<p>{counted(len(results), 'result')} from {_text('; '.join(sorted(machines)))}.</p>",
        f"<nav>{' '.join(links)}</nav><h2>Summary</h2>",
        "<p>Geometric means over the matrices. A speed-up is over the fastest peer in the same "
        "run.</p>",
        _table(summary(results)),
    ]
    if remarks := list(_remarks(results)):
        parts.append("<details open>" if len(remarks) <= _MOST_REMARKS_SHOWN_OPEN else "<details>")
        parts += ["<summary>Failures and warnings</summary><ul>", *remarks, "</ul></details>"]
    for number, (op, members) in enumerate(by_op.items()):
        parts += _section(op, members, number)
    return "\n".join([*parts, "</body></html>\n"])
