"""Compares two stored runs, case by case."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from spbench.bench.timing.gate import FALSE_ALARMS
from spbench.bench.timing.result import FAILURES, Result
from spbench.bench.timing.statistics import Seconds, median_interval

FEW_SAMPLES = 6
LARGEST_ALLOWANCE = 1.4
"""It kept false alarms below 1% on a shared virtual machine, idle and loaded."""


@dataclass(frozen=True)
class Change:
    base: Result
    new: Result
    verdict: str
    ratio: float | None = None
    """The new median over the base's, divided by the drift. `low` and `high` bound it."""
    low: float | None = None
    high: float | None = None
    drift: float | None = None
    """The new floor over the base's: how much slower the machine has become."""

    @property
    def plain_ratio(self) -> float | None:
        """The new median over the base's, as measured."""
        if self.base.seconds and self.new.seconds:
            return self.new.seconds.median / self.base.seconds.median
        return None

    def seems_above(self, threshold: float) -> bool:
        """Whether its ratio, as measured or less the drift, lies above the threshold."""
        return max(self.ratio or 0, self.plain_ratio or 0) > 1 + threshold


@dataclass(frozen=True)
class Comparison:
    threshold: float
    changes: list[Change]
    only_base: list[Result]
    only_new: list[Result]
    warnings: list[str]


def case_key(result: Result) -> str:
    """A matrix is known by its content, so that its file may be renamed between the runs."""
    matrix = result.matrix.digest or result.matrix.name
    case = [result.op, matrix, result.params, result.backend, result.threads]
    return json.dumps(case, sort_keys=True)


def _matched(
    base: Sequence[Result], new: Sequence[Result]
) -> tuple[list[tuple[Result, Result]], list[Result], list[Result]]:
    """Returns the pairs, the results that only the base has, and those that only the new has."""
    unmatched = defaultdict(list)
    for result in base:
        unmatched[case_key(result)].append(result)
    pairs, only_new = [], []
    for result in new:
        if copies := unmatched[case_key(result)]:
            # Among copies of one matrix, the one with the same name is preferred.
            names = [copy.matrix.name for copy in copies]
            position = names.index(result.matrix.name) if result.matrix.name in names else 0
            pairs.append((copies.pop(position), result))
        else:
            only_new.append(result)
    only_base = [result for results in unmatched.values() for result in results]
    return pairs, only_base, only_new


def _interval(seconds: Seconds, error: float) -> tuple[float, float]:
    """With few samples this is their whole range, and no narrower than the stored interval."""
    if len(seconds.samples) < FEW_SAMPLES:
        return min([seconds.ci_low, *seconds.samples]), max([seconds.ci_high, *seconds.samples])
    return median_interval(seconds.samples, error)


def _floor(result: Result) -> float | None:
    """A stored result may hold only the floor's fraction."""
    if not result.floor_seconds and result.seconds and result.floor_fraction:
        return result.floor_fraction * result.seconds.median
    return result.floor_seconds


def _drift(base: Result, new: Result) -> float | None:
    base_floor, new_floor = _floor(base), _floor(new)
    if base_floor and new_floor and base.floor_version == new.floor_version:
        return new_floor / base_floor
    return None


def _quantile(seconds: Seconds, share: float) -> float:
    samples = sorted(seconds.samples) or [seconds.ci_low, seconds.ci_high]
    return samples[int(share * len(samples))]


def _allowance(results: Sequence[Result]) -> float:
    """A whole run can be fast or slow by chance, which its own samples cannot bound. But they show
    whether the machine is steady, so the allowance for that grows with their widest spread."""
    timed = (result.seconds for result in results if result.seconds)
    spread = max((_quantile(seconds, 0.95) / _quantile(seconds, 0) for seconds in timed), default=1)
    return min(spread**3, LARGEST_ALLOWANCE)


def _least_ratio(base: Seconds, new: Seconds, drift: float) -> float:
    return (
        min(_quantile(new, 0), new.ci_low)
        / max(_quantile(base, 0.75), base.ci_high)
        / max(drift, 1)
    )


def _change(base: Result, new: Result, threshold: float, error: float, allowance: float) -> Change:
    if not base.seconds or not new.seconds:
        is_declined = base.seconds and new.role == "plugin" and new.status == "not_implemented"
        return Change(base, new, "failed" if new.status in FAILURES or is_declined else "untimed")
    drift, limit = _drift(base, new), 1 + threshold
    ratio = new.seconds.median / base.seconds.median / (drift or 1)
    low = _least_ratio(base.seconds, new.seconds, drift or 1) / allowance
    # A kernel may follow the floor wholly or not at all, so the interval covers both.
    high = _interval(new.seconds, error)[1] / _interval(base.seconds, error)[0] / min(drift or 1, 1)
    verdict = "unclear" if high > limit else "pass"
    if low > limit:
        verdict = "slower"
    elif _least_ratio(new.seconds, base.seconds, 1 / (drift or 1)) / allowance > limit:
        verdict = "faster"
    return Change(base, new, verdict, ratio, low, high, drift)


def _hardware(result: Result) -> str | None:
    return result.device or (result.machine.kind if result.machine else None)


def _warnings(pairs: Sequence[tuple[Result, Result]]) -> list[str]:
    found = []
    for pair in pairs:
        before, after = map(_hardware, pair)
        if before != after:
            found.append(f"the machines differ: {before}, and then {after}")
        base, new = pair
        if _floor(base) and _floor(new) and base.floor_version != new.floor_version:
            found.append(
                "the runs measured memory speed in different ways, so no drift is inferred"
            )
        if any(result.seconds and len(result.seconds.samples) < FEW_SAMPLES for result in pair):
            found.append(f"some results have under {FEW_SAMPLES} samples, too few for an interval")
    return list(dict.fromkeys(found))


def compare(base: Sequence[Result], new: Sequence[Result], threshold: float) -> Comparison:
    pairs, only_base, only_new = _matched(base, new)
    # The chance of a false alarm is shared by all cases, and by the two ends of an interval.
    error = FALSE_ALARMS / max(len(pairs), 1) / 2
    allowance = _allowance([result for pair in pairs for result in pair])
    changes = [_change(*pair, threshold, error, allowance) for pair in pairs]
    return Comparison(threshold, changes, only_base, only_new, _warnings(pairs))
