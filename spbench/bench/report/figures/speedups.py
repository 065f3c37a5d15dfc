"""Speed-ups over the fastest peer: for each matrix, and against the matrix's size."""

from collections.abc import Callable, Sequence

from matplotlib.axes import Axes

from spbench.bench.report.figures.canvas import Plot, as_ratio, log_axis, shown, with_prefix
from spbench.bench.report.figures.styles import GUIDE_COLOUR, Style, Styles, by_style
from spbench.bench.report.groups import grouped
from spbench.bench.timing.result import Result, Speedup

_AXIS_LABEL = "speed-up over the fastest peer"
_MOST_ROWS = 24
_ROW_HEIGHT = 0.18  # in inches


def _with_speedups(results: Sequence[Result]) -> list[Result]:
    return [result for result in results if result.speedup and result.role != "peer"]


def _speedup(result: Result) -> Speedup:
    assert result.speedup
    return result.speedup


def speedup_per_matrix(
    results: Sequence[Result], row: Callable[[Result], str], style_for: Callable[[Result], Style]
) -> Plot | None:
    """Of many rows, only those with the lowest and the highest speed-ups are drawn."""
    rows = grouped(_with_speedups(results), row)
    if not rows:
        return None
    names, title = list(rows), "speed-up per matrix"
    if len(names) > _MOST_ROWS:
        half = _MOST_ROWS // 2
        names.sort(key=lambda name: min(_speedup(result).ratio for result in rows[name]))
        names = names[:half] + names[-half:]
        title = f"the {half} lowest and the {half} highest speed-ups of {len(rows):,}"
    places = {name: place for place, name in enumerate(names)}
    series = by_style((result for name in names for result in rows[name]), style_for)

    def draw(axes: Axes) -> None:
        for number, (style, members) in enumerate(series.items()):
            shift = 0.5 * (number - (len(series) - 1) / 2) / len(series)
            heights = [places[row(result)] + shift for result in members]
            speedups = [_speedup(result) for result in members]
            lows = [speedup.low for speedup in speedups]
            highs = [speedup.high for speedup in speedups]
            ratios = [speedup.ratio for speedup in speedups]
            axes.hlines(heights, lows, highs, color=style.colour, alpha=0.5)
            axes.plot(ratios, heights, label=shown(style.label), **style.points)
        top, bottom = -0.6, len(names) - 0.4
        axes.plot([1, 1], [top, bottom], color=GUIDE_COLOUR, linewidth=1)
        if len(names) < len(rows):
            axes.axhline((len(names) - 1) / 2, color=GUIDE_COLOUR, linewidth=1, linestyle=":")
        axes.set_yticks(range(len(names)), [shown(name) for name in names])
        axes.set(ylim=(bottom, top), xlabel=_AXIS_LABEL)
        log_axis(axes, "x", as_ratio)

    return Plot(title, draw, len(series), height=1.3 + _ROW_HEIGHT * len(names))


def speedup_against_size(results: Sequence[Result], styles: Styles) -> Plot | None:
    ours = [result for result in _with_speedups(results) if result.matrix.nnz]
    if len({result.matrix.nnz for result in ours}) < 2:
        return None
    series = by_style(ours, styles.style_for)

    def draw(axes: Axes) -> None:
        for style, members in series.items():
            sizes = [result.matrix.nnz for result in members]
            ratios = [_speedup(result).ratio for result in members]
            axes.plot(sizes, ratios, alpha=0.7, label=shown(style.label), **style.points)
        all_sizes = [result.matrix.nnz for result in ours]
        axes.plot([min(all_sizes), max(all_sizes)], [1, 1], color=GUIDE_COLOUR, linewidth=1)
        axes.set(xlabel="entries (nnz)", ylabel=_AXIS_LABEL)
        log_axis(axes, "x", with_prefix)
        log_axis(axes, "y", as_ratio)

    return Plot("speed-up against size", draw, len(series))
