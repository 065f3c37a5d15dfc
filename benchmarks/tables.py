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
    """The operation, with those of its parameters that no table's heading gives."""
    params = [word.partition("=") for word in shown_params(result)]
    kept = [
        text for key, _, text in params if key in ("axis", "order", "monoid") and text != "plus"
    ]
    return " ".join([result.op, *kept]).replace("rows", "per row").replace("cols", "per column")


def speedup(result: Result) -> str:
    return times(result.speedup and result.speedup.ratio) or "-"


def cases_of(path: str) -> list[Case]:
    results = json.read(Path(path))
    for result in results:
        if result.status in FAILURES:
            raise SystemExit(
                f"{result.op}, {result.matrix.name}, {result.backend}: {result.message}"
            )
    cases = grouped(results, lambda result: result.case).values()
    return [
        sorted(case, key=lambda result: (result.role == "peer", -result.threads)) for case in cases
    ]


def in_detail(cases: Sequence[Case]) -> None:
    columns = ["spbench", *PEERS.values(), "Speed-up", "Floor", "One thread"]
    heading("The standard inputs", ["Operation", "Input", *columns])
    for op in dict.fromkeys(case[0].op for case in cases):
        for case in (case for case in cases if case[0].op == op):
            first = {result.backend: result for result in reversed(case)}
            alone = [result for result in case[1:] if result.role != "peer"]
            medians = (
                median(first[backend]) if backend in first else "-" for backend in ("c", *PEERS)
            )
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
    columns = sorted(
        grouped(results, column), key=lambda title: (title.partition(":")[0], len(title))
    )
    heading(title, [corner, *columns])
    for text, members in grouped(results, line).items():
        found = {column(result): cell(result) for result in members}
        row(text, *(found.get(title, "-") for title in columns))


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

    threaded = [result for result in results if result.threads > 1]
    alone = grouped((result for result in results if result.threads == 1), op)
    heading("Geometric means", ["Operation", "Speed-up", "One thread"])
    for text, members in grouped(threaded, op).items():
        row(text, geometric_mean(members), geometric_mean(alone[text]))
    PLOT.write_text(plots.speedups(threaded, op, name) or "")


def by_matrix(cases: Sequence[Case]) -> None:
    heading("Application matrices", ["Operation", "Geometric mean", "Least", "On"])
    for text, members in grouped((case[0] for case in cases if case[0].speedup), label).items():
        least = min(members, key=lambda result: result.speedup.ratio)
        row(text, geometric_mean(members), speedup(least), name(least))


def where_a_peer_is_ahead(cases: Sequence[Case]) -> None:
    columns = ["Operation", "Input", "Path", "Threads", "Time", "Speed-up", "Peer"]
    heading("Where a peer is ahead", columns)
    for result in (result for case in cases for result in case if result.role != "peer"):
        if result.speedup and result.speedup.ratio < AHEAD:
            what = " ".join([result.op, *shown_params(result)]), name(result), result.machine.isa
            row(*what, result.threads, median(result), ratio(result), PEERS[result.speedup.peer])


def main(cases: Sequence[Case], avx2: Sequence[Case] = (), real: Sequence[Case] = ()) -> None:
    large = [case for case in cases if case[0].matrix.name in STANDARD]
    rest = [case[0] for case in cases if case[0].matrix.name not in STANDARD]
    headline(
        [
            result
            for case in large
            for result in case
            if result.role != "peer" and is_headline(result)
        ]
    )
    in_detail([case for case in large if case[0].params.get("axis") != "all"])
    pivot(
        "reduce to a scalar",
        [case[0] for case in large if case[0].params.get("axis") == "all"],
        lambda result: result.params["type"],
        lambda result: f"{result.params['monoid']}, {name(result)}",
        lambda result: f"{speedup(result)}, {floor_share(result)}",
        "Monoid, input",
    )
    others = [result for result in rest if result.matrix.tuples > SMALL]
    pivot(
        "Other inputs",
        [result for result in others if result.threads > 1 and variant(result)],
        variant,
    )
    pivot(
        "One thread, and the AVX2 path",
        [result for result in others if result.threads == 1] + [case[0] for case in avx2],
        lambda result: f"{name(result)}, {'one thread' if result.threads == 1 else 'AVX2'}",
    )
    pivot("Small inputs", [result for result in rest if result.matrix.tuples <= SMALL], name)
    by_matrix(real)
    where_a_peer_is_ahead([*cases, *avx2, *real])


if __name__ == "__main__":
    main(*map(cases_of, sys.argv[1:]))
