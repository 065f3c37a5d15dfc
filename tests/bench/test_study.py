"""Layouts and orderings in one run, and the table and the figure that they end in."""

import csv
import json
import shlex
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console
from scipy import sparse

import spbench
from spbench.bench.report import latex, terminal
from spbench.bench.report.study import study_of
from spbench.bench.timing.result import MatrixInfo, Result
from spbench.bench.timing.statistics import summarise


def timed(name, milliseconds, layout="csr", **params):
    params = {"layout": layout, **params, "alpha": 1, "beta": 0, "type": "fp64"}
    matrix = MatrixInfo(name, 10, 10, 1_000_000, 1_000_000, name)
    seconds = summarise([milliseconds / 1000] * 9)
    return Result("spmv", "c", 2, matrix, params, "success", seconds=seconds)


KNOWN = [
    *(timed("a", 4), timed("a", 1, "bsr", block_dim=3), timed("a", 2, reorder="rcm")),
    *(timed("b_&", 1), timed("b_&", 1.01, "bsr", block_dim=2)),
]


def test_the_table_has_speedups_winners_ties_and_means():
    assert study_of(KNOWN).table() == {
        "matrix": ["a", "b_&", "geometric mean"],
        "csr": ["1.00x", "1.00x", "1.00x"],
        "bsr": ["4.00x", "0.99x", "1.99x"],
        "csr+rcm": ["2.00x", "-", "2.00x*"],
        "GFlop/s": ["2.00", "2.00", "1.99"],
        "break-even": ["-", "-", "-"],
        "winner": ["bsr3", "tie: csr, bsr2", "bsr"],
    }


def test_latex_keeps_names_as_text_and_marks_the_leaders():
    row = r"b\_\& & \textbf{1.00x} & \textbf{0.99x} & - & 2.00 & - & tie: csr, bsr2 \\"
    assert row in latex.of_study(study_of(KNOWN)).splitlines()


def test_a_narrow_terminal_gets_the_table_in_parts():
    console = Console(width=44)
    with console.capture() as capture:
        console.print(terminal.render(KNOWN))
    lines = capture.get().splitlines()
    assert sum(line.startswith("geometric mean") for line in lines) >= 2
    assert any(line.endswith("tie: csr, bsr2") for line in lines)


def test_stored_matrices_of_one_name_are_told_apart():
    renamed = [replace(each, matrix=replace(each.matrix, name="m")) for each in KNOWN]
    assert study_of(renamed).table()["matrix"][:2] == ["m (a)", "m (b_&)"]


@pytest.fixture
def folders(tmp_path):
    line = sparse.diags_array([1.0, 2, 3], offsets=[-1, 0, 1], shape=(60, 60)).tocsr()
    order = np.random.default_rng(0).permutation(60)
    for name, matrix in (("nat", line[order][:, order]), ("rcm", line)):
        (tmp_path / name).mkdir()
        spbench.write(tmp_path / name / "a.mtx", matrix)
    return tmp_path / "nat", tmp_path / "rcm"


@pytest.mark.slow
def test_one_command_makes_the_study_and_report_writes_it(spb, folders, tmp_path):
    flags = "--layout=all", "--reorder=none,rcm", "--iters=7", "--json", tmp_path / "r.json"
    *_, heading, first, second, mean = spb("spmv", *folders, *flags).stdout.splitlines()
    layouts = ["csr", "coo", "ell", "bsr", "sell"]
    variants = layouts + [f"{name}+rcm" for name in layouts]
    assert heading.split() == ["matrix", *variants, "GFlop/s", "break-even", "winner"]
    assert [line.split()[0] for line in (first, second, mean)] == [
        "nat/a.mtx",
        "rcm/a.mtx",
        "geometric",
    ]
    found = json.loads((tmp_path / "r.json").read_text())["results"]
    assert all(result["verified"] for result in found)
    plain_csr, reordered_csr = found[0], found[5]
    assert reordered_csr["convert_seconds"] > plain_csr["convert_seconds"] == 0
    for result in found[1:10]:
        low, high = (result[f"break_even_{end}"] or np.inf for end in ("low", "high"))
        assert low <= (result["break_even"] or np.inf) <= high
    for ending in ("md", "csv", "tex", "svg", "html"):
        spb("report", tmp_path / "r.json", "-o", tmp_path / f"study.{ending}")
        text = (tmp_path / f"study.{ending}").read_text()
        assert "rcm/a.mtx" in text
        assert "geometric mean" in text
    row = next(csv.DictReader((tmp_path / "study.csv").read_text().splitlines()))
    plain, sell = (found[k]["seconds"]["median"] for k in (0, 9))
    assert float(row["sell+rcm"]) == pytest.approx(plain / sell)
    assert float(row["sell+rcm GFlop/s"]) == pytest.approx(2 * 178 / sell / 1e9)


def test_files_of_one_name_are_told_apart_in_commands_and_suites(results, folders, tmp_path):
    (tmp_path / "s.toml").write_text('op = "csr2coo"\nmatrices = ["nat/a.mtx", "rcm"]')
    suite = "suite", tmp_path / "s.toml", "--json", tmp_path / "r.json"
    for words in (("csr2coo", *(folder / "a.mtx" for folder in folders)), suite):
        names = [result["matrix"]["name"] for result in results(*words, "--iters=1")]
        assert names == ["nat/a.mtx", "rcm/a.mtx"]


def test_csr_is_timed_for_a_study_that_leaves_it_out(spb):
    words = "spmv", "--gen=laplace2d:9", "--layout=coo,sell", "--reorder=rcm", "--iters=2"
    assert spb(*words).stdout.splitlines()[-2].split()[:3] == ["matrix", "coo+rcm", "sell+rcm"]


def test_results_without_a_study_have_no_table(spb, tmp_path):
    spb("spmv", "--gen=laplace2d:9", "--iters=1", "--json", tmp_path / "r.json")
    assert (
        "compare no" in spb("report", tmp_path / "r.json", "-o", tmp_path / "t.md", code=2).stderr
    )


@pytest.mark.parametrize(
    ("flags", "sides"),
    [("--layout=all", [3]), ("--layout=bsr", [2]), ("--layout=all --block-dim=4,6", [4, 6])],
)
def test_the_sides_of_the_blocks(results, flags, sides):
    found = results("spmv", "--gen=fem3d:4,3", *flags.split(), "--iters=1")
    assert [side for result in found if (side := result["params"].get("block_dim"))] == sides


@pytest.mark.parametrize("flags", ["spmv --layout=all", "spmm --nrhs=3 --transpose --base=1"])
def test_each_result_replays_its_own_variant(results, flags):
    words = "--gen=fem3d:2,3", "--reorder=random,rcm", "--beta=2", "--iters=1"
    for result in results(*flags.split(), *words):
        (again,) = results(*shlex.split(result["replay"])[1:])
        assert (again["params"], again["verified"]) == (result["params"], True)


def test_a_saved_product_is_in_the_matrixs_own_order(spb, folders, tmp_path):
    for name in ("none", "rcm"):
        flags = f"--reorder={name}", "--iters=1", "--save", tmp_path / f"{name}.mtx"
        spb("spmm", folders[0], *flags)
    plain, reordered = (spbench.read(tmp_path / f"{name}.mtx") for name in ("none", "rcm"))
    assert plain.shape == (60, 8)
    np.testing.assert_allclose(reordered.toarray(), plain.toarray())


def test_only_a_square_matrix_is_reordered(spb):
    done = spb(
        "spmv", "--gen=uniform:9,7,30", "--layout=csr,coo", "--reorder=none,rcm", "--iters=1"
    )
    assert done.stderr.count("only a square matrix") == 1


@pytest.mark.slow
def test_a_suite_takes_the_new_keys(results, tmp_path):
    keys = 'matrices = "laplace2d:9"\nreorder = "none,rcm"\ntranspose = [true, false]\nnrhs = 2'
    (tmp_path / "s.toml").write_text(f'op = "spmm"\n{keys}')
    found = results("suite", tmp_path / "s.toml", "--json", tmp_path / "r.json", "--iters=1")
    chosen = {(each["params"].get("reorder"), "transpose" in each["params"]) for each in found}
    assert chosen == {(None, True), ("rcm", True), (None, False), ("rcm", False)}
