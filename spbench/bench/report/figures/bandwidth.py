"""GB/s against size, beside memory speed at the most threads used on each device."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from spbench.bench.report.figures.canvas import Plot, log_axis, shown, with_prefix
from spbench.bench.report.figures.styles import GUIDE_COLOUR, Styles, by_style
from spbench.bench.report.groups import grouped
from spbench.bench.timing.result import Result
from spbench.core.notes import counted

_UNITS = (" B", " kB", " MB", " GB", " TB")
_MOST_POINTS = 600
"""More than these hide one another, so each back end is then drawn only on its most threads."""


def _memory_speed(result: Result) -> float:
    """Returns the floor's own GB/s. The first version of the floor moved the result's `bytes`."""
    assert result.gbps and result.floor_fraction
    share_moved = result.floor_bytes / result.bytes if result.floor_bytes and result.bytes else 1
    return share_moved * result.gbps / result.floor_fraction


def _on_most_threads(results: Sequence[Result]) -> list[Result]:
    kept = []
    for members in grouped(results, lambda result: result.backend).values():
        most = max(result.threads for result in members)
        kept += [result for result in members if result.threads == most]
    return kept


def bandwidth(results: Sequence[Result], styles: Styles) -> Plot | None:
    timed = [result for result in results if result.seconds and result.gbps and result.bytes]
    if not timed:
        return None
    if len(timed) > _MOST_POINTS:
        timed = _on_most_threads(timed)
    series = by_style(timed, styles.style_for)
    by_device = grouped(
        (result for result in timed if result.floor_fraction), lambda result: result.device
    )

    def draw(axes: Axes) -> None:
        for style, members in series.items():
            sizes = [result.bytes for result in members]
            rates = [result.gbps or 0 for result in members]
            axes.plot(sizes, rates, alpha=0.7, label=shown(style.label), **style.points)
        for device, members in by_device.items():
            most = max(result.threads for result in members)
            floors = {
                result.bytes: _memory_speed(result) for result in members if result.threads == most
            }
            label = shown(f"memory speed on {device or counted(most, 'thread')}")
            marker = "+" if device else "_"
            axes.plot(list(floors), list(floors.values()), marker, color=GUIDE_COLOUR, label=label)
        axes.set(xlabel="bytes of the input and output arrays", ylabel="GB/s")
        log_axis(axes, "x", lambda value: with_prefix(value, _UNITS))
        log_axis(axes, "y", lambda value: f"{value:g}")

    return Plot("bandwidth against size", draw, len(series) + len(by_device))
