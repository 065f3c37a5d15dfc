"""Harwell-Boeing and Rutherford-Boeing: compressed columns in Fortran's fixed-width fields."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from spbench.core.machine import require_memory
from spbench.core.matrix import LARGEST_SIZE
from spbench.core.types import TYPES, Array
from spbench.files.flow.faults import FormatError
from spbench.files.flow.stored import Outline, Stored
from spbench.files.flow.symmetry import require_possible
from spbench.files.formats.checked_arrays import compressed_batches
from spbench.files.formats.options import Reading
from spbench.files.formats.text.numbers import lose_out_of_range, record, shown, whole
from spbench.files.io.streams import Input
from spbench.kernels.cpu.text import PADDING, Grammar, Parser

_LONGEST_FORMAT = 200
_MOST_DESCRIPTORS = 100_000
"""The limit for one line, after repeat counts have been multiplied out."""
_TOKEN = re.compile(
    r"(?P<scale>[+-]?\d{1,3})P"
    r"|(?P<repeat>\d{0,4})(?:(?P<open>\()|(?P<gap>X)"
    r"|(?P<letter>ES|EN|[IEDFG])(?P<width>[1-9]\d{0,2})(?:\.(?P<decimals>\d{1,3})(?:E\d)?)?)"
    r"|(?P<close>\))"
    r"|[,:]|S[PS]?|BN",
    re.ASCII,
)


class _Descriptor(NamedTuple):
    width: int
    decimals: int = 0
    scale: int = 0
    is_gap: bool = False


@dataclass(frozen=True)
class Fields:
    first_line: list[slice]
    later_lines: list[slice]
    """Fortran starts a later line at the format's last group, so its fields may lie elsewhere."""
    decimals: int
    scale: int

    @property
    def per_line(self) -> int:
        return len(self.first_line)

    def split(self, line: bytes, count: int, is_first: bool) -> list[bytes]:
        """Splits at blanks if that gives `count` fields, since many files ignore their widths."""
        found = line.split()
        if len(found) == count:
            return found
        places = (self.first_line if is_first else self.later_lines)[:count]
        return [re.sub(rb"(?i)(?<=[ed]) (?=\d)", b"+", line[place].strip()) for place in places]

    def standard(self, field: bytes) -> bytes:
        """Rewrites a number as C reads it, applying the format's implied point and its scale."""
        match = re.fullmatch(rb"(?i)([+-]?[\d.]+)(?:[ed]([+-]?\d{1,4})|([+-]\d{1,4}))?", field)
        if not match:
            return field
        exponent = int(match[2] or match[3] or -self.scale)
        return b"%se%d" % (match[1], exponent - (0 if b"." in field else self.decimals))


def formats_in(line: str) -> list[str]:
    """Returns the parts of a line that stand in outermost parentheses."""
    found, depth, start = [], 0, 0
    for mark in re.finditer("[()]", line):
        if mark[0] == "(":
            start = start if depth else mark.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                found.append(line[start : mark.end()])
    return found


def _multiplied_out(text: str) -> tuple[list[_Descriptor], int]:
    """Expands repeat counts. Returns the descriptors, and the index at which the last group begins.
    An unsupported format gives no descriptors."""
    descriptors: list[_Descriptor] = []
    open_groups: list[tuple[int, int]] = []
    position = scale = last_group = 0
    while position < len(text):
        if not (token := _TOKEN.match(text, position)):
            return [], 0
        position = token.end()
        start, repeat = len(descriptors), max(int(token["repeat"] or 1), 1)
        if token["scale"]:
            scale = int(token["scale"])
        elif token["open"]:
            open_groups.append((start, repeat))
        elif token["gap"]:
            descriptors.append(_Descriptor(1, is_gap=True))
        elif token["letter"]:
            decimals = 0 if token["letter"] == "I" else int(token["decimals"] or 0)
            descriptors.append(_Descriptor(int(token["width"]), decimals, scale))
        elif token["close"]:
            start, repeat = open_groups.pop()
            last_group = start
        if start + (len(descriptors) - start) * repeat > _MOST_DESCRIPTORS:
            return [], 0
        descriptors[start:] *= repeat
    return descriptors, last_group


def _places(descriptors: list[_Descriptor]) -> list[slice]:
    places, column = [], 0
    for descriptor in descriptors:
        if not descriptor.is_gap:
            places.append(slice(column, column + descriptor.width))
        column += descriptor.width
    return places


def fields_of(text: str, line: int) -> Fields:
    """Parses a format that `formats_in` found. Its fields may differ only in width."""
    inside = text[1:-1].upper().replace(" ", "")
    descriptors, last_group = _multiplied_out(inside) if len(inside) <= _LONGEST_FORMAT else ([], 0)
    first_line, later_lines = _places(descriptors), _places(descriptors[last_group:])
    kinds = {(field.decimals, field.scale) for field in descriptors if not field.is_gap}
    if len(kinds) != 1 or len(first_line) != len(later_lines):
        raise FormatError(f"cannot follow the Fortran format {shown(text)}", line)
    return Fields(first_line, later_lines, *kinds.pop())


_TYPE_LINE = re.compile(
    r"[ \t]*([rcipq])([suhzr])([ae])((?:[ \t]+\d+){3,4})[ \t]*", re.IGNORECASE | re.ASCII
)
_SYMMETRIES = {"s": "symmetric", "h": "hermitian", "z": "skew-symmetric"}
_TYPES = {"c": "fc64", "i": "int64"}
_BATCH_FIELDS = 1 << 17


def has_type_line(lines: list[str]) -> bool:
    return len(lines) > 2 and bool(_TYPE_LINE.fullmatch(lines[2]))


def _parse(fields: list[bytes], form: Fields, grammar: Grammar, first_line: int) -> Array:
    text = b"\n".join(fields)
    implies_points = form.decimals and text.count(b".") < len(fields)
    if grammar.type.kind == "f" and (form.scale or implies_points):
        text = b"\n".join(map(form.standard, fields))
    parser = Parser(grammar, len(text) + 1)
    parser.parse(text + b"\n" + bytes(PADDING), len(text) + 1)
    found = parser.found
    if found.fault >= 0 or found.skipped or found.count != len(fields):
        if found.skipped:
            k = int(parser.skips[0])
        else:
            k = text.count(b"\n", 0, found.fault if found.fault >= 0 else len(text))
        k = min(k, len(fields) - 1)
        field = fields[k].decode(errors="replace")
        line = first_line + k // form.per_line
        record(grammar, field, line)  # This raises an error with the cause, if it finds one.
        raise FormatError(
            f"cannot read the field {shown(field)}" if field else "a field is empty", line
        )
    if found.out_of_range >= 0:
        k = text.count(b"\n", 0, found.out_of_range)
        lose_out_of_range(grammar, text.split(b"\n")[k].decode(), first_line + k // form.per_line)
    return parser.columns[0].copy()


def _section(
    source: Input, lines: Iterator[bytes], form: Fields, grammar: Grammar, count: int, noun: str
) -> Array:
    pieces, remaining = [np.empty(0, grammar.type.dtype)], count
    while remaining:
        first_line = source.line_number + 1
        fields: list[bytes] = []
        for line in islice(lines, -(-remaining // form.per_line)):
            is_first = remaining == count and not fields
            fields += form.split(line, min(form.per_line, remaining - len(fields)), is_first)
            if len(fields) > _BATCH_FIELDS:
                break
        if not fields:
            raise FormatError(f"{count} {noun} promised, {count - remaining} found")
        pieces.append(_parse(fields, form, grammar, first_line))
        remaining -= len(fields)
    return np.concatenate(pieces)


def _header_lines(lines: Iterator[bytes]) -> list[str]:
    return [next(lines, b"").decode(errors="surrogateescape") for _ in range(4)]


def _outline_of(kind: str) -> Outline:
    """`kind` is the third line, which has the type and the sizes."""
    if not (match := _TYPE_LINE.fullmatch(kind)):
        raise FormatError(f"expected a type such as RUA and three sizes, not {shown(kind)}", 3)
    values_code, symmetry_code, storage = (letter.lower() for letter in match.group(1, 2, 3))
    if storage == "e":
        raise FormatError("elemental matrices are not supported", 3)
    m, n, nnz = (whole(item, 3, 0, LARGEST_SIZE) for item in match[4].split()[:3])
    symmetry = _SYMMETRIES.get(symmetry_code, "general")
    pattern = values_code in "pq"
    require_possible(symmetry, (m, n), pattern, 3)
    return Outline((m, n), nnz, TYPES[_TYPES.get(values_code, "fp64")], symmetry, pattern)


def outline(source: Input, reading: Reading) -> Outline:
    return _outline_of(_header_lines(source.lines())[2])


def read(source: Input, reading: Reading) -> Stored:
    lines = source.lines()
    title, counts, kind, formats = _header_lines(lines)
    header = _outline_of(kind)
    assert header.shape and header.count is not None and header.type
    (m, n), nnz = header.shape, header.count
    declared, symmetry, pattern = header.type, header.symmetry, header.pattern
    format_count = 2 if pattern else 3
    forms = [fields_of(text, 4) for text in formats_in(formats)[:format_count]]
    if len(forms) < format_count:
        raise FormatError(f"expected {format_count} Fortran formats, not {shown(formats)}", 4)
    if any(whole(item, 2, 0, LARGEST_SIZE) for item in counts.split()[4:5]):
        next(lines, b"")  # This line describes right-hand sides, which are skipped.

    value_type = reading.type_for(declared, symmetry == "skew-symmetric")
    if declared.kind != "i" and value_type.kind in "iu":
        value_type = TYPES["fp64"]  # Fortran's rules for reals must apply.
    indices = Grammar(type=TYPES["int32" if max(m, nnz) < 2**31 - 1 else "int64"])
    pointers = _section(source, lines, forms[0], indices, n + 1, "pointers")
    if source.size is None or nnz <= source.size:
        require_memory(2 * nnz * (8 + value_type.size), f"its {nnz:,} entries")
    rows = _section(source, lines, forms[1], indices, nnz, "row indices")
    if pattern:
        values = np.ones(nnz, value_type.dtype)
    else:
        part = value_type.real
        grammar = Grammar(type=part, advice=reading.advice_for(part))
        part_count = 2 * nnz if value_type.kind == "c" else nnz
        parts = _section(source, lines, forms[2], grammar, part_count, "values")
        values = parts.view(value_type.dtype)
    source.skip_to_end()
    batches = compressed_batches((m, n), pointers, rows, values, by_col=True, base=1)
    return Stored(batches, symmetry, pattern=pattern, comments=(f" {title.strip()}",))
