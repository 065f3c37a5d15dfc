"""The table in Markdown."""

import re
from collections.abc import Sequence

from spbench.bench.report import study, verdict, winner
from spbench.bench.report.cells import LEFT_ALIGNED, Table, columns
from spbench.bench.timing.result import Result


def escaped(text: str) -> str:
    """An underscore inside a word starts no emphasis, so it may stay bare."""
    return re.sub(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def render(results: Sequence[Result]) -> str:
    winners = "".join(f"\n{escaped(line)}\n" for line in winner.sentences(results))
    return lead(results) + table(columns(results)) + winners + study_after(results)


def study_after(results: Sequence[Result]) -> str:
    found = study.worth_showing(results)
    return f"\n{of_study(found)}" if found else ""


def of_study(found: study.Study) -> str:
    return f"{table(found.table())}\n{escaped(found.legend)}\n"


def lead(results: Sequence[Result]) -> str:
    """What stands before the table of a gated run: the verdict, and then the worst cases."""
    if not (headline := verdict.headline(results)):
        return ""
    sentences = "".join(f"- {escaped(sentence)}\n" for sentence in verdict.details(results))
    parts = [f"**{headline}**\n", sentences]
    if verdict.has_several(results):
        parts += ["Worst cases:\n", table(verdict.worst_cases(results)), "All cases:\n"]
    return "".join(f"{part}\n" for part in parts)


def table(content: Table) -> str:
    parts = [
        [name, "---" if name in LEFT_ALIGNED else "--:", *map(escaped, cells)]
        for name, cells in content.items()
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in zip(*parts, strict=True))
