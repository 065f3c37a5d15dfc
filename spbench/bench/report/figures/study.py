"""The study as a grid: a row for each matrix, a column for each variant."""

import math
from collections.abc import Sequence
from functools import partial

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from spbench.bench.report.cells import ABSENT, three_digits
from spbench.bench.report.figures.canvas import Plot, shown
from spbench.bench.report.study import Row, Study

_ROWS_IN_A_PLOT = 36
_ROW_HEIGHT = 0.24  # in inches
_PALETTE_REACH = 0.4
"""How far from white twice or half the speed lies, on a palette from 0 to 1."""
_LEVEL_CHARACTERS = 60
"""Headings that take more than this stand upright."""


def _draw_row(axes: Axes, height: float, row: Row, variants: Sequence[str]) -> None:
    size = 8 if len(variants) <= 12 else 6
    for place, name in enumerate(variants):
        cell, is_winner = row.cells.get(name), name in row.winners
        doublings = max(-1, min(math.log2(cell.speedup), 1)) if cell else 0
        colour = colormaps["RdBu"](0.5 + _PALETTE_REACH * doublings) if cell else "white"
        edge = "black" if is_winner else "none"
        corner = place - 0.47, height - 0.44
        axes.add_patch(Rectangle(corner, 0.94, 0.88, facecolor=colour, edgecolor=edge))
        text = three_digits(cell.speedup) + "*" * cell.is_partial if cell else ABSENT
        axes.text(
            place,
            height,
            text,
            color="white" if abs(doublings) > 0.7 else "black",
            fontsize=size,
            fontweight="bold" if is_winner else "normal",
            horizontalalignment="center",
            verticalalignment="center_baseline",
        )


def _draw(rows: Sequence[Row], study: Study, axes: Axes) -> None:
    heights = [place + 0.4 * (row in study.means) for place, row in enumerate(rows)]
    for height, row in zip(heights, rows, strict=True):
        _draw_row(axes, height, row, study.variants)
    names = [
        shown(row.matrix, 28) + (f",{shown(row.case, 28)}" if row.case else "") for row in rows
    ]
    headings = [name.replace("+", "\n+") for name in study.variants]
    is_level = len(headings) * max(map(len, " ".join(headings).split())) <= _LEVEL_CHARACTERS
    axes.set_yticks(heights, names)
    axes.set_xticks(range(len(headings)), headings if is_level else study.variants)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.tick_params("x", labelrotation=0 if is_level else 90)
    note = "Blue is faster. A frame marks the fastest, and any that tie with it."
    if any(cell.is_partial for row in rows for cell in row.cells.values()):
        note += "\n* leaves out the matrices that have no figure."
    axes.set(xlim=(-0.55, len(headings) - 0.45), ylim=(heights[-1] + 0.6, -0.6))
    axes.set_xlabel(note, fontsize=8)
    axes.grid(False)
    axes.spines[:].set_visible(False)


def study_plots(study: Study) -> list[Plot]:
    rows, plots = study.all_rows, []
    for first in range(0, len(rows), _ROWS_IN_A_PLOT):
        part = rows[first : first + _ROWS_IN_A_PLOT]
        title = "speed-up over plain CSR" + (f", from row {first + 1:,}" if first else "")
        plots.append(Plot(title, partial(_draw, part, study), 0, 1.3 + _ROW_HEIGHT * len(part)))
    return plots
