"""Timing of several jobs in turns, so that the machine's drift hits all alike."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from spbench.backends.job import Timer
from spbench.core.errors import SpbenchError
from spbench.measure.statistics import Seconds, summarise

SAMPLE_SECONDS = 200e-6
"""Calls are batched up to this, well above the resolution of host clocks and device events."""
TURN_SECONDS = 0.02
LEAST_TURN_SAMPLES, TURN_SAMPLES = 3, 8
SLOW_SECONDS = 0.3
"""A call this long warms its own caches and threads in a negligible share of its time."""
ERRATIC_SPREAD, PATIENCE = 0.15, 8
"""While one job's median is this uncertain, every job has this many times its budget."""


@dataclass(frozen=True)
class Clock:
    now: Callable[[], float] = time.perf_counter
    sleep: Callable[[float], object] = time.sleep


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
    linger: float = 0
    batch: int = 1
    slow: bool = False
    outclassed: bool = False
    """A slow job whose exact time decides nothing, and which so gets only a turn's samples."""
    samples: list[float] = field(default_factory=list)
    spent: float = 0.0
    error: Exception | None = None

    @contextmanager
    def turn(self, clock: Clock) -> Iterator[None]:
        """A failure ends this contender's part, and no other's."""
        try:
            yield
        except (SpbenchError, MemoryError) as error:
            self.error = error
        if self.linger:
            clock.sleep(self.linger)

    def calibrate(self, warmup: int) -> None:
        if self.slow and warmup <= 1:  # which a first call has shown
            return
        seconds = self.run(warmup) / warmup if warmup else 0
        self.slow = seconds > SLOW_SECONDS
        if seconds > TURN_SECONDS or self.evict:
            return
        while (seconds := self.run(self.batch)) < SAMPLE_SECONDS:
            growth = min(10, 1.25 * SAMPLE_SECONDS / max(seconds, 1e-9))
            self.batch = math.ceil(self.batch * growth)

    def warm(self) -> None:
        """During the others' turns this job's threads slept and its caches went cold. A virtual
        machine may also have handed its free memory back, which makes page faults far slower."""
        if not self.slow:
            self.run(self.batch)

    def take_sample(self) -> None:
        if self.evict:
            self.evict()
        self.samples.append(self.run(self.batch) / self.batch)

    @property
    def seconds(self) -> Seconds | None:
        return summarise(self.samples) if self.samples and not self.error else None


def calibrate(contenders: Sequence[Contender], timing: Timing, clock: Clock) -> None:
    for each in contenders:
        with each.turn(clock):
            each.calibrate(timing.warmup)


def _take_turn(each: Contender, timing: Timing, clock: Clock) -> None:
    each.warm()
    start = clock.now()
    for taken in range(1, TURN_SAMPLES + 1):
        each.take_sample()
        over = taken >= LEAST_TURN_SAMPLES and clock.now() - start >= TURN_SECONDS
        if over or len(each.samples) == timing.iters:
            break
    each.spent += clock.now() - start


def sample(
    contenders: Sequence[Contender], timing: Timing, clock: Clock | None = None
) -> list[Seconds | None]:
    """None for one that failed."""
    clock = clock or Clock()
    calibrate(contenders, timing, clock)
    while True:
        sound = [each for each in contenders if not each.error]
        if timing.iters is None:
            sound = [each for each in sound if not (each.outclassed and each.samples)]
        medians = (each.seconds for each in sound)
        erratic = any(each and each.spread > ERRATIC_SPREAD for each in medians)
        limits = replace(timing, budget=timing.budget * PATIENCE) if erratic else timing
        active = [each for each in sound if limits.wants(each.samples, each.spent)]
        if not active:
            return [each.seconds for each in contenders]
        # A job that has its samples goes on while its budget lasts, to see the same drift.
        if timing.iters is None:
            active = [each for each in sound if each in active or each.spent < limits.budget]
        for each in active:
            with each.turn(clock):
                _take_turn(each, timing, clock)
