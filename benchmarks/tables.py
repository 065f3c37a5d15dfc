"""Prints the CPU tables of docs/performance.md, and draws the README's plot, from the results of
suites: `python benchmarks/tables.py STANDARD.json [AVX2.json [APPLICATIONS.json]]`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from standard import STANDARD, floor_share, geometric_mean, heading, median, ratio, row

from spbench.measure.result import FAILURES, Result
from spbench.report import json, plots
from spbench.report.cells import shown_params, times
from spbench.report.plots import grouped

PLOT = Path(__file__).parent.parent / "docs/speedups.svg"
PEERS = {"scipy": "SciPy", "graphblas": "GraphBLAS", "mkl": "oneMKL"}
NAMES = {
    **dict(zip(STANDARD, ("stencil", "R-MAT", "uniform", "short rows"), strict=True)),
    "uniform:4000000,1000,4000000": "tall",
    "uniform:1000,4000000,4000000": "wide",
    "heavy:500000,8000000,4000000": "heavy row",
    "uniform:16000000,1000000,1000000": "empty rows",
    "uniform:632,632,4000000": "duplicates",
    "uniform:250000,250000,4000000": "uniform",
    "laplace3d:80": "stencil",
}
SMALL, AHEAD = 200_000, 1 / 1.05
Case = Sequence[Result]
"""The results of one problem, with spbench on its most threads first."""


def name(result: Result) -> str:
    return NAMES.get(result.matrix.name, result.matrix.name)


def label(result: Result) -> str:
    """Without what the tables' headings say."""
    words = [each.partition("=") for each in shown_params(result)]
    kept = [x for key, _, x in words if key in ("axis", "order", "monoid") and x != "plus"]
    return " ".join([result.op, *kept]).replace("rows", "per row").replace("cols", "per column")


def speedup(result: Result) -> str:
    return times(result.speedup and result.speedup.ratio) or "-"


def cases_of(path: str) -> list[Case]:
    results = json.read(Path(path))
    for each in results:
        if each.status in FAILURES:
            raise SystemExit(f"{each.op}, {each.matrix.name}, {each.backend}: {each.message}")
    cases = grouped(results, lambda each: each.case).values()
    return [sorted(case, key=lambda x: (x.role == "peer", -x.threads)) for case in cases]


def in_detail(cases: Sequence[Case]) -> None:
    columns = ["spbench", *PEERS.values(), "Speed-up", "Floor", "One thread"]
    heading("The standard inputs", ["Operation", "Input", *columns])
    for op in dict.fromkeys(case[0].op for case in cases):
        for case in (each for each in cases if each[0].op == op):
            first = {each.backend: each for each in reversed(case)}
            alone = [each for each in case[1:] if each.role != "peer"]
            medians = (median(first[each]) if each in first else "-" for each in ("c", *PEERS))
            ours = case[0]
            row(
                label(ours),
                name(ours),
                *medians,
                ratio(ours),
                floor_share(ours),
                speedup(alone[0]) if alone else "",
            )


def pivot(
    title: str,
    results: Sequence[Result],
    column: Callable[[Result], str],
    line: Callable[[Result], str] = label,
    cell: Callable[[Result], str] = speedup,
    corner: str = "Operation",
) -> None:
    columns = sorted(grouped(results, column), key=lambda x: (x.partition(":")[0], len(x)))
    heading(title, [corner, *columns])
    for text, members in grouped(results, line).items():
        found = {column(each): cell(each) for each in members}
        row(text, *(found.get(each, "-") for each in columns))


def variant(result: Result) -> str:
    """Empty for an operation that moves no values, in the run that varies their type."""
    if result.params["index"] == "i64":
        return "i64"
    return result.params.get("type", "") if name(result) == "uniform" else name(result)


def is_headline(result: Result) -> bool:
    """For the two sorts, the stencil counts only when it is shuffled."""
    sorts = result.op in ("build", "coosort") and result.matrix.name == STANDARD[0]
    return result.params.get("axis") != "all" and (
        not sorts or result.params["order"] == "shuffled"
    )


def headline(results: Sequence[Result]) -> None:
    def op(result: Result) -> str:
        return label(result).removesuffix(" shuffled")

    threaded = [each for each in results if each.threads > 1]
    alone = grouped((each for each in results if each.threads == 1), op)
    heading("Geometric means", ["Operation", "Speed-up", "One thread"])
    for text, members in grouped(threaded, op).items():
        row(text, geometric_mean(members), geometric_mean(alone[text]))
    PLOT.write_text(plots.speedups(threaded, op, name) or "")


def by_matrix(cases: Sequence[Case]) -> None:
    heading("Application matrices", ["Operation", "Geometric mean", "Least", "On"])
    for text, members in grouped((case[0] for case in cases if case[0].speedup), label).items():
        least = min(members, key=lambda each: each.speedup.ratio)
        row(text, geometric_mean(members), speedup(least), name(least))


def where_a_peer_is_ahead(cases: Sequence[Case]) -> None:
    columns = ["Operation", "Input", "Path", "Threads", "Time", "Speed-up", "Peer"]
    heading("Where a peer is ahead", columns)
    for each in (each for case in cases for each in case if each.role != "peer"):
        if each.speedup and each.speedup.ratio < AHEAD:
            what = " ".join([each.op, *shown_params(each)]), name(each), each.machine.isa
            row(*what, each.threads, median(each), ratio(each), PEERS[each.speedup.peer])


def main(cases: Sequence[Case], avx2: Sequence[Case] = (), real: Sequence[Case] = ()) -> None:
    large = [case for case in cases if case[0].matrix.name in STANDARD]
    rest = [case[0] for case in cases if case[0].matrix.name not in STANDARD]
    headline([x for case in large for x in case if x.role != "peer" and is_headline(x)])
    in_detail([case for case in large if case[0].params.get("axis") != "all"])
    pivot(
        "reduce to a scalar",
        [case[0] for case in large if case[0].params.get("axis") == "all"],
        lambda each: each.params["type"],
        lambda each: f"{each.params['monoid']}, {name(each)}",
        lambda each: f"{speedup(each)}, {floor_share(each)}",
        "Monoid, input",
    )
    others = [each for each in rest if each.matrix.tuples > SMALL]
    pivot("Other inputs", [x for x in others if x.threads > 1 and variant(x)], variant)
    pivot(
        "One thread, and the AVX2 path",
        [each for each in others if each.threads == 1] + [case[0] for case in avx2],
        lambda each: f"{name(each)}, {'one thread' if each.threads == 1 else 'AVX2'}",
    )
    pivot("Small inputs", [each for each in rest if each.matrix.tuples <= SMALL], name)
    by_matrix(real)
    where_a_peer_is_ahead([*cases, *avx2, *real])


if __name__ == "__main__":
    main(*map(cases_of, sys.argv[1:]))
