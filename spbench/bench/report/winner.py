"""The sentence that names the fastest layout."""

from collections.abc import Sequence

from spbench.bench.report.cells import duration, times
from spbench.bench.report.groups import backend_and_threads, grouped, problem_of
from spbench.bench.timing.result import Result
from spbench.bench.timing.sampling import Timing
from spbench.bench.timing.statistics import Seconds
from spbench.core.notes import counted, printable


def _sentence(timed: Sequence[tuple[Result, Seconds]]) -> str:
    (best, best_time), *others = sorted(timed, key=lambda pair: pair[1].median)
    second, second_time = next(pair for pair in others if pair[0].layout != best.layout)
    is_one_back_end = len({backend_and_threads(result) for result, _ in timed}) == 1

    def name(result: Result) -> str:
        return result.layout + ("" if is_one_back_end else f" ({backend_and_threads(result)})")

    sentence = f"On {best.matrix.name}, {name(best)} is fastest, at {duration(best_time.median)}"
    if min(len(best_time.samples), len(second_time.samples)) < Timing.least:
        sentence += ", but there are too few samples to be sure"
    elif best_time.ci_high >= second_time.ci_low:
        sentence += f", but its interval overlaps that of {name(second)}"
    else:
        sentence += f", {times(second_time.median / best_time.median)} as fast as {name(second)}"
    if best.break_even:
        sentence += f"; converting to it pays off after {counted(best.break_even, 'product')}"
    return printable(sentence + ".")


def sentences(results: Sequence[Result]) -> list[str]:
    """One for each problem that was timed in several layouts."""
    found = []
    for members in grouped(results, problem_of).values():
        timed = [(result, result.seconds) for result in members if result.seconds]
        if len({result.layout for result, _ in timed}) > 1:
            found.append(_sentence(timed))
    return found
