"""The built-in operators and monoids: one table behind the help text, the kernels and the tests."""

from dataclasses import dataclass, field
from math import nan

import numpy as np

from spbench.core.code import Code, Symbol
from spbench.core.errors import InputError, unknown
from spbench.core.types import TYPES, Array, ValueType, struct_type


@dataclass(frozen=True)
class Map:
    """Makes an operator's value z of an entry x, which is first cast to `input`. With no code, x
    is cast into each field of a struct. A built-in map has its code as a plain string."""

    input: ValueType
    code: Code | str | None = None


@dataclass(frozen=True)
class Operator:
    """A binary operator on one type. `text` is C that sets z from x and y; a built-in one has it
    as a plain string."""

    name: str
    type: ValueType
    text: str | Code | Symbol
    map: Map | None = None
    is_checked: bool = field(default=False, compare=False, repr=False)
    """Whether it is the default sum, which is `plus` except that an overflow is refused."""

    def __hash__(self) -> int:
        """Operators are the keys of many caches, and hashing all fields would slow a small call."""
        return hash((self.name, self.type.name))

    @property
    def input(self) -> ValueType:
        return self.map.input if self.map else self.type

    @property
    def is_integer_sum(self) -> bool:
        return self.name == "plus" and self.type.kind in "iu"

    @property
    def user_defined(self) -> bool:
        has_users_map = self.map is not None and not isinstance(self.map.code, str)
        return has_users_map or not isinstance(self.text, str)


@dataclass(frozen=True)
class Monoid:
    op: Operator
    identity: float | Code
    terminal: float | Code | None = None
    parts: tuple["Monoid", ...] = ()
    """The monoids that a fused one runs in one pass, each on its own field of the value."""

    def __hash__(self) -> int:
        return hash(self.op)

    @property
    def name(self) -> str:
        return self.op.name

    @property
    def type(self) -> ValueType:
        return self.op.type


Algebra = Operator | Monoid


def operator_of(algebra: Algebra) -> Operator:
    return algebra.op if isinstance(algebra, Monoid) else algebra


def stages_of(monoid: Monoid) -> tuple[Monoid, ...]:
    """The parts of a fused monoid. Any other monoid is its own single part."""
    return monoid.parts or (monoid,)


def reads(algebra: Algebra, position: str) -> bool:
    """Whether a user's map looks at the entry's row `i`, or at its column `j`."""
    if isinstance(algebra, Monoid):
        return any(reads(stage.op, position) for stage in stages_of(algebra))
    code = algebra.map.code if algebra.map else None
    return isinstance(code, Code) and code.mentions(position)


def fuse(parts: dict[str, Monoid]) -> Monoid:
    if "any" in parts:
        raise InputError("the monoid 'any' reads one entry, so it cannot share a pass with others")
    name = ",".join(dict.fromkeys(part.type.name for part in parts.values()))
    fused_type = struct_type(name, "spb_fused", {word: part.type for word, part in parts.items()})
    return Monoid(Operator(",".join(parts), fused_type, ""), 0, parts=tuple(parts.values()))


@dataclass(frozen=True)
class _Row:
    """`low` and `high` stand for the type's limits. Terminal values never apply to floats."""

    kinds: str
    text: str
    identity: int | str = 0
    terminal: int | str | None = None


_MONOIDS = {
    "min": _Row("iuf", "z = y < x ? y : x;", "high", "low"),
    "max": _Row("iuf", "z = y > x ? y : x;", "low", "high"),
    "plus": _Row("iufc", "z = {x} + {y};"),
    "times": _Row("iufc", "z = {x} * {y};", 1, 0),
    "any": _Row("biufc", "z = y;"),
    "lor": _Row("b", "z = x | y;", 0, 1),
    "land": _Row("b", "z = x & y;", 1, 0),
    "lxor": _Row("b", "z = x ^ y;"),
    "eq": _Row("b", "z = x ^ y ^ 1;", 1),
    "bor": _Row("u", "z = x | y;", 0, "high"),
    "band": _Row("u", "z = x & y;", "high", 0),
    "bxor": _Row("u", "z = x ^ y;"),
    "bxnor": _Row("u", "z = ~(x ^ y);", "high"),
}
_OPERATORS = _MONOIDS | {
    "any": _Row("biufcV", "z = y;"),
    "first": _Row("biufcV", "z = x;"),
    "second": _Row("biufcV", "z = y;"),
    "minus": _Row("iufc", "z = {x} - {y};"),
    "error": _Row("biufcV", "z = x;"),
}
_FLOAT_OPERATORS = {"min": "z = y < x || x != x ? y : x;", "max": "z = y > x || x != x ? y : x;"}
# These start from NaN, which any number replaces. Each is one masked vector instruction.
_FLOAT_MONOIDS = {
    "min": "z = x < y ? x : y; z = y == y ? z : x;",
    "max": "z = x > y ? x : y; z = y == y ? z : x;",
}
_COMPLEX_TIMES = "SPB_COMPLEX_TIMES(z, x, y);"
_ALIASES = {"lxnor": "eq"}
_ON_BOOL = {"min": "land", "times": "land", "max": "lor", "plus": "lor", "minus": "lxor"}
_KIND_NAMES = {"b": "bool", "i": "signed", "u": "unsigned", "f": "float", "c": "complex"}

MONOID_NAMES = (*_MONOIDS, *_ALIASES)
OPERATOR_NAMES = (*_OPERATORS, *_ALIASES)
DERIVED_MONOID_NAMES = ("sum", "count")
"""Monoids that are no operators. A user's definition may take these names, and then it wins."""

COUNT = Monoid(Operator("count", TYPES["int64"], "z = x + y;", Map(TYPES["bool"], "z = 1;")), 0)


def _row(what: str, table: dict[str, _Row], name: str) -> tuple[str, _Row]:
    if name not in table and name not in _ALIASES:
        raise unknown(what, name, [*table, *_ALIASES])
    name = _ALIASES.get(name, name)
    return name, table[name]


def _resolve(what: str, table: dict[str, _Row], name: str, on: ValueType) -> tuple[Operator, _Row]:
    name, row = _row(what, table, name)
    if on.kind == "b":
        name, row = _row(what, table, _ON_BOOL.get(name, name))
    if on.kind not in row.kinds:
        allowed = [choice for choice in TYPES.values() if choice.kind in row.kinds]
        example = min(allowed, key=lambda choice: abs(choice.size - on.size) - (choice.kind == "f"))
        raise InputError(
            f"{what} {name!r} does not work on {on.name}: it takes "
            f"{' or '.join(_KIND_NAMES[kind] for kind in row.kinds)} values. "
            f"Give such a type, as in --type {example.name}"
        )
    if name == "times" and on.kind == "c":
        return Operator(name, on, _COMPLEX_TIMES), row
    # Integers wrap, which C promises only for unsigned types no narrower than int.
    widen = f"(uint{max(32, 8 * on.size)}_t)" if on.kind in "iu" else ""
    return Operator(name, on, row.text.format(x=widen + "x", y=widen + "y")), row


def builtin_operator(name: str, on: ValueType) -> Operator:
    op, _ = _resolve("operator", _OPERATORS, name, on)
    if on.fields:
        return Operator(op.name, on, op.text, Map(TYPES["fp64"]))
    return Operator(op.name, on, _FLOAT_OPERATORS.get(op.name, op.text)) if on.kind == "f" else op


def builtin_monoid(name: str, on: ValueType) -> Monoid:
    op, row = _resolve("monoid", _MONOIDS, name, on)
    if on.kind == "f" and op.name in _FLOAT_MONOIDS:
        return Monoid(Operator(op.name, on, _FLOAT_MONOIDS[op.name]), nan)

    def value(symbol: int | str) -> float:
        return symbol if isinstance(symbol, int) else on.limits[symbol == "high"]

    terminal = None if row.terminal is None or on.kind in "fc" else value(row.terminal)
    return Monoid(op, value(row.identity), terminal)


def empty_total(monoid: Monoid) -> float:
    """A built-in monoid's total of no entries. The min or max of nothing is an infinity."""
    if monoid.name in _FLOAT_MONOIDS:
        return monoid.type.limits[monoid.name == "min"]
    assert not isinstance(monoid.identity, Code)
    return monoid.identity


def set_empty_total(total: Array, monoid: Monoid) -> None:
    """Corrects a kernel's total of no entries."""
    fields = [total[name] for name, _ in monoid.type.fields] if monoid.parts else [total]
    for stage, value in zip(stages_of(monoid), fields, strict=True):
        if stage.name in _FLOAT_MONOIDS:
            value[:] = empty_total(stage)


def sum_type(stored: ValueType) -> ValueType:
    """The type in which NumPy sums values of this one: integers widen to 64 bits."""
    if stored.kind in "biu":
        return TYPES["uint64" if stored.kind == "u" else "int64"]
    return stored


def watched_sum(value_type: ValueType) -> Monoid:
    """`plus` on int64 or uint64, fused with the OR of the values' magnitudes. That bounds the sum,
    and so tells in the same pass whether it may have wrapped around."""
    magnitude = Map(value_type, "z = x ^ x >> 63;" if value_type.kind == "i" else "z = x;")
    bound = Monoid(Operator("bound", value_type, "z = x | y;", magnitude), 0)
    return fuse({"plus": builtin_monoid("plus", value_type), "bound": bound})


def natural_type(name: str, stored: ValueType) -> ValueType:
    """The type that an operator or monoid works in when the user names none."""
    row = _OPERATORS.get(_ALIASES.get(name, name))
    if row and row.kinds == "b":
        return TYPES["bool"]
    if row and row.kinds == "u" and stored.kind in "bi":
        return TYPES[f"uint{8 * stored.size}"]
    return stored


def _pairs(table: dict[str, _Row]) -> list[tuple[str, ValueType]]:
    return [(name, on) for name in table for on in TYPES.values() if on.kind in table[name].kinds]


def all_monoids() -> list[Monoid]:
    return [builtin_monoid(name, on) for name, on in _pairs(_MONOIDS)]


def all_operators() -> list[Operator]:
    return [builtin_operator(name, on) for name, on in _pairs(_OPERATORS)]


UFUNCS: dict[str, np.ufunc] = {
    "min": np.fmin,
    "max": np.fmax,
    "plus": np.add,
    "minus": np.subtract,
    "times": np.multiply,
    "lor": np.logical_or,
    "land": np.logical_and,
    "lxor": np.logical_xor,
    "eq": np.equal,
    "bor": np.bitwise_or,
    "band": np.bitwise_and,
    "bxor": np.bitwise_xor,
}
