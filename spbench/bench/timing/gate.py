"""Whether a job is slower than a baseline, from pairs of samples that were taken side by side.

Drift cancels within a pair, and the order of its sides is random. The median of the pairs' ratios
is looked at after 20, 40, 80... pairs, and each look spends an equal part of the allowed error.

Where a command has several cases, each begins with a survey: a run of pairs whose length does not
depend on their ratios. Only these pairs are pooled, since stopping at a verdict would bias a mean.

A CPU may favour one side for a while, so a case that is slower must be so again on a later visit.
"""

import math
import random
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from spbench.bench.timing.result import PreparationVerdict, Verdict, VerdictName
from spbench.bench.timing.sampling import Clock, Sampler, Timing, calibrate
from spbench.bench.timing.statistics import median_bounds

FALSE_ALARMS = 0.01
"""The chance that a whole command fails when every back end is slower by exactly the threshold."""
POOLED_FALSE_ALARMS = FALSE_ALARMS / 2
"""The part of that chance which a command of several cases spends on their geometric mean."""
LOOKS = tuple(20 << k for k in range(10))
BLOCKS = 20
"""A survey has at least this many pairs, and is dealt into this many blocks."""
SURVEY_PAIRS, SURVEY_SHARE = 240, 0.1
"""A survey ends with this many pairs, or with this share of the budget."""
POSTPONING_SHARE = 0.8
"""A second pass starts afresh, which pays only if this share of the budget is left."""
CONFIRMING_SHARE = 0.5
"""A slowdown is measured again if this share of the budget is left. With less, it has lasted."""
VISITS_AT_RANDOM_ADDRESSES = 7
"""Random addresses favour either side equally often, so they lose this many visits once in 128."""


@dataclass(frozen=True)
class Gate:
    baseline: str
    threshold: float = 0.05
    budget: float = 20
    """The seconds for which one case may be sampled, in all passes together."""
    cases: int = 1
    """The number of cases in the whole command. They share the chance of a false alarm."""
    may_postpone: bool = False
    """Whether the caller gives a second pass to a case that its survey leaves undecided."""
    budget_left: float | None = None
    """This is set in the later passes."""
    visits: int = 2
    """How many visits in a row must find a case slower."""
    slower_visits: int = 0
    """How many have done so."""
    prepare_threshold: float | None = None
    """For a plugin's prepare, if it is not `threshold`."""


Pair = tuple[Sampler, Sampler]
"""The baseline, and the job that is compared with it."""


def verdict_for(low: float, high: float, threshold: float) -> VerdictName:
    if low > 1 + threshold:
        return "slower"
    return "pass" if high <= 1 + threshold else "inconclusive"


def _ratios(pair: Pair) -> list[float]:
    base, other = pair
    return [ours / theirs for theirs, ours in zip(base.samples, other.samples, strict=False)]


def _block_medians(ratios: Sequence[float]) -> tuple[float, ...]:
    """The ratios are dealt out in turn, so that a burst of noise spoils no block as a whole."""
    count = min(BLOCKS, len(ratios))
    # Between two middle ratios, the mean of the logarithms favours neither side.
    logs = [math.log(ratio) for ratio in ratios]
    return tuple(math.exp(statistics.median(logs[block::count])) for block in range(count))


class _Rounds:
    """The rounds of samples that one case has taken, and the verdicts that they gave."""

    def __init__(self, pairs: Sequence[Pair], gate: Gate, error: float) -> None:
        self._gate, self._error = gate, error
        self.undecided = [pair for pair in pairs if not _has_failed(pair)]
        self.verdicts: dict[Pair, Verdict] = {}
        self.count = 0

    def take_one(self, clock: Clock, rng: random.Random) -> None:
        samplers = _samplers_in(self.undecided)
        for sampler in rng.sample(samplers, len(samplers)):
            with sampler.turn(clock):
                sampler.warm()
                sampler.take_sample()
        self.undecided = [pair for pair in self.undecided if not _has_failed(pair)]
        self.count += 1

    def look(self) -> None:
        self.verdicts |= {pair: self._verdict(_ratios(pair)) for pair in self.undecided}
        self.undecided = [
            pair for pair in self.undecided if self.verdicts[pair].verdict == "inconclusive"
        ]

    def _verdict(self, ratios: Sequence[float]) -> Verdict:
        gate, ratio = self._gate, statistics.median(ratios)
        low, high = median_bounds(ratios, self._error)
        name = verdict_for(low, high, gate.threshold)
        ends = (None, None) if math.isinf(high) else (low, high)
        verdict = Verdict(name, gate.baseline, gate.threshold, len(ratios), ratio, *ends)
        return replace(verdict, cases=gate.cases, slower_visits=gate.slower_visits)


def _samplers_in(pairs: Sequence[Pair]) -> list[Sampler]:
    return list(dict.fromkeys(sampler for pair in pairs for sampler in pair))


def _has_failed(pair: Pair) -> bool:
    return any(sampler.error for sampler in pair)


def _error_of_one_look(gate: Gate, pair_count: int, planned_looks: int) -> float:
    error, looks = FALSE_ALARMS, planned_looks + 1  # The end of the budget is one more look.
    if gate.cases > 1:
        error, looks = FALSE_ALARMS - POOLED_FALSE_ALARMS, looks + 1  # So is that of the survey.
    return error / (gate.cases * max(pair_count, 1) * looks)


def _survey(
    rounds: _Rounds, gate: Gate, timing: Timing, clock: Clock, rng: random.Random
) -> dict[Pair, tuple[float, ...]]:
    """Returns the blocks of each pair that has not failed."""
    start = clock.now()
    while rounds.undecided and rounds.count < (timing.iters or SURVEY_PAIRS):
        rounds.take_one(clock, rng)
        may_end_early = rounds.count >= BLOCKS and not timing.iters
        if clock.now() - start >= gate.budget * (SURVEY_SHARE if may_end_early else 1):
            break
    blocks = {pair: _block_medians(_ratios(pair)) for pair in rounds.undecided}
    rounds.look()
    return blocks


def _decide(
    rounds: _Rounds, looks: Sequence[int], deadline: float, clock: Clock, rng: random.Random
) -> None:
    while rounds.undecided and rounds.count < looks[-1]:
        rounds.take_one(clock, rng)
        out_of_time = clock.now() >= deadline
        if out_of_time or rounds.count in looks:
            rounds.look()
        if out_of_time:
            break


def _with_preparation(verdict: Verdict, preparation: PreparationVerdict | None) -> Verdict:
    verdict = replace(verdict, preparation=preparation)
    if preparation and (preparation.verdict == "slower" or verdict.verdict == "pass"):
        return replace(verdict, verdict=preparation.verdict, budget_left=0)
    return verdict


def _prepares_far_slower(verdict: Verdict) -> bool:
    """No luck of a process explains that, so it needs no second visit."""
    found = verdict.preparation
    if not found or found.verdict != "slower":
        return False
    return found.seconds > 2 * (1 + found.threshold) * found.baseline_seconds


def judge(
    pairs: Sequence[Pair],
    gate: Gate,
    timing: Timing,
    clock: Clock | None = None,
    rng: random.Random | None = None,
    preparations: Mapping[Pair, PreparationVerdict | None] | None = None,
) -> list[Verdict | None]:
    """Returns a verdict for each pair, or None where either side failed."""
    clock, rng = clock or Clock(), rng or random.Random()
    looks = (timing.iters,) if timing.iters else LOOKS
    calibrate(_samplers_in(pairs), timing, clock)
    rounds = _Rounds(pairs, gate, _error_of_one_look(gate, len(pairs), len(looks)))
    deadline = clock.now() + (gate.budget_left or gate.budget)
    if gate.cases == 1 or gate.budget_left:
        _decide(rounds, looks, deadline, clock, rng)
    else:
        blocks = _survey(rounds, gate, timing, clock, rng)
        left = deadline - clock.now()
        if gate.may_postpone and not timing.iters and left >= POSTPONING_SHARE * gate.budget:
            for pair in rounds.undecided:
                rounds.verdicts[pair] = replace(rounds.verdicts[pair], budget_left=left)
        elif left > 0:
            _decide(rounds, looks, deadline, clock, rng)
        for pair, medians in blocks.items():
            rounds.verdicts[pair] = replace(rounds.verdicts[pair], blocks=medians)
    for pair, verdict in rounds.verdicts.items():
        rounds.verdicts[pair] = _with_preparation(verdict, (preparations or {}).get(pair))
    left = deadline - clock.now()
    may_confirm = gate.may_postpone and not timing.iters and gate.slower_visits + 1 < gate.visits
    if may_confirm and left >= CONFIRMING_SHARE * gate.budget:
        for pair, verdict in rounds.verdicts.items():
            if verdict.verdict == "slower" and not _prepares_far_slower(verdict):
                rounds.verdicts[pair] = replace(verdict, budget_left=left)
    for pair, verdict in rounds.verdicts.items():
        if verdict.verdict == "pass" and gate.slower_visits > 1:  # The visits disagree.
            rounds.verdicts[pair] = replace(verdict, verdict="inconclusive")
    return [None if _has_failed(pair) else rounds.verdicts[pair] for pair in pairs]
