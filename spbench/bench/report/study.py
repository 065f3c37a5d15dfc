"""The study of a product: each matrix by each variant, as speed-ups over plain CSR."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import geometric_mean
from typing import NamedTuple

from spbench.bench.problems.options import PLAIN, Variant
from spbench.bench.report.cells import (
    ABSENT,
    Table,
    break_even_range,
    shown_params,
    three_digits,
    times,
)
from spbench.bench.report.groups import (
    VARIANT_PARAMS,
    backend_and_threads,
    grouped,
    machine_kind,
    problem_of,
)
from spbench.bench.timing.result import Result
from spbench.bench.timing.sampling import Timing
from spbench.bench.timing.statistics import Seconds
from spbench.core.notes import printable

ROW_NAMES = ("matrix", "case")
MEAN = "geometric mean"
_PARTIAL = "*"


def variant_name(variant: Variant, with_side: bool = True) -> str:
    name = variant.layout + (str(variant.side) if variant.side and with_side else "")
    return printable(name if variant.reorder == PLAIN.reorder else f"{name}+{variant.reorder}")


def _seconds(result: Result) -> Seconds:
    assert result.seconds
    return result.seconds


def gflops(result: Result) -> float:
    """Two for each entry and vector. Padding does not count, so that layouts compare."""
    vectors: int = result.params.get("nrhs", 1)
    return 2 * result.matrix.nnz * vectors / _seconds(result).median / 1e9


def leaders(timed: Sequence[Result]) -> list[Result]:
    """The fastest, and then all that another run might find as fast."""
    best, *others = sorted(timed, key=lambda result: _seconds(result).median)
    if min(len(_seconds(result).samples) for result in timed) < Timing.least:
        return [best, *others]
    slowest = _seconds(best).likely[1]
    return [best, *(result for result in others if _seconds(result).likely[0] <= slowest)]


class Cell(NamedTuple):
    speedup: float
    gflops: float
    likely: tuple[float, float]
    """The least and the most speed-up that another run may find."""
    result: Result | None = None
    """A mean has none."""
    is_partial: bool = False
    """Whether a mean leaves out matrices on which the variant did not run."""


@dataclass(frozen=True)
class Row:
    matrix: str
    case: str
    """How it differs from other rows of the same matrix, as in its back end."""
    cells: dict[str, Cell]
    winners: list[str]
    """The variants that lead, the fastest first."""

    @property
    def best(self) -> Cell:
        return self.cells[self.winners[0]]

    @property
    def winner_names(self) -> list[str]:
        """With the side of BSR, even where its column has none."""
        results = [(name, self.cells[name].result) for name in self.winners]
        return [variant_name(result.variant) if result else name for name, result in results]


def _winner(row: Row) -> str:
    first, *others = row.winner_names
    if not others:
        return first
    return f"tie: {first}, {others[0]}" + (f" +{len(others) - 1}" if others[1:] else "")


@dataclass(frozen=True)
class Study:
    variants: list[str]
    rows: list[Row]
    means: list[Row]

    @property
    def all_rows(self) -> list[Row]:
        return [*self.rows, *self.means]

    @property
    def legend(self) -> str:
        text = "Speed-ups over plain CSR. GFlop/s and break-even are those of the fastest variant."
        if any(cell.is_partial for row in self.means for cell in row.cells.values()):
            text += f" A mean with {_PARTIAL} leaves out the matrices that have no figure."
        return text

    def table(self) -> Table:
        def speedup(cell: Cell | None) -> str:
            return f"{times(cell.speedup)}{_PARTIAL * cell.is_partial}" if cell else ABSENT

        def break_even(row: Row) -> str:
            return (row.best.result and break_even_range(row.best.result)) or ABSENT

        rows = self.all_rows
        table = {"matrix": [row.matrix for row in rows]}
        if any(row.case for row in rows):
            table["case"] = [row.case for row in rows]
        table |= {name: [speedup(row.cells.get(name)) for row in rows] for name in self.variants}
        table["GFlop/s"] = [three_digits(row.best.gflops) for row in rows]
        table["break-even"] = list(map(break_even, rows))
        return table | {"winner": list(map(_winner, rows))}


def _plain_seconds(timed: Sequence[Result]) -> float | None:
    """If CSR was not asked for, it was timed for the sake of the others."""
    plain = (_seconds(result).median for result in timed if result.variant == PLAIN)
    return next(plain, None) or timed[0].csr_seconds


def _case_namer(results: Sequence[Result]) -> Callable[[Result], str]:
    def words(result: Result) -> list[str]:
        params = shown_params(result, without=VARIANT_PARAMS)
        return [result.op, *params, backend_and_threads(result), machine_kind(result)]

    common = set.intersection(*(set(words(result)) for result in results))
    return lambda result: printable(" ".join(word for word in words(result) if word not in common))


def _mean(case: str, rows: Sequence[Row], variants: Sequence[str]) -> Row:
    cells = {}
    for name in variants:
        if found := [row.cells[name] for row in rows if name in row.cells]:
            speedup = geometric_mean(cell.speedup for cell in found)
            rate = geometric_mean(cell.gflops for cell in found)
            ends = map(geometric_mean, zip(*(cell.likely for cell in found), strict=True))
            # The errors of several matrices partly cancel.
            low, high = (speedup * (end / speedup) ** len(found) ** -0.5 for end in ends)
            cells[name] = Cell(speedup, rate, (low, high), is_partial=len(found) < len(rows))
    whole = [name for name in cells if not cells[name].is_partial] or list(cells)
    best, *others = sorted(whole, key=lambda name: -cells[name].speedup)
    ties = [name for name in others if cells[name].likely[1] >= cells[best].likely[0]]
    return Row(MEAN, case, cells, [best, *ties])


def _cell(result: Result, start: float) -> Cell:
    seconds = _seconds(result)
    quickest, slowest = seconds.likely
    return Cell(start / seconds.median, gflops(result), (start / slowest, start / quickest), result)


def study_of(results: Sequence[Result]) -> Study | None:
    """None unless a product was timed in some variant other than plain CSR."""
    timed = [result for result in results if result.layout and result.seconds and result.matrix.nnz]
    studied = {problem_of(result) for result in timed if result.variant != PLAIN}
    timed = [result for result in timed if problem_of(result) in studied]
    groups = grouped(timed, lambda result: (problem_of(result), result.backend, result.threads))
    starts = [(members, start) for members in groups.values() if (start := _plain_seconds(members))]
    if not starts:
        return None
    sides = ({result.variant.side for result in members} - {0} for members, _ in starts)
    with_sides, case_of = any(len(used) > 1 for used in sides), _case_namer(timed)
    uses = Counter(name for name, _ in {(each.matrix.name, each.matrix.digest) for each in timed})

    def column(result: Result) -> str:
        return variant_name(result.variant, with_sides)

    rows = []
    for members, start in starts:
        matrix = members[0].matrix
        name = matrix.name + (f" ({matrix.digest[:6]})" if uses[matrix.name] > 1 else "")
        cells = {column(result): _cell(result, start) for result in members}
        winners = list(map(column, leaders(members)))
        rows.append(Row(printable(name), case_of(members[0]), cells, winners))
    fullest_first = sorted(rows, key=lambda row: -len(row.cells))
    variants = list(dict.fromkeys(name for row in fullest_first for name in row.cells))
    by_case = grouped(rows, lambda row: row.case)
    means = [_mean(case, members, variants) for case, members in by_case.items() if members[1:]]
    return Study(variants, rows, means)


def worth_showing(results: Sequence[Result]) -> Study | None:
    """After a command's own table. That says it all for one matrix in one ordering."""
    found = study_of(results)
    is_reordered = any(result.variant.reorder != PLAIN.reorder for result in results)
    has_several = found and len(found.variants) > 1 and (found.means or is_reordered)
    return found if has_several else None
