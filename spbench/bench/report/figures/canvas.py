"""Draws plots with matplotlib, and writes them as SVG or PDF."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from spbench.core.notes import printable

_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "text.parse_math": False,  # A name with a dollar sign stays text.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "lines.markersize": 4,
    "legend.frameon": False,
}
_WIDTH, _LEGEND_ROW_HEIGHT = 6.4, 0.2  # in inches
_CHARACTERS_PER_LINE = 76
_LEGEND_HANDLE_CHARACTERS = 8
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Plot:
    title: str
    draw: Callable[[Axes], None]
    series: int
    """The number of entries in the legend."""
    height: float = 3.4

    def about(self, subject: str) -> "Plot":
        return replace(self, title=f"{subject}: {self.title}")

    @property
    def height_with_legend(self) -> float:
        return self.height + _LEGEND_ROW_HEIGHT * (self.series // 2)


def shown(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Matplotlib hides a label that starts with an underscore, unless a blank goes before it."""
    text = printable(text)
    if len(text) > longest:
        # Most is kept of the end, which holds a file's own name.
        head = longest // 4
        tail = longest - head - len("...")
        text = f"{text[:head]}...{text[-tail:]}"
    return f" {text}"


def as_ratio(value: float) -> str:
    return f"{value:g}x"


def with_prefix(value: float, prefixes: Sequence[str] = ("", "k", "M", "G", "T")) -> str:
    power = min((len(str(int(value))) - 1) // 3, len(prefixes) - 1)
    return f"{value / 1000**power:g}{prefixes[power]}"


def log_axis(axes: Axes, which: Literal["x", "y"], label: Callable[[float], str]) -> None:
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    low, high = axes.get_xlim() if which == "x" else axes.get_ylim()
    if high < 4 * low:  # So narrow a range holds few of the ticks 1, 2, 5, 10.
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: label(value)))
    axis.set_minor_locator(NullLocator())


@contextmanager
def _settings() -> Iterator[None]:
    """A user's own settings are put aside, since they might hand names to LaTeX."""
    with matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # In SVG, the viewer's fonts draw the text.
        yield


def _figure(plot: Plot) -> Figure:
    figure = Figure((_WIDTH, plot.height_with_legend), layout="constrained")
    axes = figure.add_subplot()
    plot.draw(axes)
    title = textwrap.fill(printable(plot.title), _CHARACTERS_PER_LINE)
    figure.suptitle(title, fontsize=10, fontweight="bold")
    handles, labels = axes.get_legend_handles_labels()
    if labels:
        entry_width = max(map(len, labels)) + _LEGEND_HANDLE_CHARACTERS
        columns = max(_CHARACTERS_PER_LINE // entry_width, 1)
        figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    return figure


def svg_element(plot: Plot) -> str:
    out = io.StringIO()
    # The salt makes ids the same at every run, and keeps a page's figures from sharing them.
    with _settings(), matplotlib.rc_context({"svg.hashsalt": printable(plot.title)}):
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        _figure(plot).savefig(out, format="svg", metadata=no_metadata)
    return re.sub(r"^.*?(?=<svg)", "", out.getvalue(), flags=re.S)


def svg_file(plots: Sequence[Plot]) -> bytes:
    """Returns one drawing, with the plots below one another."""
    points_per_inch = 72
    elements, top = [], 0.0
    for plot in plots:
        # Inside the outer drawing, lengths are in its own unit, which is the point.
        element = re.sub(r'(?<=\d)pt"', '"', svg_element(plot), count=2)
        elements.append(f'<g transform="translate(0 {top:g})">{element}</g>')
        top += points_per_inch * plot.height_with_legend
    width = points_per_inch * _WIDTH
    size = f'width="{width:g}pt" height="{top:g}pt" viewBox="0 0 {width:g} {top:g}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>\n{"".join(elements)}</svg>\n'.encode()


def pdf_file(plots: Sequence[Plot]) -> bytes:
    """Returns a document with one plot on each page."""
    from matplotlib.backends.backend_pdf import PdfPages

    out = io.BytesIO()
    with _settings(), PdfPages(out, metadata={"CreationDate": None}) as pages:
        for plot in plots:
            pages.savefig(_figure(plot))
    return out.getvalue()
