"""Users' text as a cell of a table that a spreadsheet may open."""

import re

_FORMULA = r"'*\s*[-=+@]"
"""A spreadsheet runs a cell that starts so. Apostrophes count, so that the guard can be undone."""
_NEEDS_GUARD, _IS_GUARDED = re.compile(_FORMULA), re.compile("'" + _FORMULA)
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029]")
_NEEDS_QUOTES = re.compile('[,;"]')  # In many countries a spreadsheet splits at semicolons.


def guarded(text: str) -> str:
    """Text that stays text. Line ends and control characters are escaped."""
    text = _CONTROLS.sub(lambda control: repr(control[0])[1:-1], text)
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def unguarded(cell: str) -> str:
    """Takes away the apostrophe that `guarded` has put before a formula."""
    return cell[1:] if cell.startswith("'") and _IS_GUARDED.match(cell) else cell


def quoted(text: str) -> str:
    """The guarded text as a cell of CSV."""
    text = guarded(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
