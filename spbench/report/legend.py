"""Plainer headings and a legend, for a terminal and the HTML report.

Scripts read piped tables by their headings, so those keep the short ones.
"""

from spbench.report.cells import ABSENT, Table

MEMORY_SPEED = "% of memory speed"
_HEADINGS = {"floor": MEMORY_SPEED, "least on": "slowest on"}
_VERDICTS = {
    "inconclusive": "inconclusive: the run ended before it could tell; "
    "more --budget or --iters may settle it.",
    "unclear": "unclear: two separate runs vary too much to tell; "
    "--baseline times both side by side.",
}


def with_plain_headings(table: Table) -> Table:
    return {_HEADINGS.get(heading, heading): cells for heading, cells in table.items()}


def legend(table: Table) -> list[str]:
    """Returns a line for each term in the table that needs explaining."""
    lines = []
    if any(cell != ABSENT for cell in table.get("floor", [])):
        lines.append(f"{MEMORY_SPEED}: 100% is as fast as a loop that only moves the same bytes.")
    return lines + [line for word, line in _VERDICTS.items() if word in table.get("verdict", [])]
