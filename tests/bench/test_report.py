"""`spbench report`: the page, its figures, and the history of several runs."""

import json
import math
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import msgspec
import pytest
from matplotlib.figure import Figure

from spbench.bench.report import history
from spbench.bench.report import json as stored
from spbench.bench.report.contents import Contents, against_earlier_runs, against_peers, failures
from spbench.bench.report.figures import Figures
from spbench.bench.report.figures.bandwidth import bandwidth
from spbench.bench.report.figures.profile import factors_from_fastest
from spbench.bench.report.figures.styles import Styles
from spbench.bench.report.summary import summary
from spbench.bench.timing.result import Machine, Result

ODD_NAME = "_<img src=x>$a^$|[b](c)\x1b[2J\udcff.mtx"
ODD_NAME_SHOWN = r"_<img src=x>$a^$|[b](c)\x1b[2J\udcff.mtx"
RELEASED = "tests/released/16fc7d6/results.json"


def result(name="a", median=1.0, backend="c", nnz=8, cpu="one", **fields):
    """A median of None is a wrong result."""
    ends = dict.fromkeys(("median", "min", "ci_low", "ci_high"), median)
    record = {
        **{"op": "csr2coo", "backend": backend, "threads": 1, "params": {}},
        "matrix": {"name": name, "rows": 5, "cols": 5, "nnz": nnz, "tuples": nnz, "digest": name},
        "status": "success" if median else "wrong",
        "seconds": {**ends, "samples": [median]} if median else None,
    }
    found = msgspec.convert(record | fields, Result)
    found.machine = Machine(cpu, 2)
    return found


def speedup(ratio):
    return {"ratio": ratio, "low": ratio, "high": ratio, "peer": "scipy"}


def contents(*runs):
    return Contents(history.runs_in_order({f"{k}.json": run for k, run in enumerate(runs)}))


def drawn(plot):
    axes = Figure().add_subplot()
    plot.draw(axes)
    return axes


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text().partition("<body>")[2])

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if re.search("href|src", name)]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def report(spb, tmp_path):
    def run(*runs, output="r.html", code=0):
        paths = [tmp_path / f"{k}.json" for k in range(len(runs))]
        for path, results in zip(paths, runs, strict=True):
            stored.write(path, results)
        spb("report", *paths, "-o", tmp_path / output, code=code)
        return tmp_path / output

    return run


@pytest.mark.slow
def test_the_page_is_self_contained_and_names_stay_text(spb, tmp_path):
    matrix = shutil.copy("matrices/poisson.mtx", tmp_path / ODD_NAME)
    flags = "--gen=rmat:8", "--iters=2", "--backend=c,scipy", "--threads=1,2"
    for name, label in ("old", "<script>$\\frac$"), ("new", "v2"):
        done = spb("csr2coo", "--mtx", matrix, *flags, "--label", label, "--json", tmp_path / name)
        assert "\x1b" not in done.output
    spb("report", tmp_path / "new", tmp_path / "old", "-o", tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert (page.tags.count("figure"), page.tags.count("svg")) == (6, 6 + 6)
    assert not {"img", "script", "link"} & set(page.tags)
    assert all(target.startswith("#") for target in page.links)
    assert page.text.count(ODD_NAME_SHOWN) >= 4
    assert re.search(r"In v2, c on 2 threads takes .* in <script>\$\\frac\$", page.text)
    assert "memory speed on 2 threads" in page.text
    assert "different machine" not in page.text


def test_the_page_leads_with_the_verdict_and_its_summary_has_the_slowdown(report):
    def gated(name, verdict, ratio):
        gate = {"verdict": verdict, "baseline": "old", "threshold": 0.05, "pairs": 20}
        return result(name, gate=gate | dict.fromkeys(("ratio", "low", "high"), ratio))

    results = [gated("fine", "pass", 1), gated("bad", "slower", 1.44)]
    text = Page(report(results)).text
    assert text.removeprefix("spbench report").strip().startswith("SLOWER")
    assert "1.200x1.440xbad1 slower, 1 pass" in text
    assert summary(results)["ratio"] == ["1.200x"]
    assert (
        "SLOWER"
        not in Page(report(results, [gated("fine", "pass", 1), gated("bad", "pass", 1)])).text
    )


def test_the_conclusion_gives_the_mean_the_worst_case_and_the_failures():
    results = [
        result("a", speedup=speedup(8)),
        result("b", speedup=speedup(0.5)),
        result("c", None),
    ]
    assert list(against_peers(results)) == [
        "c on 1 thread has 2.00x the speed of the fastest peer (geometric mean), and is ahead in "
        "1 of 2 cases. Its lowest speed-up is 0.50x, on b, csr2coo."
    ]
    assert failures(results) == "1 of 3 results failed: 1 wrong."


def test_runs_are_ordered_by_time_and_named_by_label_commit_or_file():
    runs = contents(
        [result(label="v2", timestamp="2026-01-02T00:00:00Z")],
        [result(commit="0123456789", dirty=True, timestamp="2026-01-02T01:00:00+02:00")],
        [result()],
        [result(label="v2", timestamp="2026-01-03T00:00:00Z")],
    ).runs
    assert [run.name for run in runs] == ["2.json", "01234567-dirty", "v2 (0.json)", "v2 (3.json)"]


def test_a_case_that_joins_later_does_not_move_the_trend():
    found = contents(
        [result("a", 1)],
        [result("a", 2), result("b", 100)],
        [result("a", 2), result("b", 100), result("only once", 7)],
        [result("a", 2), result("b", 400)],
    )
    (plot,) = Figures(found).trends()
    assert drawn(plot).lines[0].get_ydata() == pytest.approx([1, 2, 2, 4])
    changes = history.largest_changes(found.repeated_cases)
    assert (changes["matrix"], changes["ratio"]) == (["b", "a"], ["4.00x", "1.00x"])


def test_only_the_latest_result_of_a_case_is_shown():
    timeout = {"name": "b", "rows": 0, "cols": 0, "nnz": 0, "tuples": 0, "digest": ""}
    old = [result("a", 1), result("b", None, matrix=timeout, status="timeout"), result("c")]
    new = [result("a", 2), result("b")]
    assert contents(old, new).latest == [old[2], *new]


def test_different_machines_are_named_and_kept_apart(report):
    runs = [result(cpu="one")], [result(median=2, cpu="two")]
    titles = [section.title for section in contents(*runs).sections]
    assert titles == ["csr2coo, on two, 2 cores", "csr2coo, on one, 2 cores"]
    text = Page(report(*runs)).text
    assert re.search("takes 2.00x the time .*, on a different machine", text)
    assert "the machine changes" in text


def test_the_profile_counts_a_failure_as_never_and_skips_a_case_that_one_was_not_given():
    medians = {"c": (1, 6, None, 1), "scipy": (2, 2, 5)}
    results = [
        result(name, median, backend)
        for backend, found in medians.items()
        for name, median in zip("abcd", found, strict=False)
    ]
    factors = factors_from_fastest(results, Styles(results))
    assert list(factors.values()) == [[1, 3, math.inf], [1, 1, 2]]
    found = contents(results)
    ours = drawn(Figures(found).for_section(found.sections[0])[0]).lines[0]
    assert ours.get_ydata() == pytest.approx([0, 1 / 3, 2 / 3, 2 / 3])


def test_a_back_end_has_one_colour_in_every_figure():
    run = [
        result(name, 1, backend, nnz, op=op, threads=threads, bytes=9, gbps=1, speedup=speedup(2))
        for op, backends in (("build", ["a", "c", "mine"]), ("csr2coo", ["mine", "scipy"]))
        for backend in backends
        for name, nnz in (("small", 8), ("large", 800))
        for threads in (1, 2)
    ]
    plots = Figures(contents(run, run)).all()
    assert len(plots) == 12
    pairs = {
        (line.get_label().split()[0], line.get_color())
        for plot in plots
        for line in drawn(plot).lines
        if line.get_label().split()[0] in ("a", "c", "mine", "scipy")
    }
    assert len(pairs) == len({colour for _, colour in pairs}) == 4


def test_two_hundred_matrices_give_a_figure_of_the_extremes():
    found = contents([result(f"m{k}", speedup=speedup(k)) for k in range(200, 0, -1)])
    (plot,) = Figures(found).for_section(found.sections[0])
    names = [label.get_text().strip() for label in drawn(plot).get_yticklabels()]
    assert names == [f"m{k}" for k in (*range(1, 13), *range(189, 201))]


@pytest.mark.parametrize(("matrices", "series"), [(300, 2), (301, 1)])
def test_a_crowded_bandwidth_figure_keeps_the_most_threads(matrices, series):
    results = [
        result(f"m{k}", threads=threads, bytes=k + 1, gbps=threads)
        for k in range(matrices)
        for threads in (1, 2)
    ]
    lines = drawn(bandwidth(results, Styles(results))).lines
    assert (len(lines), set(lines[0].get_ydata())) == (series, {2})


@pytest.mark.slow
def test_pdf_and_svg_hold_the_figures_whatever_the_users_settings(report, monkeypatch):
    monkeypatch.setitem(matplotlib.rcParams, "text.usetex", True)
    runs = [[result(ODD_NAME, speedup=speedup(2), label=label)] for label in ("$\\frac$", "行列")]
    pdf = report(*runs, output="r.PDF").read_bytes()
    assert pdf.startswith(b"%PDF") and b"/Count 2 " in pdf
    drawing = ElementTree.parse(report(*runs, output="r.svg")).getroot()
    assert drawing.tag == "{http://www.w3.org/2000/svg}svg"
    assert {ODD_NAME_SHOWN, "$\\frac$", "行列"} <= {text.strip() for text in drawing.itertext()}


@pytest.mark.parametrize("output", ["r.pdf", "r.svg", "r.png"])
def test_an_output_that_cannot_be_drawn_leaves_the_old_file(report, tmp_path, output):
    (tmp_path / output).write_text("old")
    assert report([result(median=None)], output=output, code=2).read_text() == "old"


def test_a_report_spares_its_input(report):
    assert json.loads(report([result()], output="0.json", code=2).read_text())["results"]


def test_a_released_file_starts_a_trend(spb, tmp_path):
    new = tmp_path / "new.json"
    spb("build", "--gen=uniform:8,8,20", "--threads=1", "--iters=1", "--label=now", "--json", new)
    found = Contents(
        history.runs_in_order({"new": stored.read(new), "old": stored.read(Path(RELEASED))})
    )
    (sentence,) = against_earlier_runs(found.repeated_cases)
    assert re.match(r"In now, c on 1 thread takes \S+x the time that it took in old", sentence)
    assert [plot.title for plot in Figures(found).trends()] == ["build: trend (lower is better)"]
