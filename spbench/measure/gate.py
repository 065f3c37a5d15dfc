"""Whether a job is slower than a baseline, from pairs of samples that were taken side by side.

Drift cancels within a pair, and the order of its sides is random. The median of the pairs' ratios
is looked at after 20, 40, 80... pairs, and each look spends an equal part of the allowed error.
"""

import math
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spbench.measure.result import Verdict
from spbench.measure.sampling import Clock, Contender, Timing, calibrate
from spbench.measure.statistics import median_bounds

FALSE_ALARMS = 0.01
"""For a whole command, when each of its back ends is slower by exactly the threshold."""
LOOKS = tuple(20 << k for k in range(10))


@dataclass(frozen=True)
class Gate:
    baseline: str
    threshold: float = 0.05
    budget: float = 20
    """Seconds for one case."""
    cases: int = 1
    """In the whole command."""


def _look(base: Contender, other: Contender, gate: Gate, error: float) -> Verdict:
    ratios = [ours / theirs for theirs, ours in zip(base.samples, other.samples, strict=False)]
    (low, high), limit = median_bounds(ratios, error), 1 + gate.threshold
    verdict: Any = "slower" if low > limit else "pass" if high <= limit else "inconclusive"
    ends = (None, None) if math.isinf(high) else (low, high)
    return Verdict(
        verdict, gate.baseline, gate.threshold, len(ratios), statistics.median(ratios), *ends
    )


def judge(
    pairs: Sequence[tuple[Contender, Contender]],
    gate: Gate,
    timing: Timing,
    clock: Clock | None = None,
    rng: random.Random | None = None,
) -> list[Verdict | None]:
    """For each pair of a baseline and another; None where either failed."""
    clock, rng = clock or Clock(), rng or random.Random()
    looks = (timing.iters,) if timing.iters else LOOKS
    # The end of the budget is one more look.
    error = FALSE_ALARMS / (gate.cases * max(len(pairs), 1) * (len(looks) + 1))
    calibrate(list(dict.fromkeys(each for pair in pairs for each in pair)), timing, clock)
    verdicts: dict[tuple[Contender, Contender], Verdict] = {}

    def sound(some: Sequence[tuple[Contender, Contender]]) -> list[tuple[Contender, Contender]]:
        return [pair for pair in some if not any(each.error for each in pair)]

    open_pairs, deadline = sound(pairs), clock.now() + gate.budget
    for rounds in range(1, looks[-1] + 1):
        playing = list(dict.fromkeys(each for pair in open_pairs for each in pair))
        for each in rng.sample(playing, len(playing)):
            with each.turn(clock):
                each.warm()
                each.take_sample()
        open_pairs, over = sound(open_pairs), clock.now() >= deadline
        if over or rounds in looks:
            verdicts |= {pair: _look(*pair, gate, error) for pair in open_pairs}
            open_pairs = [pair for pair in open_pairs if verdicts[pair].verdict == "inconclusive"]
        if over or not open_pairs:
            break
    return [verdicts[pair] if sound([pair]) else None for pair in pairs]
