"""The HTML report: one page, with no script and nothing to fetch."""

import math
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from spbench.bench.report import history, verdict
from spbench.bench.report.cells import LEFT_ALIGNED, Table, legend, marked_columns
from spbench.bench.report.contents import (
    Contents,
    Section,
    against_earlier_runs,
    against_peers,
    failures,
)
from spbench.bench.report.figures import Figures
from spbench.bench.report.figures.canvas import Plot, svg_element
from spbench.bench.report.groups import for_people, grouped
from spbench.bench.report.study import study_of
from spbench.bench.report.summary import summary
from spbench.bench.timing.findings import WARNINGS
from spbench.bench.timing.pooling import overall
from spbench.bench.timing.result import FAILURES, Result
from spbench.core.notes import counted, printable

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
.verdict { font-size: 1.25rem; font-weight: 600 } .passed { color: #00694d }
.failed a { color: inherit } .figures { display: flex; flex-wrap: wrap; gap: 1rem 2rem }
/* A browser then lays out only the figures in view. */
figure { margin: 0; content-visibility: auto; contain-intrinsic-size: auto 6.4in auto 3.6in }
figure, figure svg { max-width: 100%; height: auto }
.table { overflow-x: auto } summary { cursor: pointer; font-weight: 600; margin: 1rem 0 .3rem }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: .15rem .55rem; text-align: right; white-space: nowrap }
th { border-bottom: 1px solid #999 } tbody tr:nth-child(even) { background: #f5f5f5 }
.left { text-align: left; white-space: normal } td svg { display: block } .failed { color: #b00020 }
</style></head><body><h1>spbench report</h1>
"""
_STRIP_WIDTH = 160
_MOST_ROWS_SHOWN_OPEN = 60
_MOST_REMARKS_SHOWN_OPEN = 12


def _text(text: str) -> str:
    return escape(printable(text))


def _strip(result: Result, colour: str) -> str:
    """Draws each sample as a tick, on a scale from half the median to twice the median."""
    if not result.seconds:
        return ""
    places = set()  # Samples that fall on one pixel share a tick, which keeps the page small.
    for sample in result.seconds.samples:
        offset = max(-0.99, min(math.log2(sample / result.seconds.median), 0.99))
        places.add(round(_STRIP_WIDTH / 2 * (1 + offset)))
    ticks = "".join(f"M{place} 3v10" for place in sorted(places))
    return (
        f'<svg width="{_STRIP_WIDTH}" height="16" role="img" aria-label="samples">'
        f'<path d="M0 8H{_STRIP_WIDTH}M{_STRIP_WIDTH // 2} 0v16" stroke="#bbb"/>'
        f'<path d="{ticks}" stroke="{colour}"/></svg>'
    )


def _table(table: Table, drawn: Table | None = None) -> str:
    """Returns the table and its legend. The columns of `drawn` hold HTML, and are not escaped."""
    explanations = "".join(f"<p>{escape(line)}</p>" for line in legend(table))
    table = {name: list(map(escape, cells)) for name, cells in table.items()}
    table |= drawn or {}
    sides = [' class="left"' if name in LEFT_ALIGNED else "" for name in table]

    def row(tag: str, cells: Iterable[str]) -> str:
        inner = (f"<{tag}{side}>{cell}</{tag}>" for side, cell in zip(sides, cells, strict=True))
        return f"<tr>{''.join(inner)}</tr>\n"

    body = "".join(row("td", cells) for cells in zip(*table.values(), strict=True))
    head = f"<thead>{row('th', map(escape, table))}</thead>"
    return f'<div class="table"><table>{head}<tbody>{body}</tbody></table></div>{explanations}'


def _folded(heading: str, parts: Iterable[str], is_open: bool) -> str:
    opening = "<details open>" if is_open else "<details>"
    return "\n".join([f"{opening}<summary>{_text(heading)}</summary>", *parts, "</details>"])


def _figures(plots: Iterable[Plot]) -> str:
    figures = "".join(f"<figure>{svg_element(plot)}</figure>\n" for plot in plots)
    return f'<div class="figures">{figures}</div>'


def _list(sentences: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{_text(sentence)}</li>' for sentence in sentences)}</ul>"


def _verdicts(contents: Contents) -> Iterator[str]:
    """A verdict belongs to one run. The latest comes first."""
    for run in reversed(contents.latest_by_run):
        if found := overall(run.results):
            headline = verdict.headline(run.results) or ""
            if len(contents.runs) > 1:
                headline += f" ({run.name})"
            look = "passed" if found.verdict == "pass" else "failed"
            yield f'<p class="verdict {look}">{_text(headline)}</p>'
            yield _list(verdict.details(run.results))
            if verdict.has_several(run.results):
                yield "<h3>Worst cases</h3>"
                yield _table(verdict.worst_cases(run.results))


def _conclusion(contents: Contents) -> Iterator[str]:
    yield from _verdicts(contents)
    if failed := failures(contents.latest):
        yield f'<p class="failed"><a href="#remarks">{_text(failed)}</a></p>'
    for kind, results in contents.by_machine.items():
        if sentences := list(against_peers(for_people(results))):
            yield f"<h3>{_text(contents.on_machine('Against the peers', kind))}</h3>"
            yield _list(sentences)
    if sentences := list(against_earlier_runs(contents.repeated_cases)):
        yield "<h3>Against earlier runs</h3>"
        yield _list(sentences)


def _summaries(contents: Contents) -> Iterator[str]:
    yield '<h2 id="summary">Summary</h2>'
    yield "<p>A speed-up is over the fastest peer in the same run.</p>"
    if any(result.gate for result in contents.latest):
        yield "<p>A ratio is the time over the gate's baseline, and worst is the highest.</p>"
    for kind, results in contents.by_machine.items():
        table = summary(results)
        heading = contents.on_machine("Geometric means over the matrices", kind)
        yield _folded(heading, [_table(table)], len(table["case"]) <= _MOST_ROWS_SHOWN_OPEN)


def _history(contents: Contents, figures: Figures) -> Iterator[str]:
    yield '<h2 id="runs">Runs</h2>'
    if cases := contents.repeated_cases:
        if any(map(history.changed_hardware, cases)):
            yield (
                '<p class="failed">The runs were made on different machines, so a change in time '
                "need not come from the code.</p>"
            )
        yield (
            "<p>A line is the geometric mean over the cases that several runs timed, and its band "
            "holds the middle half of them. These are plain times; spbench compare allows for "
            "drift and noise. The other parts of this page show each case's latest result.</p>"
        )
        yield _figures(figures.trends())
        yield "<h3>The largest changes between a case's last two runs</h3>"
        yield _table(history.largest_changes(cases))
    is_short = len(contents.runs) <= _MOST_ROWS_SHOWN_OPEN
    table = _table(history.runs_table(contents.runs))
    yield _folded(counted(len(contents.runs), "result file"), [table], is_short)


def _section(section: Section, figures: Figures, number: int) -> Iterator[str]:
    results, variant = section.results, section.variant_namer()
    yield f'<h2 id="op{number}">{_text(section.title)}</h2>'
    if common := section.common_params:
        yield f"<p>All with {escape(' '.join(sorted(common)))}.</p>"
    if study := study_of(results):
        yield f"<p>{escape(study.legend)}</p>{_table(study.table())}"
    yield _figures(figures.for_section(section))
    results = for_people(results)
    table = marked_columns(results, with_case=any(map(variant, results)))
    if "case" in table:
        table["case"] = [" ".join(variant(result)) for result in results]
    strips = [_strip(result, figures.styles.style_for(result).colour) for result in results]
    explanation = "<p>A tick is one sample, on a scale from half its median to twice it.</p>"
    yield _folded(
        f"{counted(len(results), 'result')}, with their sample distributions",
        [explanation, _table(table, {"samples": strips})],
        len(results) <= _MOST_ROWS_SHOWN_OPEN,
    )


def _remarks(results: Sequence[Result]) -> Iterator[str]:
    remarks = []
    for result in results:
        if result.status in FAILURES:
            case = f"{result.matrix.name}, {result.op}, {result.backend}"
            what = f"{case}: {result.status}: {result.message}"
            remarks.append(f'<li class="failed">{_text(what)}</li>')
    for name, text in WARNINGS.items():
        if count := sum(name in result.warnings for result in results):
            remarks.append(f"<li>{counted(count, 'result')}: {_text(text)}</li>")
    if remarks:
        is_short = len(remarks) <= _MOST_REMARKS_SHOWN_OPEN
        yield _folded("Failures and warnings", ['<ul id="remarks">', *remarks, "</ul>"], is_short)


def _origin(results: Sequence[Result]) -> str:
    machines = {
        f"{machine.host} ({machine.kind})".strip()
        for result in results
        if (machine := result.machine)
    }
    machines |= {result.device for result in results if result.device}
    return f"<p>{counted(len(results), 'result')} from {_text('; '.join(sorted(machines)))}.</p>"


def _navigation(sections: Sequence[Section]) -> Iterator[str]:
    yield '<nav><a href="#summary">Summary</a> <a href="#runs">Runs</a>'
    by_machine = grouped(enumerate(sections), lambda pair: pair[1].machine)
    for machine, numbered in by_machine.items():
        if len(by_machine) > 1:
            yield f"<br>On {_text(machine)}:"
        for number, section in numbered:
            yield f'<a href="#op{number}">{_text(section.op)}</a>'
    yield "</nav>"


def render(contents: Contents) -> str:
    figures, sections = Figures(contents), contents.sections
    parts = [
        _HEAD,
        *_conclusion(contents),
        _origin(contents.latest),
        *_navigation(sections),
        *_summaries(contents),
        *_remarks(contents.latest),
        *_history(contents, figures),
    ]
    for number, section in enumerate(sections):
        parts += _section(section, figures, number)
    return "\n".join([*parts, "</body></html>\n"])
