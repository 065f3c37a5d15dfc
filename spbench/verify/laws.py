"""The laws that a user's monoid must obey, since kernels regroup and reorder its entries."""

from functools import cache
from typing import Any

import numpy as np

from spbench.compiler.plain import plain
from spbench.core.algebra import Monoid
from spbench.core.code import Code, Symbol
from spbench.core.errors import InputError
from spbench.core.types import Array, ValueType, field_of, value_text
from spbench.cpu.sequential import applied, mapped
from spbench.verify.oracle import same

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
