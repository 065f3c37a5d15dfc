"""People get plain headings and a legend, while pipes keep the released headings."""

import io
import sys

import pytest
from rich.console import Console

from spbench.bench.report import html, json, plain, terminal
from spbench.bench.report.cells import marked_columns
from spbench.bench.report.contents import Contents
from spbench.bench.report.history import runs_in_order
from spbench.bench.report.summary import summary

LEGEND = "floor: 100% is as fast as"


@pytest.fixture
def results(spb, tmp_path):
    spb("csr2coo", "--gen=rmat:6", "--iters=2", "--backend=c,scipy", "--json", tmp_path / "r")
    return json.read(tmp_path / "r")


def test_every_table_has_the_same_headings_and_a_pipe_has_no_legend(results, monkeypatch):
    piped = plain.table(summary(results))
    assert "floor" in piped and "least on" in piped and LEGEND not in piped
    console = Console(width=100, file=io.StringIO())
    console.print(terminal.render(results))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    summaries = plain.table(summary(results)), html.render(Contents(runs_in_order({"r": results})))
    for text in (console.file.getvalue(), *summaries):
        assert LEGEND in text
    assert all("least on" in text for text in summaries)


@pytest.mark.slow
def test_a_narrow_terminal_cuts_no_cell(spb, tmp_path):
    flags = "--gen=rmat:6", "--iters=12", "--baseline=scipy", "--fail-above=9999%"
    spb("reduce", *flags, "--json", tmp_path / "r")
    results = json.read(tmp_path / "r")
    results[1].matrix = results[0].matrix  # As after a run, so that they share a table.
    table = marked_columns(results)
    cells = {cell for name in list(table)[4:] for cell in table[name]}
    for width in range(40, 120):
        console = Console(width=width, file=io.StringIO())
        console.print(terminal.render(results))
        assert cells | {"verdict", "interval"} <= set(console.file.getvalue().split()), width


@pytest.mark.parametrize(
    ("verdict", "cure"), [("unclear", "--baseline"), ("inconclusive", "--budget")]
)
def test_an_undecided_verdict_is_explained_on_a_terminal(verdict, cure, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    *_, last_row, explanation = plain.table({"verdict": ["pass", verdict]}).splitlines()
    assert last_row == verdict
    assert explanation.startswith(f"{verdict}: ") and cure in explanation
