"""Timing of several jobs in turns, so that the machine's drift hits all alike."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from spbench.backends.job import Timer
from spbench.measure.statistics import Seconds, summarise

SAMPLE_SECONDS = 200e-6
"""Calls are batched up to this, well above the resolution of host clocks and device events."""
TURN_SECONDS = 0.02
LEAST_TURN_SAMPLES, TURN_SAMPLES = 3, 8
PAUSE_SECONDS = 0.01
"""Longer than OpenMP's idle threads spin, so that they sleep before the next job runs."""


@dataclass(frozen=True)
class Timing:
    """When to stop sampling, and in what state of the caches to sample."""

    iters: int | None = None
    warmup: int = 1
    cold: bool = False
    spread: float = 0.01
    budget: float = 0.5
    """Seconds for each job, beyond its first `least` samples."""
    least: int = 6
    most: int = 200

    def wants(self, samples: Sequence[float], spent: float) -> bool:
        if self.iters is not None:
            return len(samples) < self.iters
        if len(samples) < self.least:
            return True
        if spent >= self.budget or len(samples) >= self.most:
            return False
        # One turn sees one moment of the machine, so a stable median takes several.
        return len(samples) < 3 * TURN_SAMPLES or summarise(samples).spread > self.spread


@dataclass(eq=False)
class Contender:
    run: Timer
    evict: Callable[[], object] | None = None
    batch: int = 1
    samples: list[float] = field(default_factory=list)
    spent: float = 0.0


def _calibrate(each: Contender, timing: Timing) -> None:
    if timing.warmup and each.run(timing.warmup) > timing.warmup * TURN_SECONDS:
        return
    while not each.evict and (seconds := each.run(each.batch)) < SAMPLE_SECONDS:
        each.batch = math.ceil(each.batch * min(10, 1.25 * SAMPLE_SECONDS / max(seconds, 1e-9)))


def _take_turn(each: Contender, timing: Timing, clock: Callable[[], float]) -> None:
    # During the others' turns this job's threads slept and its caches went cold. A virtual
    # machine may also have handed its free memory back, which makes page faults far slower.
    each.run(each.batch)
    start = clock()
    for taken in range(1, TURN_SAMPLES + 1):
        if each.evict:
            each.evict()
        each.samples.append(each.run(each.batch) / each.batch)
        over = taken >= LEAST_TURN_SAMPLES and clock() - start >= TURN_SECONDS
        if over or len(each.samples) == timing.iters:
            break
    each.spent += clock() - start


def sample(
    contenders: Sequence[Contender],
    timing: Timing,
    clock: Callable[[], float] = time.perf_counter,
    sleep: Callable[[float], None] = time.sleep,
) -> list[Seconds]:
    for each in contenders:
        _calibrate(each, timing)
    while active := [each for each in contenders if timing.wants(each.samples, each.spent)]:
        # A job that has its samples goes on while its budget lasts, to see the same drift.
        if timing.iters is None:
            active = [each for each in contenders if each in active or each.spent < timing.budget]
        for each in active:
            sleep(PAUSE_SECONDS)
            _take_turn(each, timing, clock)
    return [summarise(each.samples) for each in contenders]
