"""A back end has one colour and one marker in every figure. Its thread counts differ in line."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from spbench.bench.report.groups import backend_and_threads, grouped
from spbench.bench.timing.result import Result
from spbench.kernels.backends import BACKENDS

# The first seven are Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000"),
    *("#882255", "#999933", "#332288", "#8c564b", "#44aa99", "#aa4499", "#117733"),
)
MARKERS = "osD^vPX<>ph"
GUIDE_COLOUR = "#777777"
_LINES = ("-", "--", ":", "-.")
_FILLS = ("full", "none", "left", "bottom", "right", "top")


@dataclass(frozen=True)
class Style:
    label: str
    colour: str
    marker: str
    rank: int = 0
    """0 is the back end on its most threads, 1 on the next fewer, and so on."""

    @property
    def line(self) -> dict[str, Any]:
        return {"color": self.colour, "linestyle": _LINES[self.rank % len(_LINES)]}

    @property
    def points(self) -> dict[str, Any]:
        fill = _FILLS[self.rank % len(_FILLS)]
        return {"color": self.colour, "marker": self.marker, "fillstyle": fill, "linestyle": ""}


def by_style(
    results: Iterable[Result], style_for: Callable[[Result], Style]
) -> dict[Style, list[Result]]:
    """The series of a figure, in the order of its legend."""
    series = grouped(results, style_for)
    order = sorted(series, key=lambda style: (MARKERS.index(style.marker), style.rank))
    return {style: series[style] for style in order}


class Styles:
    """Built-in back ends look the same in every report. Plugins take the colours that are left."""

    def __init__(self, results: Sequence[Result]) -> None:
        by_backend = grouped(results, lambda result: result.backend)
        places = {name: place for place, name in enumerate(BACKENDS) if name in by_backend}
        free = [place for place in range(len(COLOURS)) if place not in places.values()]
        # A plugin is not to look like c or SciPy, which most readers have seen in other reports.
        free.sort(key=lambda place: place < 2)
        places |= zip(sorted(by_backend.keys() - places.keys()), cycle(free))
        self._styles: dict[tuple[str, int], Style] = {}
        for name, members in by_backend.items():
            colour, marker = COLOURS[places[name]], MARKERS[places[name] % len(MARKERS)]
            labels = {result.threads: backend_and_threads(result) for result in members}
            for rank, threads in enumerate(sorted(labels, reverse=True)):
                self._styles[name, threads] = Style(labels[threads], colour, marker, rank)

    def style_for(self, result: Result) -> Style:
        return self._styles[result.backend, result.threads]
