"""Whether a plugin's prepare is slower than that of a plugin baseline.

If the first calls suggest so, the two are repeated in pairs. Each pair is a bet on the slowdown,
and by Ville's inequality the winnings seldom reach 1 / error where there is none.
"""

import random
import statistics
from time import perf_counter

from spbench.bench.timing.gate import Gate, Pair
from spbench.bench.timing.result import PreparationVerdict, VerdictName
from spbench.bench.timing.sampling import Clock
from spbench.kernels.job import Preparation

FALSE_ALARMS = 0.001
NEGLIGIBLE_SECONDS = 0.001
"""A preparation runs once, so a smaller loss counts for nothing, whatever its share."""
_IF_SLOWER, _IF_NOT, _HOPELESS = 1.8, 0.2, 0.01
_MOST_PAIRS = 60


def judge_preparation(
    samplers: Pair, theirs: Preparation | None, ours: Preparation | None, gate: Gate, pairs: int
) -> PreparationVerdict | None:
    """A call that fails, fails its side's sampler. `pairs` counts those of the whole case."""
    if not (theirs and ours and ours.seconds):
        return None
    threshold = gate.threshold if gate.prepare_threshold is None else gate.prepare_threshold

    def is_slower(before: float, after: float) -> bool:
        return after - before > max(threshold * before, NEGLIGIBLE_SECONDS)

    times, hooks = ([theirs.seconds], [ours.seconds]), (theirs, ours)
    name: VerdictName = "inconclusive" if is_slower(theirs.seconds, ours.seconds) else "pass"
    winnings, deadline = 1.0, perf_counter() + gate.budget
    while name == "inconclusive" and perf_counter() < deadline:
        for side in random.sample((0, 1), 2):
            with samplers[side].turn(Clock()):
                times[side].append(hooks[side].again())
        if any(sampler.error for sampler in samplers):
            return None
        winnings *= _IF_SLOWER if is_slower(times[0][-1], times[1][-1]) else _IF_NOT
        if winnings >= gate.cases * pairs / FALSE_ALARMS:
            name = "slower"
        elif winnings < _HOPELESS or len(times[0]) > _MOST_PAIRS:
            name = "pass"
    before, after = map(statistics.median, times)
    if name == "inconclusive" and not is_slower(before, after):
        name = "pass"
    return PreparationVerdict(name, threshold, len(times[0]), after, before)
