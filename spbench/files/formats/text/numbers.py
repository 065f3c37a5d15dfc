"""Parses numbers and records one at a time, in Python. It reads headers, serves as the oracle of
the C parser, and says what is wrong with a line that the C parser refused."""

import re
from codecs import BOM_UTF8
from decimal import Decimal, InvalidOperation

import numpy as np

from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.matrix import LARGEST_SIZE
from spbench.files.flow.faults import FormatError
from spbench.files.formats.text.cells import cells_of, content, items, unquoted
from spbench.kernels.cpu.text import Grammar, Table

# Fortran writes D for an exponent, and drops the letter when the exponent has three digits.
NUMBER = re.compile(
    r"([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[ed]([+-]?\d+)|([+-]\d{3}))?|([+-]?(?:infinity|inf|nan))",
    re.ASCII | re.IGNORECASE,
)
CELL_ERROR = re.compile(r"#(N/A|NAME\?|(DIV/0|NULL|NUM|REF|SPILL|VALUE)!)")
"""What a spreadsheet leaves in place of a number, and would pass for a comment."""
FIRST_LINES = 100
NEEDS_COMPACTING = "convert with --compact-ids FILE to read named nodes, or ids of any size"


def shown(text: str) -> str:
    """Quotes a piece of a file, shortened for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def first_lines(head: bytes) -> list[str]:
    """The lines by which a format is recognised. The last may be cut short."""
    lines = head.removeprefix(BOM_UTF8)[: 64 * FIRST_LINES].splitlines()
    if len(lines) <= FIRST_LINES:
        lines = head.removeprefix(BOM_UTF8).splitlines()
    lines = lines[:FIRST_LINES]
    return [line.decode(errors="replace") for line in lines]


def cell_error(text: str, line: int) -> FormatError:
    return FormatError(f"a cell holds a spreadsheet's error, in {shown(text)}", line)


def _standard(item: str, line: int) -> str:
    match = NUMBER.fullmatch(item)
    if not match:
        hint = " (write a decimal point, and separate items with blanks)" if "," in item else ""
        raise FormatError(f"{shown(item)} is not a number{hint}", line)
    digits, exponent, bare_exponent, special = match.groups()
    return special or f"{digits}e{exponent or bare_exponent or 0}"


def _exact(item: str, line: int) -> Decimal:
    text = _standard(item, line)
    try:
        return Decimal(text)
    except InvalidOperation:  # The exponent is too long. Any huge one has the same effect.
        return Decimal(text.rstrip("0123456789") + "9" * 12)


def whole(item: str, line: int, low: float, high: float, advice: str = "") -> int:
    """Parses a whole number in any spelling, such as 3.0 or 1e+05, and checks its range."""
    value = _exact(item, line)
    advice = f"; {advice}" if advice else ""
    if not value.is_finite() or value != value.to_integral_value():
        raise FormatError(f"{shown(item)} is not a whole number{advice}", line)
    if not low <= value <= high:
        raise FormatError(f"{shown(item)} is outside {low}..{high}{advice}", line)
    return int(value)


def _number(grammar: Grammar, item: str, line: int) -> float:
    if grammar.type.kind not in "fc":
        return whole(item, line, *grammar.limits, grammar.advice)
    return float(_standard(item, line))


def _index(grammar: Grammar, item: str, size: int, line: int) -> int:
    if item == "0" and grammar.base == 1:
        raise FormatError(f"index 0 is outside 1..{size}: indices start at 1", line)
    try:
        return whole(item, line, grammar.base, size - 1 + grammar.base) - grammar.base
    except FormatError as error:
        if size < LARGEST_SIZE:  # Only an edge list of unknown shape sets no limit.
            raise
        raise FormatError(f"{error}; {NEEDS_COMPACTING}", line) from None


def record(grammar: Grammar, text: str, line: int) -> list[float]:
    """Parses a line into its indices, counted from 0, and its numbers. A blank line gives none."""
    found, mark = items(text, grammar.separator), grammar.separator
    found = found[: grammar.items] if grammar.flowing else found
    if found and len(found) != grammar.items:
        cause = f"wrong number of items: {len(found)} instead of {grammar.items}"
        raise FormatError(f"{cause}, in {shown(text.strip())}", line)
    if mark != " " and re.search(f'(^|{mark})[ \t"]*{mark}[ \t"]*[^ \t"{mark}]', content(text)):
        raise FormatError(f"a cell is empty, in {shown(text.strip())}", line)
    indices = [_index(grammar, *pair, line) for pair in zip(found, grammar.sizes, strict=False)]
    return [*indices, *(_number(grammar, item, line) for item in found[len(indices) :])]


def lose_out_of_range(grammar: Grammar, text: str, line: int) -> None:
    """For a line with a number that became infinite or zero in the grammar's type."""
    limits, numbers = np.finfo(grammar.type.dtype), items(text, grammar.separator)
    least, largest = Decimal(float(limits.smallest_subnormal)), Decimal(float(limits.max))
    sizes = ((item, _exact(item, line).copy_abs()) for item in numbers[len(grammar.sizes) :])
    lost = (item for item, x in sizes if x.is_finite() and x and not least <= x <= largest)
    cause = f"{shown(next(lost, text))} does not fit {grammar.type.name}"
    try:
        lose(cause, "give a wider --type" if limits.bits < 64 else "")
    except InputError as error:
        raise FormatError(str(error), line) from None


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(unquoted(cell)))


def is_word(cell: str) -> bool:
    text = unquoted(cell)
    return text[:1].isalpha() and not is_number(text) and text.upper() not in ("NA", "N/A", "NULL")


def table_fault(table: Table, text: str, line: int) -> FormatError:
    cells = cells_of(text, table.separator, table.dictionary)
    where = f"in {shown(text.strip())}"
    if any(cell.startswith('"') and cell.count('"') % 2 for cell in cells):
        return FormatError(f"a quote is not closed on its line, {where}", line)
    if len(cells) < table.cells or any(cells[table.cells :]):
        cause = f"wrong number of items: {len(cells)} instead of {table.cells}"
        return FormatError(f"{cause}, {where}", line)
    for item, column in enumerate(table.picked):
        cell = unquoted(cells[column])
        if not cell:
            return FormatError(f"a cell is empty, {where}", line)
        if CELL_ERROR.match(cell):
            return cell_error(text, line)
        if table.any_nodes and item < 2:
            continue
        if table.dictionary and cell.startswith("{"):
            cause = f"no number is given as the 'weight' in {shown(cell)}"
            return FormatError(f"{cause}; --columns 1,2 reads the edges alone", line)
        if not is_number(cell):
            return FormatError(f"{shown(cell)} is not a number", line)
    return FormatError(f"cannot read {shown(text)}", line)
