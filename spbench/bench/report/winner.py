"""The sentence that names the fastest variant of a product."""

from collections.abc import Sequence

from spbench.bench.report.cells import duration, times
from spbench.bench.report.groups import backend_and_threads, grouped, problem_of
from spbench.bench.report.study import leaders, variant_name
from spbench.bench.timing.result import Result
from spbench.bench.timing.sampling import Timing
from spbench.bench.timing.statistics import Seconds
from spbench.core.notes import counted, printable


def _sentence(timed: Sequence[tuple[Result, Seconds]]) -> str:
    (best, best_time), *others = sorted(timed, key=lambda pair: pair[1].median)
    second, second_time = next(pair for pair in others if pair[0].variant != best.variant)
    is_one_back_end = len({backend_and_threads(result) for result, _ in timed}) == 1

    def name(result: Result) -> str:
        back_end = "" if is_one_back_end else f" ({backend_and_threads(result)})"
        return variant_name(result.variant) + back_end

    sentence = f"On {best.matrix.name}, {name(best)} is fastest, at {duration(best_time.median)}"
    if min(len(best_time.samples), len(second_time.samples)) < Timing.least:
        sentence += ", but there are too few samples to be sure"
    elif len(leaders([best, second])) > 1:
        sentence += f", but its interval overlaps that of {name(second)}"
    else:
        sentence += f", {times(second_time.median / best_time.median)} as fast as {name(second)}"
    low, high = best.break_even_low, best.break_even_high
    if low and high:
        sentence += f"; converting to it pays off after {low:,} to {counted(high, 'product')}"
    elif low:
        sentence += f"; converting to it pays off after {counted(low, 'product')} at best, or never"
    return printable(sentence + ".")


def sentences(results: Sequence[Result]) -> list[str]:
    """One for each problem that was timed in several variants."""
    found = []
    for members in grouped(results, problem_of).values():
        timed = [(result, result.seconds) for result in members if result.seconds]
        if len({result.variant for result, _ in timed}) > 1:
            found.append(_sentence(timed))
    return found
