"""The table in Markdown."""

import re
from collections.abc import Sequence

from spbench.measure.result import Result
from spbench.report.cells import LEFT_ALIGNED, Table, columns


def escaped(text: str) -> str:
    """An underscore inside a word starts no emphasis, so it may stay bare."""
    return re.sub(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def render(results: Sequence[Result]) -> str:
    return table(columns(results))


def table(content: Table) -> str:
    parts = [
        [name, "---" if name in LEFT_ALIGNED else "--:", *map(escaped, cells)]
        for name, cells in content.items()
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in zip(*parts, strict=True))
