"""Lines and numbers as people write them in Matrix Market files."""

import math
import re
from decimal import Decimal, InvalidOperation

from spbench.core.notes import note

# Fortran writes D for an exponent, and drops the letter when the exponent has three digits.
_NUMBER = re.compile(
    r"([+-]?(?:\d+\.?\d*|\.\d+))(?:[ed]([+-]?\d+)|([+-]\d{3}))?|([+-]?(?:inf|infinity|nan))",
    re.ASCII | re.IGNORECASE,
)


class LineError(Exception):
    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(cause)
        self.line = line


def shown(text: str) -> str:
    """A piece of a file, safe and short enough for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "...")


def items(line: str, separator: str) -> list[str]:
    """The items of a line, without its comment."""
    content = line.partition("%")[0]
    return (content.replace(separator, " ") if separator else content).split()


def _standard(item: str, line: int) -> str:
    match = _NUMBER.fullmatch(item)
    if not match:
        hint = " (write a decimal point, and part items with blanks)" if "," in item else ""
        raise LineError(line, f"{shown(item)} is not a number{hint}")
    digits, exponent, bare_exponent, special = match.groups()
    return special or f"{digits}e{exponent or bare_exponent or 0}"


def real(item: str, line: int) -> float:
    value = float(_standard(item, line))
    if math.isinf(value) and "inf" not in item.lower():
        note(f"line {line}: {shown(item)} is beyond the range of fp64, and is read as {value}")
    return value


def whole(item: str, line: int, low: float, high: float, fraction_hint: str = "") -> int:
    """A whole number in any spelling, such as 3.0 or 1e+05."""
    outside = LineError(line, f"{shown(item)} is outside {low}..{high}")
    try:
        value = Decimal(_standard(item, line))
    except InvalidOperation:
        raise outside from None
    if not value.is_finite() or value != value.to_integral_value():
        raise LineError(line, f"{shown(item)} is not a whole number{fraction_hint}")
    if not low <= value <= high:
        raise outside
    return int(value)
