"""What a float sum or product may come to when its order of operations is free."""

from dataclasses import dataclass

import numpy as np

from spbench.bench.oracles.oracle import same
from spbench.core.ordering import lengths
from spbench.core.types import Array


@dataclass(frozen=True)
class Bound:
    """For each segment, the true result and how far a computed one may lie from it."""

    exact: Array
    error: Array
    may_overflow: Array

    def admits(self, got: Array) -> Array:
        with np.errstate(all="ignore"):
            near = np.abs(self._gap(got)) <= self.error
            overflowed = self.may_overflow & ~np.isfinite(got)
            return np.asarray(near | overflowed | same(got, self.exact.astype(got.dtype)))

    def _gap(self, got: Array) -> Array:
        """A part of a complex number that is rightly NaN or infinite does not count."""
        gap: Array = got - self.exact
        if gap.dtype.kind == "c":
            gap.real[same(got.real, self.exact.real)] = 0
            gap.imag[same(got.imag, self.exact.imag)] = 0
        return gap

    @property
    def admits_anything(self) -> bool:
        return len(self.error) > 0 and bool((np.isinf(self.error) & self.may_overflow).all())


def _sum_bound(values: Array, starts: Array, depth: Array) -> Bound:
    """Higham's bound for a summation tree of this depth, doubled to cover the oracle's own."""
    info = np.finfo(values.dtype)
    wide = values.astype(np.result_type(values, np.float64), copy=False)
    sizes = np.abs(wide)
    if not (is_finite := np.isfinite(wide)).all():  # One part of a complex number may be finite.
        sizes[~is_finite] = np.abs(np.nan_to_num(wide[~is_finite], posinf=0, neginf=0))
    mass = np.add.reduceat(sizes, starts)
    exact = np.add.reduceat(wide, starts)
    return Bound(exact, depth * float(info.eps) * mass, mass >= info.max)


def _product_bound(values: Array, starts: Array, counts: Array) -> Bound:
    """Some order overflows if the large factors alone do, and likewise for underflow."""
    info = np.finfo(values.dtype)
    logs = np.log(np.abs(values).astype(np.float64))
    logs[~np.isfinite(logs)] = 0
    up, down = (np.add.reduceat(side(logs, 0), starts) for side in (np.maximum, np.minimum))
    exact = np.multiply.reduceat(values.astype(np.result_type(values, np.longdouble)), starts)
    error = np.where(np.isfinite(exact), 4 * counts * float(info.eps) * np.abs(exact), 0)
    error += np.where(down < np.log(info.tiny), counts * np.exp(up + np.log(info.tiny)), 0)
    may_overflow = (up >= np.log(info.max) - 1) | ~np.isfinite(exact)
    error[(up >= np.log(info.max) - 1) & (down < np.log(info.tiny))] = np.inf
    return Bound(exact, error, may_overflow)


def blocked_depth(counts: Array) -> Array:
    """The longest chain of additions in any of our kernels, for sums of these lengths."""
    return np.asarray(np.minimum(counts, 600 + counts // 2**20))


def rounding_bound(name: str, values: Array, starts: Array, blocked: bool = False) -> Bound:
    """For `plus` or `times`. A `blocked` sum has no long chain of additions, so it errs less."""
    counts = lengths(starts, len(values))
    with np.errstate(all="ignore"):
        if name == "times":
            return _product_bound(values, starts, counts)
        return _sum_bound(values, starts, blocked_depth(counts) if blocked else counts)
