"""The geometric mean of each case's speed-up over its time on the fewest threads."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import geometric_mean

from matplotlib.axes import Axes

from spbench.bench.report.cells import case_label
from spbench.bench.report.figures.canvas import Plot, shown
from spbench.bench.report.figures.styles import GUIDE_COLOUR, Styles
from spbench.bench.report.groups import grouped
from spbench.bench.timing.result import Result


def _gains(results: Sequence[Result]) -> dict[int, float]:
    """Returns one back end's mean gain for each number of threads."""
    gains = defaultdict(list)
    for case in grouped(
        results, lambda result: (result.matrix.digest, case_label(result))
    ).values():
        medians = {result.threads: result.seconds.median for result in case if result.seconds}
        if len(medians) > 1:
            for threads, median in medians.items():
                gains[threads].append(medians[min(medians)] / median)
    return {threads: geometric_mean(gains[threads]) for threads in sorted(gains)}


def thread_scaling(results: Sequence[Result], styles: Styles) -> Plot | None:
    by_backend = grouped(results, lambda result: result.backend)
    series = {name: gains for name, members in by_backend.items() if (gains := _gains(members))}
    if not series:
        return None
    counts = sorted({threads for gains in series.values() for threads in gains})

    def draw(axes: Axes) -> None:
        for name, gains in series.items():
            style = styles.style_for(by_backend[name][0])
            threads, means = list(gains), list(gains.values())
            axes.plot(threads, means, color=style.colour, marker=style.marker, label=shown(name))
        ideal = [count / counts[0] for count in counts]
        axes.plot(counts, ideal, "--", color=GUIDE_COLOUR, label="ideal")
        axes.set(xticks=counts, xlabel="threads", ylabel="speed-up over the fewest threads")

    return Plot("thread scaling", draw, len(series) + 1)
