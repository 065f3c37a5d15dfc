"""The oracle of a user's definition, which applies it to one value after another."""

from functools import cache
from typing import Any

import numpy as np

from spbench.bench.oracles.oracle import same
from spbench.bench.oracles.rounding import blocked_depth
from spbench.core.algebra import Algebra, Monoid, Operator, operator_of
from spbench.core.casts import cast
from spbench.core.code import Code, Symbol
from spbench.core.errors import InputError, UnverifiableError
from spbench.core.ordering import lengths
from spbench.core.types import Array, ValueType, field_of, value_text
from spbench.kernels.compiler.library import ffi, library
from spbench.kernels.compiler.plain import plain


def _buffer(array: Array | None, dtype: Any = None) -> Any:
    return ffi.NULL if array is None else ffi.from_buffer(np.ascontiguousarray(array, dtype))


def mapped(stage: Algebra, values: Array, rows: Array | None, cols: Array | None) -> Array:
    """Entries as the operator sees them. Positions that the map ignores may be None."""
    op = operator_of(stage)
    values = cast(values, op.input)
    if not op.map:
        return values
    out = np.zeros(len(values), op.type.dtype)
    given = _buffer(values), values.itemsize, _buffer(rows, np.int64), _buffer(cols, np.int64)
    library().spb_map_each(plain(stage).map, *given, len(values), _buffer(out), out.itemsize)
    return out


def running_totals(stage: Algebra, values: Array, starts: Array, first: Array | None) -> Array:
    """The fold of each segment up to each of its values, from `first` if that is given."""
    totals = np.zeros_like(values)
    given = _buffer(first), _buffer(values), values.itemsize, len(values)
    segments = _buffer(starts, np.int64), len(starts)
    library().spb_running_totals(plain(stage).op, *given, *segments, _buffer(totals))
    return totals


def applied(stage: Algebra, x: Array, y: Array) -> Array:
    """The operator on each pair."""
    pairs = np.empty(2 * max(len(x), len(y)), x.dtype)
    pairs[0::2], pairs[1::2] = x, y
    return running_totals(stage, pairs, np.arange(0, len(pairs), 2), None)[1::2]


# Both signs, ties at different positions, and fractions that no float holds exactly.
_NUMBERS = np.array([1, 2, 3, 5, -1, -3, 7, 12, 2, -8, 30, 100, -45, 3, 64, 9, -100, 1])
_FRACTIONS = np.array([0.1, -0.7, 1 / 3, 2.6, -11.3, 0.1, 37.9, 0.013])
_ROUNDINGS = 64


def _samples(monoid: Monoid) -> Array:
    """Finite values, after the map. Some share a row, and some a column."""
    value_type = monoid.op.input
    entries: Any = {"b": _NUMBERS % 2, "u": np.abs(_NUMBERS), "i": _NUMBERS}.get(value_type.kind)
    if entries is None:
        entries = np.concatenate([_NUMBERS, _FRACTIONS])
        entries = entries + 1j * np.roll(entries, 3) if value_type.kind == "c" else entries
    k = np.arange(len(entries))
    values = mapped(monoid, entries.astype(value_type.dtype), 1 + k % 4, 1 + k * 3 % 7)
    return np.asarray(values[finite(values, monoid.type)])


def finite(values: Array, value_type: ValueType) -> Array:
    return np.asarray(
        np.all([np.isfinite(field_of(values, path)) for path, _ in value_type.leaves], 0)
    )


def _agree(value_type: ValueType, left: Array, right: Array, *steps: Array) -> Array:
    """Equal, but for the rounding of numbers as large as any that occurred on the way."""
    agree = np.ones(len(left), bool)
    for path, leaf in value_type.leaves:
        x, y = field_of(left, path), field_of(right, path)
        near = same(x, y)
        if leaf.kind in "fc":
            sizes = np.broadcast_arrays(*(np.abs(field_of(v, path)) for v in (left, right, *steps)))
            largest = np.max(np.nan_to_num(sizes, posinf=0), 0)
            with np.errstate(invalid="ignore"):
                near |= np.abs(x - y) <= _ROUNDINGS * np.finfo(leaf.dtype).eps * largest
        agree &= near
    return agree


def _shown(value: Any) -> str:
    text = value_text(value)
    return text if isinstance(text, str) else f"{{{', '.join(map(' = '.join, text.items()))}}}"


def _require(monoid: Monoid, fault: str, holds: Array, claim: str, **values: Array) -> None:
    if not holds.all():
        text, k = monoid.op.text, holds.argmin()
        assert isinstance(text, Code | Symbol)
        example = claim.format(**{name: _shown(v[k % len(v)]) for name, v in values.items()})
        raise InputError(f"{text.document.place(text.key[:2])} {fault}: {example}")


def _combinations(values: Array, count: int) -> list[Array]:
    return [values[places.ravel()] for places in np.indices([len(values)] * count)]


@cache
def require_laws(monoid: Monoid) -> None:
    value_type, x, constants = monoid.type, _samples(monoid), plain(monoid)
    if not len(x):
        return
    for name, constant in (("identity", constants.identity), ("terminal", constants.terminal)):
        if constant is None:
            continue
        expected = x if name == "identity" else np.repeat(constant, len(x))
        for left, right in ((constant, x), (x, constant)):
            z = applied(monoid, left, right)
            claim = "op({x}, {y}) is {z}; expected {expected}"
            holds = _agree(value_type, z, expected)
            _require(
                monoid, f"has a wrong {name}", holds, claim, x=left, y=right, z=z, expected=expected
            )
    a, b, c = _combinations(x, 3)
    ab, bc, ba = applied(monoid, a, b), applied(monoid, b, c), applied(monoid, b, a)
    left, right = applied(monoid, ab, c), applied(monoid, a, bc)
    claim = "with a = {a}, b = {b} and c = {c}, op(op(a, b), c) is {x} but op(a, op(b, c)) is {y}"
    holds = _agree(value_type, left, right, a, b, c, ab, bc)
    _require(monoid, "is not associative", holds, claim, a=a, b=b, c=c, x=left, y=right)
    claim = "with a = {a} and b = {b}, op(a, b) is {x} but op(b, a) is {y}"
    _require(
        monoid, "is not commutative", _agree(value_type, ab, ba, a, b), claim, a=a, b=b, x=ab, y=ba
    )


@cache
def selecting_fields(monoid: Monoid) -> set[tuple[str, ...]]:
    """The fields in which the operator only ever picks one of its operands, and so never rounds."""
    a, b = _combinations(_samples(monoid), 2)
    z = applied(monoid, a, b)
    return {
        path
        for path, _ in monoid.type.leaves
        if len(z) and np.any([field_of(z, path) == field_of(v, path) for v in (a, b)], 0).all()
    }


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
