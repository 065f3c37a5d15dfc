"""One page with no script, and nothing to fetch."""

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
_STRIP, _OPEN_ROWS = 160, 60


def _text(text: str) -> str:
    return escape(printable(text))


def _strip(result: Result) -> str:
    """Each sample as a tick, from half the median to twice it."""
    if not result.seconds:
        return ""
    places = (math.log2(each / result.seconds.median) for each in result.seconds.samples)
    ticks = "".join(f"M{_STRIP / 2 * (1 + max(-0.99, min(x, 0.99))):.1f} 3v10" for x in places)
    return (
        f'<svg width="{_STRIP}" height="16" role="img" aria-label="samples">'
        f'<path d="M0 8H{_STRIP}M{_STRIP // 2} 0v16" stroke="#bbb"/>'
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
    common = set.intersection(*(set(shown_params(each)) for each in results))
    if common:
        yield f"<p>All with {escape(' '.join(sorted(common)))}.</p>"

    def variant(each: Result) -> list[str]:
        return [word for word in shown_params(each) if word not in common]

    def row(each: Result) -> str:
        return " ".join([each.matrix.name, *variant(each)])

    for title, svg, needs in (
        ("Speed-up per matrix", plots.speedups(results, row), "a peer in --backend"),
        ("Bandwidth against size", plots.bandwidth(results), "a result with GB/s"),
        ("Thread scaling", plots.scaling(results), "several --threads"),
    ):
        yield f"<h3>{title}</h3>"
        yield f"<figure>{svg}</figure>" if svg else f"<p>This plot needs {needs}.</p>"
    yield f"<details{' open' * (len(results) <= _OPEN_ROWS)}>"
    yield f"<summary>{counted(len(results), 'result')}, with their sample distributions</summary>"
    yield "<p>A tick is one sample, on a scale from half its median to twice it.</p>"
    table = columns(results, with_case=any(map(variant, results)))
    if "case" in table:
        table["case"] = [" ".join(variant(each)) for each in results]
    yield _table(table, {"samples": [_strip(each) for each in results]})
    yield "</details>"


def _remarks(results: Sequence[Result]) -> Iterator[str]:
    for each in results:
        if each.status in FAILURES:
            what = f"{each.matrix.name}, {each.op}, {each.backend}: {each.status}: {each.message}"
            yield f'<li class="failed">{_text(what)}</li>'
    for name, text in WARNINGS.items():
        if count := sum(name in each.warnings for each in results):
            yield f"<li>{counted(count, 'result')}: {_text(text)}</li>"


def render(results: Sequence[Result]) -> str:
    machines = {f"{m.host} ({m.kind})".strip() for each in results if (m := each.machine)}
    machines |= {each.device for each in results if each.device}
    by_op = plots.grouped(results, lambda each: each.op)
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
        parts += [f"<details{' open' * (len(remarks) <= 12)}><summary>Failures and warnings"]
        parts += ["</summary><ul>", *remarks, "</ul></details>"]
    for number, (op, members) in enumerate(by_op.items()):
        parts += _section(op, members, number)
    return "\n".join([*parts, "</body></html>\n"])
