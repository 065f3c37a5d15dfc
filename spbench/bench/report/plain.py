"""A table as plain text: one line for each row, never wrapped or cut."""

import sys
from collections.abc import Sequence

from spbench.bench.report import winner
from spbench.bench.report.cells import LEFT_ALIGNED, Table, columns, legend
from spbench.bench.timing.result import Result

WIDTH = 100


def render(results: Sequence[Result]) -> str:
    return table(columns(results)) + "".join(f"{line}\n" for line in winner.sentences(results))


def table(content: Table) -> str:
    """Returns the text for standard output, with a legend if that is a terminal."""
    if not sys.stdout.isatty():
        return _aligned(content)
    return _aligned(content) + "".join(f"{line}\n" for line in legend(content))


def _aligned(content: Table) -> str:
    padded = []
    for name, cells in content.items():
        width = max(map(len, [name, *cells]))
        pad = str.ljust if name in LEFT_ALIGNED else str.rjust
        padded.append([pad(cell, width) for cell in [name, *cells]])
    gap = "  " if sum(len(column[0]) + 2 for column in padded) - 2 <= WIDTH else " "
    return "".join(gap.join(row).rstrip() + "\n" for row in zip(*padded, strict=True))
