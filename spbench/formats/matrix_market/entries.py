"""The body of a file. NumPy reads plain chunks; any other goes line by line, to read what is odd
and to name what is wrong."""

import sys
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from spbench.core.matrix import Coo, choose_widths
from spbench.core.types import Array
from spbench.formats.matrix_market.header import Header
from spbench.formats.matrix_market.text import LineError, items, real, shown, whole

_CHUNK_CHARACTERS = 1 << 20
_ROUNDS_TO_FP32 = 2.0**128 - 2.0**103 - 2.0**75  # just under half a step past the largest


def _record(header: Header) -> np.dtype[Any]:
    number = {"b": "i8", "i": "i8", "u": "u8"}.get(header.type.kind, "f8")
    return np.dtype([("at", "i8", (header.index_items,)), ("value", number, (header.value_items,))])


def _limits(header: Header) -> tuple[float, float]:
    """The range of a finite value, or of each part of a complex one."""
    if header.type.kind in "fc":
        largest = _ROUNDS_TO_FP32 if header.type.name.endswith("32") else sys.float_info.max
        return -largest, largest
    return (0, 1) if header.type.kind == "b" else header.type.limits


def _read_plain(header: Header, lines: list[str]) -> Array | None:
    """One record for each line, or None if any line is blank, odd or wrong."""
    if lines[0].isspace():
        return None
    try:
        records = np.loadtxt(
            lines, _record(header), comments=None, delimiter=header.separator or None, ndmin=1
        )
    except ValueError:
        return None
    at, value, (low, high) = records["at"], records["value"], _limits(header)
    inside = ((at >= 1) & (at <= header.shape[: header.index_items])).all()
    plain = len(records) == len(lines) and inside and ((value >= low) & (value <= high)).all()
    return records if plain else None


def _value(header: Header, item: str, line: int, low: float, high: float) -> float:
    if header.type.kind not in "fc":
        return whole(item, line, low, high, "; to read it as real, give --type fp64")
    value = real(item, line)
    if np.inf > abs(value) > high:
        raise LineError(line, f"{shown(item)} is beyond the range of {header.type.name}")
    return value


def _read_carefully(header: Header, lines: list[str], first: int) -> tuple[Array, list[int]]:
    """The records, and the line of each."""
    records, numbers, (low, high) = [], [], _limits(header)
    due = header.index_items + header.value_items
    for number, line in enumerate(lines, first):
        if not (found := items(line, header.separator)):
            continue
        if len(found) != due:
            cause = f"wrong number of items: {len(found)} where {due} are due"
            raise LineError(number, f"{cause}, in {shown(line.strip())}")
        at = []
        for item, size in zip(found[: header.index_items], header.shape, strict=False):
            if item == "0":
                raise LineError(number, f"index 0 is outside 1..{size}: indices start at 1")
            at.append(whole(item, number, 1, size))
        values = [_value(header, item, number, low, high) for item in found[header.index_items :]]
        records.append((at, values))
        numbers.append(number)
    return np.array(records, _record(header)), numbers


def _values(header: Header, records: Array) -> Array:
    if header.value_items == 0:
        return np.ones(len(records), header.type.dtype)
    parts = np.ascontiguousarray(records["value"])
    return (parts.view(complex) if header.value_items == 2 else parts)[:, 0].astype(
        header.type.dtype
    )


def _array_positions(header: Header) -> tuple[Array, Array]:
    """The array format goes column by column, down the lower triangle if there is symmetry."""
    if header.symmetry == "general":
        cols, rows = np.divmod(np.arange(header.count), max(header.shape[0], 1))
    else:
        cols, rows = np.triu_indices(header.shape[0], int(header.symmetry == "skew-symmetric"))
    return rows, cols


def read_entries(header: Header, text: IO[str]) -> tuple[Coo, Callable[[int], int]]:
    """The tuples as stored, and a function from a tuple's number to its line."""
    index = choose_widths(header.shape, 0, base=1).index_dtype
    positions = [np.empty((0, header.index_items), index)]
    values = [np.empty(0, header.type.dtype)]
    line_numbers: list[range | list[int]] = []

    def line_of(k: int) -> int:
        for numbers in line_numbers:
            if k < len(numbers):
                break
            k -= len(numbers)
        return numbers[k]

    first = header.size_line + 1
    while lines := text.readlines(_CHUNK_CHARACTERS):
        numbers: range | list[int] = range(first, first + len(lines))
        if (records := _read_plain(header, lines)) is None:
            records, numbers = _read_carefully(header, lines, first)
        positions.append((records["at"] - 1).astype(index))
        values.append(_values(header, records))
        line_numbers.append(numbers)
        first += len(lines)

    found = sum(map(len, values))
    if found != header.count:
        line = line_of(header.count) if found > header.count else None
        raise LineError(line, f"{header.count} entries promised, {found} found")
    if header.index_items == 0:
        rows, cols = (each.astype(index) for each in _array_positions(header))
    else:
        rows = np.concatenate([each[:, 0] for each in positions])
        cols = np.concatenate([each[:, -1] for each in positions]) * (header.index_items - 1)
    return Coo(header.shape, rows, cols, np.concatenate(values)), line_of
