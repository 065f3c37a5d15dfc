"""The table for a terminal. Each matrix heads its own rows, which keeps it within 100 columns."""

from collections.abc import Sequence
from itertools import groupby

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, JustifyMethod, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from spbench.bench.report import plain, study, winner
from spbench.bench.report.cells import LEFT_ALIGNED, duration, legend, marked_columns, shown_params
from spbench.bench.report.groups import VARIANT_PARAMS, for_people, references
from spbench.bench.timing.result import Result
from spbench.bench.timing.statistics import Seconds
from spbench.core.notes import printable

_IN_HEADING = ("matrix", "M", "N", "nnz")
_IN_EVERY_PART = ("layout", "block", "reorder", "backend", "passes", "threads")
_MAY_STAND_ABOVE = ("layout", "bytes", "padding", "cached", "threads", "verified")
"""Where room is short, those that are the same in all rows move above the table, in this order."""
_GAP = 2
"""A column's padding, and the blank that the box puts between columns."""
_VERDICT_STYLES = {"pass": "green", "slower": "bold red", "inconclusive": "yellow"}


def _heading(result: Result) -> Text:
    matrix = result.matrix
    shown = shown_params(result, without=VARIANT_PARAMS if result.layout else ())
    return Text.assemble(
        (printable(matrix.name), "bold cyan"),
        f"  M {matrix.rows:,}  N {matrix.cols:,}  nnz {matrix.nnz:,}",
        (f"  loaded in {duration(matrix.read_seconds)}\n", "dim"),
        (result.op, "bold"),
        ("  " + "  ".join(shown), "dim"),
    )


def _speedup_style(ours: Seconds | None, theirs: Seconds | None) -> str:
    if ours and theirs and ours.ci_high < theirs.ci_low:
        return "bold green"
    return "red" if ours and theirs and ours.ci_low > theirs.ci_high else ""


def _style(column: str, result: Result, reference: Result | None) -> str:
    if column == "verified":
        return {True: "green", False: "bold red", None: "yellow"}[result.verified]
    if column == "speedup" and result.role != "peer" and reference:
        return _speedup_style(result.seconds, reference.seconds)
    if column == "verdict" and result.gate:
        return _VERDICT_STYLES[result.gate.verdict]
    return {"median": "bold", "+/-": "dim"}.get(column, "")


class _FittedTable:
    """Columns that do not fit the terminal go on in a further table, so that no cell is cut."""

    def __init__(self, results: Sequence[Result]) -> None:
        self._results = results
        cells = marked_columns(results)
        self._cells = {name: column for name, column in cells.items() if name not in _IN_HEADING}

    def _width(self, names: Sequence[str]) -> int:
        width = _GAP * (len(names) - 1)
        for name in names:
            lines = [name, *self._cells[name]]
            pieces = " ".join(lines).split() if name == "value" else lines  # It wraps at blanks.
            width += max(map(cell_len, pieces))
        return width

    def _table(self, names: Sequence[str], is_too_wide: bool) -> Table:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for name in names:
            justify: JustifyMethod = "left" if name in LEFT_ALIGNED else "right"
            may_wrap = name == "value" or (is_too_wide and name == "backend")
            table.add_column(name, justify=justify, no_wrap=not may_wrap, overflow="fold")
        peers = references(self._results)
        for row, (result, peer) in enumerate(zip(self._results, peers, strict=True)):
            cells = (Text(self._cells[name][row], _style(name, result, peer)) for name in names)
            table.add_row(*cells)
        return table

    def _moved_above(self, width: int) -> str:
        """Takes columns out of the table, and returns the line that stands for them."""
        moved = []
        for name in _MAY_STAND_ABOVE:
            cells = set(self._cells.get(name, ()))
            if len(cells) == 1 and self._width(list(self._cells)) > width:
                moved.append(f"{name} {self._cells.pop(name)[0]}")
        return f"In all rows: {', '.join(moved)}" if moved else ""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if line := self._moved_above(options.max_width):
            yield Text(line, "dim")
        keys = [name for name in self._cells if name in _IN_EVERY_PART]
        parts: list[set[str]] = [set()]
        for name in self._cells:
            if name not in keys:
                if parts[-1] and self._width([*keys, *parts[-1], name]) > options.max_width:
                    parts.append(set())
                parts[-1].add(name)
        for number, part in enumerate(parts):
            names = [name for name in self._cells if name in keys or name in part]
            if number:
                yield ""
            yield self._table(names, self._width(names) > options.max_width)


class _FittedStudy:
    def __init__(self, found: study.Study) -> None:
        self._table = found.table()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for part in plain.parts_within(self._table, study.ROW_NAMES, options.max_width):
            heading, *rows = plain.aligned(part).splitlines()
            yield Text.assemble((heading, "bold"), *(f"\n{row}" for row in rows), "\n")


def render(results: Sequence[Result]) -> RenderableType:
    parts: list[RenderableType] = []
    for _, members in groupby(results, lambda result: id(result.matrix)):
        group = for_people(list(members))
        parts += [_heading(group[0]), "", _FittedTable(group), ""]
        for sentence in winner.sentences(group):
            parts += [Text(sentence, "bold"), ""]
    lines = [Text(line, "dim") for line in legend(marked_columns(for_people(results)))]
    if found := study.worth_showing(results):
        gap = [""] if lines else []
        return Group(*parts, *lines, *gap, _FittedStudy(found), Text(found.legend, "dim"))
    return Group(*parts, *lines) if lines else Group(*parts[:-1])
