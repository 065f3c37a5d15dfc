"""Plots of results, as SVG."""

import io
import re
import statistics
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from spbench.measure.result import Result
from spbench.report.cells import case_label, printable

K = TypeVar("K", bound=Hashable)
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "spbench",
    "text.parse_math": False,  # a name with a dollar sign stays text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
}
# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000")
_MARKERS = "osD^vP"
_LONGEST_LABEL = 48


def grouped(results: Iterable[Result], key: Callable[[Result], K]) -> dict[K, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result)].append(result)
    return groups


def _shown(text: str) -> str:
    """Matplotlib hides a label that starts with an underscore, unless a blank goes before it."""
    text = printable(text)
    return " " + (text if len(text) <= _LONGEST_LABEL else "..." + text[3 - _LONGEST_LABEL :])


def _series(result: Result) -> str:
    return _shown(result.backend if result.device else f"{result.backend} x{result.threads}")


def _colour_and_marker(k: int) -> dict[str, Any]:
    return {"color": _COLOURS[k % len(_COLOURS)], "marker": _MARKERS[k % len(_MARKERS)]}


@contextmanager
def _drawing(out: io.StringIO, width: float, height: float) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser's fonts draw the text.
        figure = Figure((width, height))
        axes = figure.add_subplot()
        yield axes
        axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1))
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(out, format="svg", bbox_inches="tight", metadata=blank)


def _svg(out: io.StringIO) -> str:
    return re.sub(r"^.*?(?=<svg)", "", out.getvalue(), flags=re.S)


def _log_axis(axes: Axes, which: str, label: Callable[[float], str]) -> None:
    axes.set(**{f"{which}scale": "log"})
    low, high = axes.get_xlim() if which == "x" else axes.get_ylim()
    if high < 3 * low:  # So narrow a range might hold no tick.
        low, high = low / 1.6, high * 1.6
    axes.set(**{f"{which}lim": (low, high)})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))
    axis.set_minor_formatter(NullFormatter())


def _size(value: float) -> str:
    power = min(max(len(str(int(value))) - 1, 0) // 3, 4)
    return f"{value / 1000**power:g} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def speedups(
    results: Sequence[Result], row: Callable[[Result], str], mark: Callable[[Result], str] = _series
) -> str | None:
    """Plots the speed-ups over the fastest peer, with their intervals."""
    ours = [result for result in results if result.speedup and result.role != "peer"]
    if not ours:
        return None
    places = {name: k for k, name in enumerate(grouped(ours, row))}
    out = io.StringIO()
    series = dict(sorted(grouped(ours, mark).items()))
    with _drawing(out, 6.4, 0.5 + 0.22 * len(places)) as axes:
        for k, (name, members) in enumerate(series.items()):
            shift = 0.5 * (k - (len(series) - 1) / 2) / len(series)
            found = [
                (places[row(result)] + shift, speedup.ratio, speedup.low, speedup.high)
                for result in members
                if (speedup := result.speedup)
            ]
            y, ratio, low, high = zip(*found, strict=True)
            axes.hlines(y, low, high, color=_colour_and_marker(k)["color"], alpha=0.5)
            axes.plot(ratio, y, linestyle="", markersize=4.5, label=name, **_colour_and_marker(k))
        axes.plot([1, 1], [-0.6, len(places) - 0.4], color="#444444", linewidth=1)
        axes.set_yticks(range(len(places)), [_shown(name) for name in places])
        axes.set_ylim(len(places) - 0.4, -0.6)
        _log_axis(axes, "x", lambda value: f"{value:g}x")
        axes.set_xlabel("speed-up over the fastest peer")
    return _svg(out)


def _memory_speed(result: Result) -> float:
    """Returns the floor's own GB/s. The first version of the floor moved the result's `bytes`."""
    assert result.gbps and result.floor_fraction
    share_moved = result.floor_bytes / result.bytes if result.floor_bytes and result.bytes else 1
    return share_moved * result.gbps / result.floor_fraction


def bandwidth(results: Sequence[Result]) -> str | None:
    """Plots GB/s against size, beside memory speed at the most threads used on each device."""
    timed = sorted((result for result in results if result.gbps), key=lambda result: result.bytes)
    if not timed:
        return None
    out = io.StringIO()
    with _drawing(out, 6.4, 3.2) as axes:
        for k, (name, members) in enumerate(sorted(grouped(timed, _series).items())):
            sizes = [result.bytes for result in members]
            rates = [result.gbps or 0 for result in members]
            style = _colour_and_marker(k)
            axes.plot(sizes, rates, linestyle="", markersize=4, alpha=0.8, label=name, **style)
        for device, members in grouped(timed, lambda result: result.device).items():
            most = max(result.threads for result in members)
            floors = {
                result.bytes: _memory_speed(result)
                for result in members
                if result.threads == most and result.gbps and result.floor_fraction
            }
            label = _shown(f"memory speed, {device}" if device else f"memory speed x{most}")
            axes.plot(list(floors), list(floors.values()), "_--", color="#777777", label=label)
        _log_axis(axes, "x", _size)
        _log_axis(axes, "y", lambda value: f"{value:g}")
        axes.set(xlabel="bytes that must be moved", ylabel="GB/s")
    return _svg(out)


def scaling(results: Sequence[Result]) -> str | None:
    """Plots the geometric mean of each case's speed-up over its time on the fewest threads."""
    gains: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    cases = grouped(
        results, lambda result: (result.matrix.digest, case_label(result), result.backend)
    )
    for (_, _, backend), members in cases.items():
        medians = {result.threads: result.seconds.median for result in members if result.seconds}
        if len(medians) > 1:
            for threads, median in medians.items():
                gains[backend][threads].append(medians[min(medians)] / median)
    if not gains:
        return None
    counts = sorted({threads for by_threads in gains.values() for threads in by_threads})
    out = io.StringIO()
    with _drawing(out, 4.4, 2.6) as axes:
        for k, (name, found) in enumerate(gains.items()):
            means = [statistics.geometric_mean(found[threads]) for threads in sorted(found)]
            axes.plot(sorted(found), means, label=_shown(name), **_colour_and_marker(k))
        axes.plot(
            counts, [count / counts[0] for count in counts], "--", color="#777777", label="ideal"
        )
        axes.set(xticks=counts, xlabel="threads", ylabel="speed-up over the fewest threads")
    return _svg(out)
