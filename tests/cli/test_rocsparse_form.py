import shutil

import pytest
from conftest import ROOT

import spbench

HEADINGS = "M N nnz_A GB/s msec iter verified function import ctype itype jtype"


@pytest.fixture
def line(spb, tmp_path, monkeypatch):
    """Runs a command line, and gives the cells as a script would find them."""
    shutil.copy(ROOT / "matrices/poisson.mtx", tmp_path / "a.mtx")
    spbench.write(tmp_path / "a.csr", spbench.read(ROOT / "matrices/assembly.mtx"))
    monkeypatch.chdir(tmp_path)

    def run(words, *more):
        *_, headings, cells = spb(*words.split(), *more).stdout.splitlines()
        return dict(zip(headings.split(), cells.split(), strict=True))

    return run


@pytest.mark.parametrize(
    ("words", "due"),
    [
        ("-f csr2coo --mtx a.mtx", "144 144 672 10 no csr2coo a f32_r i32 i32"),
        (
            "-f csr2coo --mtx a.mtx -i 100 -v 1 --indexbaseA 1",
            "144 144 672 100 yes csr2coo a f32_r i32 i32",
        ),
        (
            "--function csr2coo --dimx 200 --dimy 200 --iters 20 -d 0",
            "40000 40000 199200 20 no csr2coo L2D f32_r i32 i32",
        ),
        (
            "-f csr2coo -m 1000 -n 1000 -r s --indextype m",
            "1000 1000 20000 10 no csr2coo rand f32_r i64 i32",
        ),
        ("-f csr2coo --rocalution a.csr", "5 5 13 10 no csr2coo a f32_r i32 i32"),
        (
            "--mtx a.mtx --file a.csr -r z -f csr2coo --indextype d",
            "5 5 13 10 no csr2coo a f64_c i64 i64",
        ),
        ("-f csr2coo --dimx 2 --dimy 3 --dimz 4", "24 24 116 10 no csr2coo L3D f32_r i32 i32"),
        ("-f csr2coo -z 5000", "128 128 5000 10 no csr2coo rand f32_r i32 i32"),
    ],
)
def test_command_lines(line, words, due):
    cells = line(words)
    assert " ".join(cells) == HEADINGS
    assert float(cells.pop("msec")) > 0 <= float(cells.pop("GB/s"))
    assert " ".join(cells.values()) == due


def test_gigabytes_follow_the_formula(line):
    cells = line("-f csr2coo --dimx 100 --dimy 100 --indextype m --backend c")
    due = (10001 * 8 + 49600 * 4) / float(cells["msec"]) / 1e6
    assert float(cells["GB/s"]) == pytest.approx(due, rel=0.06, abs=0.01)


def test_a_name_with_blanks_is_one_cell_and_unused_values_are_not_refused(line):
    shutil.copy(ROOT / "matrices/spin.mtx", "my matrix.mtx")
    assert line("-f csr2coo --mtx", "my matrix.mtx")["import"] == "my_matrix"


def test_the_cpu_is_named_when_it_stands_in(spb):
    done = spb("-f", "csr2coo")
    assert ("the CPU is timed" in done.stderr) == done.stdout.startswith("Using CPU")
    assert "the CPU is timed" not in spb("-f", "csr2coo", "--backend", "c").stderr


@pytest.mark.parametrize(
    ("words", "name"),
    [
        ("-f csrsm", "'csrsm'"),
        ("-f csrmm --transposeB T", "--transposeB"),
        ("--uplo L -f csr2coo", "--uplo"),
        ("-f csr2coo --dimx 3", "--dimy"),
    ],
)
def test_what_is_lacking_is_refused_by_name(spb, words, name):
    assert name in spb(*words.split(), code=2).stderr


def test_an_ordinary_command_can_print_the_table(line):
    assert line("build --gen laplace2d:3 --iters 2 --format rocsparse")["function"] == "build"
