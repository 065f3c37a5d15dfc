"""The oracle of users' operators and monoids: a sequential fold that shares only their text."""

import numpy as np

from spbench.compiler.plain import plain
from spbench.core.algebra import Monoid, Operator
from spbench.core.errors import UnverifiableError
from spbench.core.types import Array, field_of
from spbench.cpu.sequential import running_totals
from spbench.verify.laws import finite, selecting_fields
from spbench.verify.oracle import lengths, same
from spbench.verify.rounding import blocked_depth


def fold_in_order(op: Operator, values: Array, starts: Array) -> Array:
    totals = running_totals(op, values, starts, None)
    return np.asarray(totals[starts + lengths(starts, len(values)) - 1])


def _rounding_error(values: Array, totals: Array, starts: Array, counts: Array) -> Array:
    """How far two orders may differ if each step rounds once. The first term covers a product;
    the others are the running error bound of the sequential sum, and that of a blocked one."""
    sizes = np.abs(totals).astype(np.float64)
    error = 4 * counts * sizes[starts + counts - 1] + np.add.reduceat(sizes, starts)
    error += blocked_depth(counts) * np.add.reduceat(np.abs(values), starts, dtype=np.float64)
    return np.asarray(error * float(np.finfo(values.dtype).eps))


def judge(monoid: Monoid, got: Array, values: Array, starts: Array) -> tuple[Array, Array]:
    """Which segments are right, and what the oracle makes of each."""
    counts = lengths(starts, len(values))
    totals = running_totals(monoid, values, starts, plain(monoid).identity)
    expected, right = totals[starts + counts - 1], np.ones(len(starts), bool)
    lawful = np.logical_and.reduceat(finite(values, monoid.type), starts)
    for path, leaf in monoid.type.leaves:
        got_field, expected_field = field_of(got, path), field_of(expected, path)
        near = same(got_field, expected_field)
        if leaf.kind in "fc" and path not in selecting_fields(monoid) and not near.all():
            steps = field_of(totals, path)
            with np.errstate(all="ignore"):
                error = _rounding_error(field_of(values, path), steps, starts, counts)
                near |= np.isfinite(error) & (np.abs(got_field - expected_field) <= error)
            vanished = (np.abs(steps) < np.finfo(leaf.dtype).tiny) & (steps != 0)
            lawful &= np.isfinite(error) & ~np.logical_or.reduceat(vanished, starts)
        right &= near
    if not right.all() and not (lawful & ~right).any():
        raise UnverifiableError(
            f"{monoid.name} meets values that are not finite or that underflow, "
            "on which its result depends on the order"
        )
    return right, expected
