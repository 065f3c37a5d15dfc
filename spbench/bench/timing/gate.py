"""Whether a job is slower than a baseline, from rounds in which the two ran side by side.

Each round gives one ratio. Rounds go on until the interval of the ratios' median lies on one side
of the threshold, or the budget ends.
"""

import math
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from spbench.bench.timing.result import PreparationVerdict, Verdict, VerdictName
from spbench.bench.timing.rounds import Round, take_round
from spbench.bench.timing.sampling import Clock, Sampler, Timing
from spbench.bench.timing.statistics import median_bounds

FALSE_ALARMS = 0.01
"""The chance that a whole command fails when every back end is slower by exactly the threshold."""
POOLED_FALSE_ALARMS = 0.003
"""The part of that chance which a command of several cases spends on their geometric mean."""
_PREPARATION_FALSE_ALARMS = 0.001
"""The part that it spends on the plugins' prepare."""
_NEGLIGIBLE_SECONDS = 0.001
"""A preparation runs once, so a smaller loss counts for nothing, whatever its share."""
_FREE_STARTS = 20
"""Starting so many rounds takes nothing from the budget. A plugin that is slow to load or to
prepare could otherwise never have rounds enough for a verdict."""
BLOCKS = 20
"""A case's ratios are dealt into this many blocks, which the mean over all cases uses."""


@dataclass(frozen=True)
class Gate:
    baseline: str
    threshold: float = 0.05
    budget: float = 20
    """The seconds for which one case may be sampled."""
    cases: int = 1
    """The number of cases in the whole command. They share the chance of a false alarm."""
    prepare_threshold: float | None = None
    """For a plugin's prepare, if it is not `threshold`."""


Pair = tuple[Sampler, Sampler]
"""The baseline, and the job that is compared with it."""


def verdict_for(low: float, high: float, threshold: float) -> VerdictName:
    if low > 1 + threshold:
        return "slower"
    return "pass" if high <= 1 + threshold else "inconclusive"


def _block_medians(ratios: Sequence[float]) -> tuple[float, ...]:
    """The ratios are dealt out in turn, so that a burst of noise spoils no block as a whole."""
    count = min(BLOCKS, len(ratios))
    # Between two middle ratios, the mean of the logarithms favours neither side.
    logs = [math.log(ratio) for ratio in ratios]
    return tuple(math.exp(statistics.median(logs[block::count])) for block in range(count))


@dataclass
class _Evidence:
    """What the rounds so far say about one pair."""

    pair: Pair
    gate: Gate
    share: float
    """Its share of the command's chance of a false alarm."""
    sequential: bool
    ratios: list[float] = field(default_factory=list)
    preparations: list[tuple[float, float]] = field(default_factory=list)
    """The seconds of the baseline's prepare and of the other's, where both are plugins."""

    @property
    def has_failed(self) -> bool:
        return any(sampler.error for sampler in self.pair)

    def add(self, latest: Round) -> None:
        self.ratios.append(latest.ratio(*self.pair))
        theirs, ours = (sampler.hosted for sampler in self.pair)
        if theirs and ours and ours.prepare_seconds:
            self.preparations.append((theirs.prepare_seconds, ours.prepare_seconds))

    def _preparation(self) -> PreparationVerdict | None:
        """It passes unless most rounds suggest a loss, so its pass rules out no small one."""
        if not self.preparations:
            return None
        gate = self.gate
        threshold = gate.threshold if gate.prepare_threshold is None else gate.prepare_threshold

        def excess(before: float, after: float) -> float:
            return after - before - max(threshold * before, _NEGLIGIBLE_SECONDS)

        before, after = map(statistics.median, zip(*self.preparations, strict=True))
        excesses = [excess(*times) for times in self.preparations]
        name: VerdictName = "pass"
        if excess(before, after) > 0 and statistics.median(excesses) > 0:
            error = self.share * _PREPARATION_FALSE_ALARMS
            least, _ = median_bounds(excesses, error, self.sequential)
            name = "slower" if least > 0 else "inconclusive"
        return PreparationVerdict(name, threshold, len(excesses), after, before)

    def verdict(self) -> Verdict:
        gate, ratios = self.gate, self.ratios
        error = FALSE_ALARMS - _PREPARATION_FALSE_ALARMS
        error -= POOLED_FALSE_ALARMS if gate.cases > 1 else 0
        low, high = median_bounds(ratios, self.share * error, self.sequential)
        name, preparation = verdict_for(low, high, gate.threshold), self._preparation()
        if preparation and (preparation.verdict == "slower" or name == "pass"):
            name = preparation.verdict
        ends = (None, None) if math.isinf(high) else (low, high)
        ratio = statistics.median(ratios)
        verdict = Verdict(name, gate.baseline, gate.threshold, len(ratios), ratio, *ends)
        blocks = _block_medians(ratios) if gate.cases > 1 else ()
        return replace(verdict, cases=gate.cases, blocks=blocks, preparation=preparation)


def _samplers_in(evidence: Sequence[_Evidence]) -> list[Sampler]:
    return list(dict.fromkeys(sampler for each in evidence for sampler in each.pair))


def judge(
    pairs: Sequence[Pair],
    gate: Gate,
    timing: Timing,
    clock: Clock | None = None,
    rng: random.Random | None = None,
) -> list[Verdict | None]:
    """Returns a verdict for each pair, or None where either side failed.

    With `timing.iters`, there are so many rounds and a single look at them.
    """
    clock, rng = clock or Clock(), rng or random.Random()
    share, sequential = 1 / (gate.cases * len(pairs)), timing.iters is None
    evidence = [_Evidence(pair, gate, share, sequential) for pair in pairs]
    undecided, rounds, deadline = evidence, 0, clock.now() + gate.budget
    while undecided:
        latest = take_round(_samplers_in(undecided), timing, clock, rng)
        rounds += 1
        if rounds <= _FREE_STARTS:
            deadline += latest.starting_seconds
        undecided = [each for each in undecided if not each.has_failed]
        for each in undecided:
            each.add(latest)
        if rounds == timing.iters or clock.now() >= deadline:
            break
        if sequential:
            undecided = [each for each in undecided if each.verdict().verdict == "inconclusive"]
    return [None if each.has_failed else each.verdict() for each in evidence]
