"""A table as plain text: one line for each row, never wrapped or cut."""

import sys
from collections.abc import Collection, Iterator, Sequence

from spbench.bench.report import study, winner
from spbench.bench.report.cells import LEFT_ALIGNED, Table, columns, legend
from spbench.bench.timing.result import Result

WIDTH = 100


def render(results: Sequence[Result]) -> str:
    sentences = "".join(f"{line}\n" for line in winner.sentences(results))
    return table(columns(results)) + sentences + study_after(results)


def study_after(results: Sequence[Result]) -> str:
    found = study.worth_showing(results)
    return f"\n{found.legend}\n{aligned(found.table())}" if found else ""


def table(content: Table) -> str:
    """Returns the text for standard output, with a legend if that is a terminal."""
    if not sys.stdout.isatty():
        return aligned(content)
    return aligned(content) + "".join(f"{line}\n" for line in legend(content))


def aligned(content: Table) -> str:
    padded = []
    for name, cells in content.items():
        width = max(map(len, [name, *cells]))
        pad = str.ljust if name in LEFT_ALIGNED else str.rjust
        padded.append([pad(cell, width) for cell in [name, *cells]])
    gap = "  " if sum(len(column[0]) + 2 for column in padded) - 2 <= WIDTH else " "
    return "".join(gap.join(row).rstrip() + "\n" for row in zip(*padded, strict=True))


def parts_within(content: Table, in_every_part: Collection[str], width: int) -> Iterator[Table]:
    """Columns that do not fit go on in a further table."""
    start = {name: cells for name, cells in content.items() if name in in_every_part}
    part = start
    for name, cells in content.items():
        wider = part | {name: cells}
        if part != start and max(map(len, aligned(wider).splitlines())) > width:
            yield part
            wider = start | {name: cells}
        part = wider
    yield part
