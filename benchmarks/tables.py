"""Prints the tables of docs/performance.md that come from suites, and draws their plot.

Run `python benchmarks/tables.py RESULTS.json...`.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from standard import STANDARD, floor_share, geometric_mean, heading, median, ratio, row

from spbench.bench.report import json
from spbench.bench.report.cells import shown_params, times
from spbench.bench.report.figures.canvas import svg_element
from spbench.bench.report.figures.speedups import speedup_per_matrix
from spbench.bench.report.figures.styles import COLOURS, MARKERS, Style
from spbench.bench.report.groups import grouped
from spbench.bench.timing.result import FAILURES, Result

PLOT = Path(__file__).parent.parent / "docs/speedups.svg"
PEERS = {"scipy": "SciPy", "graphblas": "GraphBLAS", "mkl": "oneMKL"}
NAMES = {"fem3d:60": "mesh", "counts:30000,9000,1500": "counts"}
NAMES |= zip(STANDARD, ("stencil", "R-MAT", "uniform", "short rows"), strict=True)
AHEAD = 1 / 1.05
Case = Sequence[Result]
"""The results of one problem, with spbench on its most threads first."""


def name(result: Result) -> str:
    return NAMES.get(result.matrix.name, result.matrix.name)


def operation(result: Result) -> str:
    return "reduce per row" if result.params.get("axis") == "rows" else result.op


def input_name(result: Result) -> str:
    orders = {"row": ", by row", "col": ", by column", "shuffled": ", shuffled"}
    return name(result) + orders.get(result.params.get("order"), "")


def cases_of(path: str) -> list[Case]:
    results = json.read(Path(path))
    for result in results:
        if result.status in FAILURES:
            raise SystemExit(f"{result.op}, {name(result)}, {result.backend}: {result.message}")
        result.speedup = result.like_for_like or result.speedup
    cases = grouped(results, lambda result: result.case).values()
    return [
        sorted(case, key=lambda result: (result.role == "peer", -result.threads)) for case in cases
    ]


def in_detail(cases: Sequence[Case]) -> None:
    columns = ["spbench", "Fastest peer", "Speed-up", "One thread", "% of memory speed"]
    heading("The standard inputs", ["Operation", "Input", *columns])
    for op, members in grouped(cases, lambda case: operation(case[0])).items():
        for ours, *others in members:
            peer = next(result for result in others if result.backend == ours.speedup.peer)
            alone = [result.speedup.ratio for result in others if result.role != "peer"]
            row(
                op,
                input_name(ours),
                median(ours),
                f"{median(peer)}, {PEERS[peer.backend]}",
                ratio(ours),
                times(alone[0]) if alone else "",
                floor_share(ours),
            )


def counts_in_the_mean(result: Result) -> bool:
    """For the two sorts, the stencil counts only when it is shuffled."""
    if result.op in ("build", "coosort") and name(result) == "stencil":
        return result.params["order"] == "shuffled"
    return result.matrix.name in STANDARD


def means(cases: Sequence[Case]) -> None:
    ours = [result for case in cases for result in case if result.role != "peer"]
    heading("Geometric means", ["Operation", "Speed-up", "One thread"])
    for op, results in grouped(filter(counts_in_the_mean, ours), operation).items():
        threaded = geometric_mean(result for result in results if result.threads > 1)
        row(op, threaded, geometric_mean(result for result in results if result.threads == 1))


def where_a_peer_is_ahead(cases: Sequence[Case]) -> None:
    columns = ["Operation", "Input", "Path", "Threads", "Time", "Speed-up", "Peer"]
    heading("Where a peer is ahead", columns)
    for result in (result for case in cases for result in case if result.role != "peer"):
        if result.speedup and result.speedup.ratio < AHEAD:
            what = " ".join([result.op, *shown_params(result)]), name(result), result.machine.isa
            row(*what, result.threads, median(result), ratio(result), PEERS[result.speedup.peer])


def draw(results: Sequence[Result]) -> None:
    """Only one back end is drawn, so here the colours stand for the inputs."""
    styles = {
        label: Style(label, COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)])
        for number, label in enumerate(sorted(set(map(input_name, results))))
    }
    if plot := speedup_per_matrix(results, operation, lambda result: styles[input_name(result)]):
        PLOT.write_text(svg_element(plot))


def main(paths: Sequence[str]) -> None:
    cases = [case for path in paths for case in cases_of(path)]
    standard = [
        case
        for case in cases
        if case[0].matrix.name in NAMES and case[0].params.get("axis") != "all"
    ]
    in_detail(standard)
    means(standard)
    where_a_peer_is_ahead(cases)
    draw([case[0] for case in standard])


if __name__ == "__main__":
    main(sys.argv[1:])
