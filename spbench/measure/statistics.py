"""The median of timing samples, with its interval."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Seconds:
    median: float
    min: float
    ci_low: float
    ci_high: float
    samples: tuple[float, ...]

    @property
    def spread(self) -> float:
        """Half the interval's width, as a share of the median."""
        return (self.ci_high - self.ci_low) / 2 / self.median if self.median else 0.0


def summarise(samples: Sequence[float]) -> Seconds:
    """The 95% interval comes from order statistics, so it assumes no distribution (Le Boudec,
    Performance Evaluation of Computer and Communication Systems, theorem 2.1). Under six samples
    it is their whole range, and covers less."""
    ordered, count = sorted(samples), len(samples)
    outer = max(0, math.floor(count / 2 - 0.98 * math.sqrt(count)) - 1)
    median = statistics.median(ordered)
    return Seconds(median, ordered[0], ordered[outer], ordered[-1 - outer], tuple(samples))
