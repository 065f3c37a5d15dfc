"""The median of timing samples, with its interval.

Intervals come from order statistics, so they assume no distribution (Le Boudec, Performance
Evaluation of Computer and Communication Systems, theorem 2.1).
"""

import math
import statistics
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated

from msgspec import Meta

Positive = Annotated[float, Meta(ge=1e-30, le=1e30)]
BETWEEN_RUNS = 0.02


@dataclass(frozen=True)
class Seconds:
    median: Positive
    min: Positive
    ci_low: Positive
    ci_high: Positive
    samples: tuple[Positive, ...]

    @property
    def spread(self) -> float:
        """Half the interval's width, as a share of the median."""
        return (self.ci_high - self.ci_low) / 2 / self.median

    @property
    def likely(self) -> tuple[float, float]:
        """Where another run's median may lie. That varies more than one run's interval shows, so
        this takes in the middle half of the samples too, and a little more."""
        ordered, quarter = sorted(self.samples or [self.median]), len(self.samples) // 4
        low, high = min(self.ci_low, ordered[quarter]), max(self.ci_high, ordered[-1 - quarter])
        return low / (1 + BETWEEN_RUNS), high * (1 + BETWEEN_RUNS)


@cache
def _rank(count: int, error: float) -> int:
    """The largest k for which the k-th least of `count` samples lies above the true median with a
    chance of at most `error`. SciPy has this, but takes longer to import than a gate to run."""
    outcomes = 2**count
    rank, ways, tail = 0, 1, 1  # `ways` is count choose rank, and `tail` is the sum of these.
    while rank < count and tail / outcomes <= error:
        ways = ways * (count - rank) // (rank + 1)
        rank, tail = rank + 1, tail + ways
    return rank


_STAKES = (0.15, 0.3, 0.5, 0.7, 0.9, 0.98)


@cache
def _sequential_rank(count: int, error: float) -> int:
    """As `_rank`, but the chance covers every count at once.

    A gambler divides 1 among several purses, and stakes a fixed share of each on every sample's
    lying above the true median. The bets are fair, so by Ville's inequality the chance that the
    purses ever hold 1 / error is at most `error`.
    """

    def is_plausible(below: int) -> bool:
        logs = [(count - below) * math.log1p(s) + below * math.log1p(-s) for s in _STAKES]
        most = max(logs)
        return most + math.log(statistics.fmean(math.exp(x - most) for x in logs)) < -math.log(
            error
        )

    return bisect_left(range(count), True, key=is_plausible)


def median_bounds(
    samples: Sequence[float], error: float, sequential: bool = False
) -> tuple[float, float]:
    """A lower and an upper bound of the true median. Each is wrong with a chance of at most
    `error`. They are infinite if the samples are too few for that.

    `sequential` bounds are wider, and allow a look after every sample, and stopping at any look.
    """
    ordered = sorted(samples)
    rank = (_sequential_rank if sequential else _rank)(len(samples), error)
    return (ordered[rank - 1], ordered[-rank]) if rank else (-math.inf, math.inf)


def median_interval(samples: Sequence[float], error: float) -> tuple[float, float]:
    """As `median_bounds`, but too few samples give their whole range, which covers less."""
    low, high = median_bounds(samples, error)
    return max(low, min(samples)), min(high, max(samples))


def summarise(samples: Sequence[float]) -> Seconds:
    """The interval has a confidence of 95%, if there are at least six samples."""
    low, high = median_interval(samples, 0.025)
    return Seconds(statistics.median(samples), min(samples), low, high, tuple(samples))
