"""Definitions files: types, operators and monoids in TOML. docs/definitions.md gives the form."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spbench.core.algebra import OPERATOR_NAMES, Map, Monoid, Operator
from spbench.core.code import Code, Document, Key, Symbol
from spbench.core.definitions import Definitions
from spbench.core.errors import InputError, unknown
from spbench.core.nesting import parse_toml
from spbench.core.types import TYPES, ValueType, struct_type

_OPERATOR_KEYS = ("type", "input", "map", "op", "library", "symbol")
_KEYS = {
    "type": ("fields",),
    "operator": _OPERATOR_KEYS,
    "monoid": (*_OPERATOR_KEYS, "identity", "terminal"),
}
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,62}")
_DECIMAL = re.compile(r"\s*-?(0|[1-9][0-9]*)\s*")


@dataclass(frozen=True)
class _Table:
    """One definition, such as [monoid.absmax]."""

    document: Document
    key: Key
    entries: dict[str, Any]

    @property
    def name(self) -> str:
        return self.key[-1]

    def error(self, cause: object, *within: str) -> InputError:
        return InputError(f"{self.document.place((*self.key, *within))}: {cause}")

    def require_identifier(self, name: str, *within: str) -> None:
        if not _IDENTIFIER.fullmatch(name):
            rule = "up to 63 letters, digits and underscores, with no digit first"
            raise self.error(f"{name!r} is not an identifier ({rule})", *within)

    def require_new_name(self, taken: Collection[str], built_in: Collection[str]) -> None:
        self.require_identifier(self.name)
        if self.name in taken or self.name.lower() in built_in:
            cause = "is defined twice" if self.name in taken else "is built in"
            raise self.error(f"{self.name!r} {cause}; choose another name")

    def text(self, name: str) -> str:
        if name not in self.entries:
            raise self.error(f"the key {name!r} is missing")
        text = self.entries[name]
        if not isinstance(text, str) or not text.strip() or "\0" in text:
            raise self.error("must be text in quotes", name)
        return text

    def code(self, name: str) -> Code:
        return Code(self.text(name), (*self.key, name), self.document)

    def statements(self, name: str) -> Code:
        if not (code := self.code(name)).mentions("z"):
            raise self.error('must set z, as in "z = x;"', name)
        return code

    def type(self, text: object, known: dict[str, ValueType], *within: str) -> ValueType:
        if not (found := known.get(str(text)) or TYPES.get(str(text).lower())):
            raise self.error(unknown("type", text, [*TYPES, *known]), *within)
        return found

    def constant(self, name: str, value_type: ValueType) -> float | Code:
        """A whole number stays a number, so that a monoid from a library needs no compiler."""
        value = self.entries.get(name)
        if isinstance(value, str) and _DECIMAL.fullmatch(value):
            value = int(value)
        if not isinstance(value, int | float):
            return self.code(name)
        if value_type.fields:
            raise self.error('must give each field, as in "{0, 1}"', name)
        if value_type.kind in "iu":
            low, high = value_type.limits
        else:
            low, high = (0, 1) if value_type.kind == "b" else (-1e15, 1e15)
        if isinstance(value, int) and low <= value <= high:
            return int(value)
        text = {math.inf: "INFINITY", -math.inf: "-INFINITY"}.get(value, repr(value))
        return Code(text, (*self.key, name), self.document)


def _tables(path: str) -> Iterator[_Table]:
    try:
        document = Document(path, Path(path).read_text(encoding="utf-8-sig"))
        sections = parse_toml(document.text)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
    for section, tables in sections.items():
        section_table = _Table(document, (section,), {})
        kind = section.lower()
        if kind not in _KEYS:
            raise section_table.error(unknown("section", section, _KEYS))
        if not isinstance(tables, dict) or not all(isinstance(v, dict) for v in tables.values()):
            raise section_table.error(f"each definition needs a heading of the form [{kind}.NAME]")
        for name, entries in tables.items():
            table = _Table(document, (section, name), entries)
            for key in entries:
                if key not in _KEYS[kind]:
                    raise table.error(unknown("key", key, _KEYS[kind]), key)
            yield table


def _struct(table: _Table) -> ValueType:
    fields = table.entries.get("fields")
    if not isinstance(fields, dict) or not fields:
        raise table.error('needs fields, as in fields = { low = "fp64", high = "fp64" }')
    for name in fields:
        table.require_identifier(name, "fields", name)
    types = {name: table.type(text, {}, "fields", name) for name, text in fields.items()}
    try:
        return struct_type(table.name, f"spb_type_{table.name}", types)
    except InputError as error:
        raise table.error(error) from None


def _operator(table: _Table, types: dict[str, ValueType]) -> Operator:
    entries = table.entries
    value_type = table.type(table.text("type"), types, "type")
    mapping = None
    if "map" in entries or value_type.fields:
        default = "fp64" if value_type.fields else value_type.name
        source = table.type(entries.get("input", default), {}, "input")
        mapping = Map(source, table.statements("map") if "map" in entries else None)
    elif "input" in entries:
        raise table.error("is the type of x in a map, and there is no map", "input")
    if "library" not in entries and "symbol" not in entries:
        return Operator(table.name, value_type, table.statements("op"), mapping)
    if "op" in entries:
        raise table.error("give either op, or library and symbol")
    table.require_identifier(table.text("symbol"), "symbol")
    library = (Path(table.document.path).parent / table.text("library")).absolute()
    symbol = Symbol(library, table.text("symbol"), table.key, table.document)
    return Operator(table.name, value_type, symbol, mapping)


def read_definitions(paths: Sequence[str]) -> Definitions:
    """A type may be used before it is defined, and in another file."""
    tables = [table for path in dict.fromkeys(paths) for table in _tables(path)]
    types: dict[str, ValueType] = {}
    operators: dict[str, Operator] = {}
    monoids: dict[str, Monoid] = {}
    for table in sorted(tables, key=lambda table: table.key[0].lower() != "type"):
        if table.key[0].lower() == "type":
            table.require_new_name(types, TYPES)
            types[table.name] = _struct(table)
            continue
        table.require_new_name(operators, OPERATOR_NAMES)
        op = operators[table.name] = _operator(table, types)
        if table.key[0].lower() == "monoid":
            terminal = table.constant("terminal", op.type) if "terminal" in table.entries else None
            monoids[table.name] = Monoid(op, table.constant("identity", op.type), terminal)
    return Definitions(tuple(paths), types, operators, monoids)
