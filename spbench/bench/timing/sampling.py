"""Times several jobs in turns, so that a drift in the machine's speed affects all alike."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from spbench.bench.timing.statistics import Seconds, summarise
from spbench.core.errors import SpbenchError
from spbench.kernels.job import Hosted, Timer

SAMPLE_SECONDS = 200e-6
"""Short calls are batched to last this long, well above the resolution of any clock that we use."""
TURN_SECONDS = 0.02
LEAST_TURN_SAMPLES, TURN_SAMPLES = 3, 8
"""A turn ends once it has its seconds and its least samples, or once it has its most samples."""
SLOW_SECONDS = 0.3
"""A call this long warms its own caches and threads in a negligible share of its time."""
ERRATIC_SPREAD, ERRATIC_BUDGET_FACTOR = 0.15, 8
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
    """A median is stable once it is uncertain by no more than this share."""
    budget: float = 0.5
    """Seconds for each job, beyond its first `least` samples."""
    least: int = 6
    most: int = 200
    with_payoff: bool = True
    """Whether a product's conversion from CSR, CSR itself and a peer's own layouts are timed."""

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
class Sampler:
    """Takes the samples of one job, and holds them."""

    run: Timer
    evict: Callable[[], object] | None = None
    linger: float = 0
    """Seconds to wait after a turn, so that the job's idle threads have gone to sleep."""
    batch: int = 1
    """The number of calls in one sample."""
    slow: bool = False
    """Whether a call takes over SLOW_SECONDS, and so needs no warming."""
    outclassed: bool = False
    """Whether it is slow and its exact time decides nothing. It then gets only one turn."""
    incidental: bool = False
    """Whether it only serves another job's result. However erratic, it prolongs no run."""
    hosted: Hosted | None = None
    """A plugin's job, which a gate starts afresh for each round."""
    samples: list[float] = field(default_factory=list)
    spent: float = 0.0
    error: Exception | None = None

    @contextmanager
    def turn(self, clock: Clock) -> Iterator[None]:
        """A failure stops this sampler only."""
        try:
            yield
        except (SpbenchError, MemoryError) as error:
            self.error = error
        if self.linger:
            clock.sleep(self.linger)

    def calibrate(self, warmup: int) -> None:
        """Warms the job up, and chooses its batch."""
        if self.slow and warmup <= 1:  # The call that showed it to be slow has warmed it up.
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

    def one_sample(self) -> float:
        if self.evict:
            self.evict()
        return self.run(self.batch) / self.batch

    def take_samples(self, timing: Timing, clock: Clock) -> None:
        """Takes the samples of one turn."""
        self.warm()
        start = clock.now()
        for taken in range(1, TURN_SAMPLES + 1):
            self.samples.append(self.one_sample())
            turn_is_over = taken >= LEAST_TURN_SAMPLES and clock.now() - start >= TURN_SECONDS
            if turn_is_over or len(self.samples) == timing.iters:
                break
        self.spent += clock.now() - start

    @property
    def seconds(self) -> Seconds | None:
        return summarise(self.samples) if self.samples and not self.error else None


def calibrate(samplers: Sequence[Sampler], timing: Timing, clock: Clock) -> None:
    for sampler in samplers:
        with sampler.turn(clock):
            sampler.calibrate(timing.warmup)


def _wanting_a_turn(samplers: Sequence[Sampler], timing: Timing) -> list[Sampler]:
    working = [sampler for sampler in samplers if not sampler.error]
    if timing.iters is not None:
        return [sampler for sampler in working if timing.wants(sampler.samples, sampler.spent)]
    working = [sampler for sampler in working if not (sampler.outclassed and sampler.samples)]
    working = [
        sampler
        for sampler in working
        if not sampler.incidental or timing.wants(sampler.samples, sampler.spent)
    ]
    medians = (sampler.seconds for sampler in working if not sampler.incidental)
    if any(median and median.spread > ERRATIC_SPREAD for median in medians):
        timing = replace(timing, budget=timing.budget * ERRATIC_BUDGET_FACTOR)
    unfinished = [sampler for sampler in working if timing.wants(sampler.samples, sampler.spent)]
    if not unfinished:
        return []
    # One that has enough samples goes on while its budget lasts, so that it sees the same drift.
    return [
        sampler for sampler in working if sampler in unfinished or sampler.spent < timing.budget
    ]


def sample(
    samplers: Sequence[Sampler], timing: Timing, clock: Clock | None = None
) -> list[Seconds | None]:
    """Returns the time of each sampler, or None for one that failed."""
    clock = clock or Clock()
    calibrate(samplers, timing, clock)
    while active := _wanting_a_turn(samplers, timing):
        for sampler in active:
            with sampler.turn(clock):
                sampler.take_samples(timing, clock)
    return [sampler.seconds for sampler in samplers]
