"""The study as a LaTeX tabular, which needs no package."""

from collections.abc import Iterable

from spbench.bench.report.cells import LEFT_ALIGNED
from spbench.bench.report.study import Study

_SPELLINGS = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # At the start of a row, these two would belong to the line break before it.
    "*": "{*}",
}


def _escaped(text: str) -> str:
    return text.translate(str.maketrans(_SPELLINGS))


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def of_study(study: Study) -> str:
    """The speed-ups that lead their rows are bold."""
    table = {name: list(map(_escaped, cells)) for name, cells in study.table().items()}
    for number, row in enumerate(study.all_rows):
        for name in row.winners:
            table[name][number] = rf"\textbf{{{table[name][number]}}}"
    sides = "".join("l" if name in LEFT_ALIGNED else "r" for name in table)
    rows, count = list(map(_line, zip(*table.values(), strict=True))), len(study.rows)
    lines = [f"% {study.legend}", rf"\begin{{tabular}}{{{sides}}}", r"\hline"]
    for part in ([_line(map(_escaped, table))], rows[:count], rows[count:]):
        lines += [*part, r"\hline"] if part else []
    return "\n".join([*lines, r"\end{tabular}", ""])
