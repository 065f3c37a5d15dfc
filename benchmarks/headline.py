"""Draws the README's picture from the table of headline figures in docs/performance.md."""

import re
from itertools import groupby
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


def headline_rows():
    """Each has the hardware, the work, the peer and the speed-up."""
    section = (DOCS / "performance.md").read_text().partition("## Headline figures")[2]
    lines = re.findall(r"^\| (.*) \| ([\d.]+)x \|$", section.partition("\n## ")[0], re.M)
    return [(*cells.replace("`", "").split(" | "), float(ratio)) for cells, ratio in lines]


def draw():
    panels = [(name, list(rows)) for name, rows in groupby(headline_rows(), lambda row: row[0])]
    heights = [len(rows) for _, rows in panels]
    figure = Figure((8, 0.3 * sum(heights) + 1.7), layout="constrained", facecolor="white")
    all_axes = figure.subplots(len(panels), sharex=True, height_ratios=heights)
    for axes, (hardware, rows) in zip(all_axes, panels, strict=True):
        labels, ratios = [f"{work}, over {peer}" for _, work, peer, _ in rows], [r[3] for r in rows]
        bars = axes.barh(labels, [ratio - 1 for ratio in ratios], 0.7, left=1, color="#0072b2")
        axes.bar_label(bars, [f"{ratio:g}x" for ratio in ratios], padding=3)
        axes.set_title(hardware, loc="left", fontweight="bold", fontsize=10)
        axes.set(xscale="log", xlim=(1, 55))
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_xticks([1, 2, 5, 10, 20, 50], ["1x", "2x", "5x", "10x", "20x", "50x"])
    axes.set_xlabel("The peer's time divided by spbench's")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "headline"}):
        figure.savefig(DOCS / "headline.svg", metadata={"Date": None, "Creator": None})
    return figure


if __name__ == "__main__":
    draw()
