"""The table for a pipe or a file: one line for each result, never wrapped or cut."""

from collections.abc import Sequence

from spbench.measure.result import Result
from spbench.report.cells import LEFT_ALIGNED, Table, columns

WIDTH = 100


def render(results: Sequence[Result]) -> str:
    return table(columns(results))


def table(content: Table) -> str:
    padded = []
    for name, cells in content.items():
        width = max(map(len, [name, *cells]))
        pad = str.ljust if name in LEFT_ALIGNED else str.rjust
        padded.append([pad(cell, width) for cell in [name, *cells]])
    gap = "  " if sum(len(column[0]) + 2 for column in padded) - 2 <= WIDTH else " "
    return "".join(gap.join(row).rstrip() + "\n" for row in zip(*padded, strict=True))
