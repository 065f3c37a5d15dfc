"""How the times of the same cases changed from run to run."""

import math
from collections.abc import Sequence
from itertools import pairwise

from matplotlib.axes import Axes

from spbench.bench.report.figures.canvas import Plot, as_ratio, log_axis, shown
from spbench.bench.report.figures.styles import GUIDE_COLOUR, Styles
from spbench.bench.report.groups import grouped
from spbench.bench.report.history import Measurement, Run, changed_hardware, trend

_MOST_NAMED_RUNS = 12
_LONGEST_RUN_NAME = 24


def trend_plot(
    op: str, runs: Sequence[Run], cases: Sequence[Sequence[Measurement]], styles: Styles
) -> Plot:
    involved = {measurement.run for case in cases for measurement in case}
    runs = [run for run in runs if run in involved]
    places = {run: place for place, run in enumerate(runs)}
    series = grouped(cases, lambda case: styles.style_for(case[0].result))
    machine_changes = {
        places[after.run] - 0.5
        for case in cases
        for before, after in pairwise(case)
        if changed_hardware([before, after])
    }

    def draw(axes: Axes) -> None:
        for style, members in series.items():
            points = trend(runs, members)
            steps = [places[point.run] for point in points]
            means = [point.mean for point in points]
            lows, highs = [point.low for point in points], [point.high for point in points]
            axes.fill_between(steps, lows, highs, color=style.colour, alpha=0.1, linewidth=0)
            axes.plot(steps, means, label=shown(style.label), **(style.points | style.line))
        for number, place in enumerate(sorted(machine_changes)):
            label = "the machine changes" if number == 0 else None
            axes.axvline(place, color=GUIDE_COLOUR, linestyle=":", label=label)
        stride = math.ceil(len(runs) / _MOST_NAMED_RUNS)
        named = runs[::-stride]  # The latest run is always named.
        names = [shown(run.name, _LONGEST_RUN_NAME) for run in named]
        axes.set_xticks([places[run] for run in named], names, rotation=30, ha="right")
        axes.set_ylabel("time, relative to the first run")
        log_axis(axes, "y", as_ratio)

    title = f"{op}: trend (lower is better)"
    return Plot(title, draw, len(series) + bool(machine_changes), height=3.8)
