"""Two stored runs, case by case."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from scipy import stats

from spbench.measure.gate import FALSE_ALARMS
from spbench.measure.result import FAILURES, Result
from spbench.measure.statistics import Seconds

FEW_SAMPLES = 6


@dataclass(frozen=True)
class Change:
    """New over base. `drift` is the same ratio of their floors, and `ratio` has it taken out."""

    base: Result
    new: Result
    verdict: str
    ratio: float | None = None
    low: float | None = None
    high: float | None = None
    drift: float | None = None


@dataclass(frozen=True)
class Comparison:
    threshold: float
    changes: list[Change]
    only_base: list[Result]
    only_new: list[Result]
    warnings: list[str]


def _matched(
    base: Sequence[Result], new: Sequence[Result]
) -> tuple[list[tuple[Result, Result]], list[Result], list[Result]]:
    """By content, so a file may be renamed. A name only tells two copies apart."""

    def key(each: Result) -> str:
        content = each.matrix.digest or each.matrix.name
        return json.dumps(
            [each.op, content, each.params, each.backend, each.threads], sort_keys=True
        )

    waiting = defaultdict(list)
    for each in base:
        waiting[key(each)].append(each)
    pairs, only_new = [], []
    for each in new:
        if twins := waiting[key(each)]:
            names = [twin.matrix.name for twin in twins]
            at = names.index(each.matrix.name) if each.matrix.name in names else 0
            pairs.append((twins.pop(at), each))
        else:
            only_new.append(each)
    return pairs, [each for left in waiting.values() for each in left], only_new


def _bounds(seconds: Seconds, confidence: float) -> tuple[float, float]:
    """Of the median. Where the samples are too few for that confidence, their whole range."""
    if len(seconds.samples) < FEW_SAMPLES:
        return min([seconds.ci_low, *seconds.samples]), max([seconds.ci_high, *seconds.samples])
    low, high = stats.quantile_test(seconds.samples, p=0.5).confidence_interval(confidence)
    return (min(seconds.samples), max(seconds.samples)) if math.isnan(low) else (low, high)


def _floor(result: Result) -> float | None:
    if result.floor_seconds or not (result.seconds and result.floor_fraction):
        return result.floor_seconds
    return result.floor_fraction * result.seconds.median


def _change(base: Result, new: Result, threshold: float, confidence: float) -> Change:
    if not base.seconds or not new.seconds:
        return Change(base, new, "failed" if new.status in FAILURES else "untimed")
    floors = _floor(base), _floor(new)
    drift = floors[1] / floors[0] if floors[0] and floors[1] else None
    (base_low, base_high), (new_low, new_high) = (
        _bounds(each, confidence) for each in (base.seconds, new.seconds)
    )
    # A kernel may follow the floor wholly or not at all, so the interval covers both.
    low = float(new_low / base_high / max(drift or 1, 1))
    high = float(new_high / base_low / min(drift or 1, 1))
    limit = 1 + threshold
    verdict = "slower" if low > limit else "unclear" if high > limit else "pass"
    ratio = new.seconds.median / base.seconds.median / (drift or 1)
    return Change(base, new, "faster" if high < 1 / limit else verdict, ratio, low, high, drift)


def _warnings(pairs: Sequence[tuple[Result, Result]]) -> list[str]:
    found = []
    for pair in pairs:
        before, after = (each.device or (each.machine and each.machine.kind) for each in pair)
        if before != after:
            found.append(f"the machines differ: {before}, and then {after}")
        if any(each.seconds and len(each.seconds.samples) < FEW_SAMPLES for each in pair):
            found.append(f"some results have under {FEW_SAMPLES} samples, too few for an interval")
    return list(dict.fromkeys(found))


def compare(base: Sequence[Result], new: Sequence[Result], threshold: float) -> Comparison:
    pairs, only_base, only_new = _matched(base, new)
    confidence = 1 - FALSE_ALARMS / max(len(pairs), 1)
    changes = [_change(*pair, threshold, confidence) for pair in pairs]
    return Comparison(threshold, changes, only_base, only_new, _warnings(pairs))
