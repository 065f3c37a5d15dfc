"""One round of a gate, in which every plugin has a fresh process and all sides take turns.

The same code can be far faster in one process than in the next, by the luck of its memory. More
samples of one process do not average that out, so a round counts as a single observation.
"""

import math
import random
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spbench.bench.timing.sampling import TURN_SECONDS, Clock, Sampler, Timing, calibrate
from spbench.kernels.job import Hosted

_MOST_TURNS = 25
_SIMILAR = 16
"""Sides that are further apart than this factor need no care to be told apart."""


@dataclass(frozen=True)
class Round:
    samples: dict[Sampler, list[float]]
    starting_seconds: float
    """The time that went by before the first turn."""

    def ratio(self, baseline: Sampler, other: Sampler) -> float:
        """Drift cancels between the samples of one turn. Between two middle ratios, the geometric
        mean favours neither side."""
        turns = zip(self.samples[baseline], self.samples[other], strict=True)
        ratios = [ours / theirs for theirs, ours in turns]
        return math.sqrt(statistics.median_low(ratios) * statistics.median_high(ratios))


def _start_afresh(samplers: Sequence[Sampler], clock: Clock, rng: random.Random) -> None:
    """All load at once. None prepares before the last has loaded, since preparing is timed."""
    seed = rng.getrandbits(64)
    steps: list[Callable[[Sampler, Hosted], object]] = [
        lambda _, hosted: hosted.restart(seed),
        lambda _, hosted: hosted.await_start(),
        lambda _, hosted: hosted.prepare(),
        lambda sampler, _: sampler.run(1),  # The first call maps the arrays.
    ]
    for step in steps:
        for sampler in rng.sample(samplers, len(samplers)):
            if sampler.hosted and not sampler.error:
                with sampler.turn(clock):
                    step(sampler, sampler.hosted)


def _choose_batches(samplers: Sequence[Sampler], timing: Timing, clock: Clock) -> None:
    """A call takes another time alone than in a batch, above all if it allocates. So sides of a
    similar speed get the same batch, and no choice outlasts its round."""
    for sampler in samplers:
        sampler.batch = 1
    calibrate([sampler for sampler in samplers if not sampler.error], timing, clock)
    batches = [sampler.batch for sampler in samplers]
    for sampler in samplers:
        sampler.batch = max(batch for batch in batches if batch <= _SIMILAR * sampler.batch)


def take_round(
    samplers: Sequence[Sampler], timing: Timing, clock: Clock, rng: random.Random
) -> Round:
    """Adds its median to each sampler's samples. The turns go on for as long as it took to start,
    so that neither costs much more than the other."""
    start = clock.now()
    _start_afresh(samplers, clock, rng)
    _choose_batches(rng.sample(samplers, len(samplers)), timing, clock)
    found = Round({sampler: [] for sampler in samplers}, clock.now() - start)
    deadline = clock.now() + max(found.starting_seconds, TURN_SECONDS)
    for _ in range(_MOST_TURNS):
        for sampler in rng.sample(samplers, len(samplers)):
            if not sampler.error:
                with sampler.turn(clock):
                    sampler.warm()
                    found.samples[sampler].append(sampler.one_sample())
        if clock.now() >= deadline:
            break
    for sampler, samples in found.samples.items():
        if not sampler.error:
            sampler.samples.append(statistics.median(samples))
    return found
