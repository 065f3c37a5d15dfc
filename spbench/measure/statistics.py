"""The median of timing samples, with its interval.

Intervals come from order statistics, so they assume no distribution (Le Boudec, Performance
Evaluation of Computer and Communication Systems, theorem 2.1).
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, takewhile
from typing import Annotated

from msgspec import Meta

Positive = Annotated[float, Meta(ge=1e-30, le=1e30)]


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


@cache
def _rank(count: int, error: float) -> int:
    """The largest k for which the k-th least of `count` samples lies above the true median with a
    chance of at most `error`. Importing SciPy's quantile for this would outlast a gate."""
    ways = accumulate(range(count), lambda ways, k: ways * (count - k) // (k + 1), initial=1)
    outcomes = 2**count
    return sum(1 for _ in takewhile(lambda tail: tail / outcomes <= error, accumulate(ways)))


def median_bounds(samples: Sequence[float], error: float) -> tuple[float, float]:
    """Each is wrong with a chance of at most `error`, and infinite if the samples are too few."""
    ordered, rank = sorted(samples), _rank(len(samples), error)
    return (ordered[rank - 1], ordered[-rank]) if rank else (-math.inf, math.inf)


def summarise(samples: Sequence[float]) -> Seconds:
    """With a 95% interval. Under six samples that is their whole range, and covers less."""
    (low, high), least = median_bounds(samples, 0.025), min(samples)
    median = statistics.median(samples)
    return Seconds(median, least, max(low, least), min(high, max(samples)), tuple(samples))
