"""One verdict on all the cases of a command, and on the geometric mean of their ratios.

It needs only the results, so a resumed suite and a stored file give the verdict of the run.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Literal

from spbench.bench.timing.gate import POOLED_FALSE_ALARMS, verdict_for
from spbench.bench.timing.result import FAILURES, Result, Verdict, VerdictName
from spbench.bench.timing.statistics import Positive, median_bounds

OverallName = Literal["failed", "slower", "inconclusive", "pass"]


@dataclass(frozen=True)
class Pool:
    """The geometric mean, over the cases, of a back end's time over the baseline's."""

    backend: str
    threads: int
    baseline: str
    threshold: float
    cases: int
    verdict: VerdictName
    ratio: Positive
    low: Positive | None
    high: Positive | None


@dataclass(frozen=True)
class Overall:
    """The gate's verdict on a whole command, and how many results had each verdict."""

    verdict: OverallName
    failed: int
    slower: int
    inconclusive: int
    passed: int
    missing: int
    """The cases that the command did not reach, and the results whose back end could not run."""
    pools: list[Pool]
    declined: int = 0
    """The results whose back end did not take a case that a built-in baseline ran."""


def _means_of_blocks(verdicts: Sequence[Verdict]) -> list[float]:
    """Independent estimates of the mean. Each takes its own share of every case's blocks."""
    count = min(len(verdict.blocks) for verdict in verdicts)
    return [
        geometric_mean(geometric_mean(verdict.blocks[share::count]) for verdict in verdicts)
        for share in range(count)
    ]


def _pool(backend: str, threads: int, verdicts: Sequence[Verdict], error: float) -> Pool:
    """Its ratio is the mean of the cases' ratios, and its interval comes from the same pairs."""
    ratio = geometric_mean(verdict.ratio for verdict in verdicts)
    low, high = median_bounds(_means_of_blocks(verdicts), error)
    low, high = min(low, ratio), max(high, ratio)
    if all(verdict.low and verdict.high for verdict in verdicts):
        # The cases' intervals hold all at once, so the means of their ends are bounds too.
        low = max(low, geometric_mean(verdict.low for verdict in verdicts if verdict.low))
        high = min(high, geometric_mean(verdict.high for verdict in verdicts if verdict.high))
    baseline, threshold = verdicts[0].baseline, verdicts[0].threshold
    name = verdict_for(low, high, threshold)
    ends = (None, None) if math.isinf(high) else (low, high)
    return Pool(backend, threads, baseline, threshold, len(verdicts), name, ratio, *ends)


def _pools(results: Sequence[Result]) -> list[Pool]:
    groups = defaultdict(list)
    for result in results:
        if (gate := result.gate) and gate.blocks:
            groups[result.backend, result.threads, gate.baseline, gate.threshold].append(gate)
    pooled = {key: verdicts for key, verdicts in groups.items() if len(verdicts) > 1}
    return [
        _pool(backend, threads, verdicts, POOLED_FALSE_ALARMS / len(pooled))
        for (backend, threads, _, _), verdicts in pooled.items()
    ]


def _missing(results: Sequence[Result], planned: int) -> int:
    """Only a suite's cases have ids. Those of a command have one result for each back end."""
    ids = {result.case for result in results if result.case}
    reached = len(ids) or max(
        Counter((result.backend, result.threads, result.variant) for result in results).values()
    )
    return max(planned - reached, 0) + sum(result.status == "unavailable" for result in results)


def proves_slowdown(results: Sequence[Result]) -> bool:
    if any(result.gate.verdict == "slower" for result in results if result.gate):
        return True
    return any(pool.verdict == "slower" for pool in _pools(results))


def overall(results: Sequence[Result]) -> Overall | None:
    """Returns None if a gate compared nothing, unless that is because a plugin declined."""
    verdicts = [result.gate for result in results if result.gate]
    declined = Counter(result.status for result in results if result.declined)
    if not verdicts and not declined["error"]:
        return None
    counts = Counter(verdict.verdict for verdict in verdicts)
    failed = sum(result.status in FAILURES for result in results)
    missing = _missing(results, max((verdict.cases for verdict in verdicts), default=1))
    name: OverallName = "pass"
    if failed:
        name = "failed"
    elif proves_slowdown(results):
        name = "slower"
    elif counts["inconclusive"] or missing:
        name = "inconclusive"
    return Overall(
        name,
        failed,
        counts["slower"],
        counts["inconclusive"],
        counts["pass"],
        missing,
        _pools(results),
        declined["not_implemented"],
    )
