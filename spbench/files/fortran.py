"""Fortran's formats, such as (1P3D24.15) or (1X,4(I9,1X)): where the fields of a line lie."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from spbench.files.stored import FormatError
from spbench.files.text.faults import shown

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
