"""Dolan and Moré's performance profile.

For each back end, it shows the share of the cases on which that is within a factor of the fastest.
"""

import math
from collections.abc import Hashable, Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from spbench.bench.report.figures.canvas import Plot, as_ratio, log_axis, shown
from spbench.bench.report.figures.styles import Style, Styles, by_style
from spbench.bench.report.groups import grouped
from spbench.bench.timing.result import Result


def _problem(result: Result) -> Hashable:
    """Fused and separate passes are two ways to solve one problem."""
    params = {name: value for name, value in result.params.items() if name != "passes"}
    return result.matrix.digest, str(sorted(params.items()))


def _best_median(results: Sequence[Result]) -> float:
    return min((result.seconds.median for result in results if result.seconds), default=math.inf)


def factors_from_fastest(results: Sequence[Result], styles: Styles) -> dict[Style, list[float]]:
    """Returns each back end's times over the fastest, in ascending order.

    Only the cases that all were given count. One that failed or declined has an infinite factor.
    """
    medians = {
        style: {
            problem: _best_median(tries) for problem, tries in grouped(members, _problem).items()
        }
        for style, members in by_style(results, styles.style_for).items()
        if any(result.seconds for result in members)
    }
    fastest = {}
    for problem in set(map(_problem, results)):
        if all(problem in found for found in medians.values()):
            best = min((found[problem] for found in medians.values()), default=math.inf)
            if best < math.inf:
                fastest[problem] = best
    return {
        style: sorted(found[problem] / best for problem, best in fastest.items())
        for style, found in medians.items()
    }


def performance_profile(results: Sequence[Result], styles: Styles) -> Plot | None:
    series = factors_from_fastest(results, styles)
    cases = max(map(len, series.values()), default=0)
    if len(series) < 2 or cases < 2:
        return None
    reached = {style: list(filter(math.isfinite, factors)) for style, factors in series.items()}
    right_end = 1.1 * max(factor for factors in reached.values() for factor in factors)

    def draw(axes: Axes) -> None:
        for style, factors in reached.items():
            shares = [count / cases for count in range(len(factors) + 1)]
            steps, heights = [1, *factors, right_end], [*shares, shares[-1]]
            axes.step(steps, heights, where="post", label=shown(style.label), **style.line)
        axes.set(ylim=(-0.02, 1.02), ylabel=f"share of the {cases:,} cases")
        axes.set_xlabel("within this factor of the fastest back end's time")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        log_axis(axes, "x", as_ratio)

    return Plot("performance profile (higher is better)", draw, len(series))
