"""The gate's verdict on a whole command, and its worst cases, for every format that people read."""

from collections.abc import Sequence

from spbench.bench.report.cells import Table, columns, interval
from spbench.bench.timing.pooling import Overall, Pool, overall
from spbench.bench.timing.result import FAILURES, Result
from spbench.core.notes import counted, printable

WORST_CASES = 10
_WORST_COLUMNS = ("matrix", "case", "backend", "threads", "ratio", "interval", "verdict")
_SEVERITIES = {"pass": 0, "inconclusive": 1, "slower": 2}


def _counts(found: Overall) -> str:
    counts = {
        "failed": found.failed,
        "slower": found.slower,
        "inconclusive": found.inconclusive,
        "passed": found.passed,
        "declined": found.declined,
        "not run": found.missing,
    }
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _pool_sentence(pool: Pool) -> str:
    ends = interval(pool.low, pool.high) or "no interval"
    return (
        f"Over {pool.cases:,} cases, {printable(pool.backend)} on "
        f"{counted(pool.threads, 'thread')} takes {pool.ratio:.3f}x the time of "
        f"{printable(pool.baseline)} (geometric mean, {ends}): {pool.verdict}."
    )


def headline(results: Sequence[Result]) -> str | None:
    """One sentence, as plain text. It is None if no gate compared anything."""
    if not (found := overall(results)):
        return None
    thresholds = sorted({result.gate.threshold for result in results if result.gate})
    limit = " or ".join(f"{100 * threshold:g}%" for threshold in thresholds)
    reasons = {
        "failed": "a case was wrong, was declined, or could not be finished",
        "slower": f"a slowdown of more than {limit} was found",
        "inconclusive": f"a slowdown of more than {limit} was neither found nor ruled out",
        "pass": f"no case is more than {limit} slower",
    }
    return f"{found.verdict.upper()}: {reasons[found.verdict]}."


def details(results: Sequence[Result]) -> list[str]:
    """The sentences that follow the headline: the geometric means, and the cases' verdicts."""
    if not (found := overall(results)):
        return []
    return [*map(_pool_sentence, found.pools), f"Case by case: {_counts(found)}."]


def has_several(results: Sequence[Result]) -> bool:
    """Whether the gate judged enough results for some of them to be the worst."""
    return sum(bool(result.gate) for result in results) > 1


def _badness(result: Result) -> tuple[int, float]:
    if result.gate:
        return _SEVERITIES[result.gate.verdict], result.gate.ratio
    return len(_SEVERITIES), 0


def worst_cases(results: Sequence[Result]) -> Table:
    """Failures come first, and then each verdict's highest ratios. It is empty without a gate."""
    if not any(result.gate for result in results):
        return {}
    judged = [result for result in results if result.gate or result.status in FAILURES]
    judged.sort(key=_badness, reverse=True)
    table = columns(judged, with_case=True)
    for row, result in enumerate(judged):
        if not result.gate:
            table["verdict"][row] = result.status.upper()
    return {name: table[name][:WORST_CASES] for name in _WORST_COLUMNS}
