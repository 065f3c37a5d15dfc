"""The commands on files: convert, info, read and write."""

import errno
import json
import resource
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from conftest import ROOT
from PIL import Image

import spbench
from spbench.core.extras import install_command
from spbench.core.types import TYPES
from spbench.files.formats import matrix_market
from spbench.files.formats.options import Reading
from spbench.files.read.opening import read_stored


def mtx(field, *lines, shape="2 3", symmetry="general"):
    head = f"%%MatrixMarket matrix coordinate {field} {symmetry}\n{shape} {len(lines)}\n"
    return head + "".join(f"{line}\n" for line in lines)


TWICE = mtx("integer", "2 1 100", "1 3 0", "2 1 90", "1 2 -7")
HUGE = mtx("real", "1000000000000 1 2", "5 999999999999 -3", "5 7 0.5", shape=f"{10**12} {10**12}")


@pytest.mark.parametrize(
    ("flags", "body"),
    [
        ("", "2 3 3\n1 2 -7\n1 3 0\n2 1 190\n"),
        ("--dup min", "2 3 3\n1 2 -7\n1 3 0\n2 1 90\n"),
        ("--layout csc", "2 3 3\n2 1 190\n1 2 -7\n1 3 0\n"),
        ("--transpose", "3 2 3\n1 2 190\n2 1 -7\n3 1 0\n"),
        ("--type int16", "%%GraphBLAS type int16_t\n2 3 3\n1 2 -7\n1 3 0\n2 1 190\n"),
        ("--type int8 --lossy", "%%GraphBLAS type int8_t\n2 3 3\n1 2 -7\n1 3 0\n2 1 -66\n"),
    ],
)
def test_flags(spb, flags, body):
    result = spb("convert", "-", "-", *flags.split(), input=TWICE)
    assert result.stdout == "%%MatrixMarket matrix coordinate integer general\n" + body
    assert "1 duplicate" in result.stderr


@pytest.mark.parametrize(
    ("text", "name", "flags", "message"),
    [
        (mtx("complex", "1 1 1 2"), "m.mtx", "--type fp64", "(1+2j) does not fit fp64"),
        (mtx("complex", "1 1 1 2"), "m.tsv", "", "(1+2j) would be lost"),
        (
            mtx("integer", "1 1 70000"),
            "m.npz",
            "--type uint16",
            "the value 70000 does not fit uint16",
        ),
        (mtx("real", "1 1 0.5"), "m.h5", "--type int32", "line 3: '0.5' is not a whole number"),
        (mtx("real", "1 1 1e39"), "m.mtx", "--type fp32", "the value 1e+39 does not fit fp32"),
        (mtx("integer", f"1 1 {2**53 + 1}"), "m.csr", "", "holds them as fp64"),
        (
            TWICE,
            "m.npz",
            "--type int8 --layout csc",
            "the value 190 does not fit int8",
        ),
        (mtx("integer", *[f"1 2 {2**62}"] * 2), "m.mtx", "", "does not fit int64"),
        (mtx("real", *["1 2 1e308"] * 2), "m.mtx", "", "does not fit fp64"),
        (mtx("real", "1 1 2"), "m.smtx", "", "holds no values"),
        (mtx("real", "1 1 0"), "m.smtx", "", "holds no values"),
        (mtx("pattern", "1 1", "1 1"), "m.smtx", "", "holds no values"),
    ],
)
def test_a_loss_needs_lossy(spb, tmp_path, text, name, flags, message):
    words = "convert", "-", tmp_path / name, *flags.split()
    error = spb(*words, input=text, code=2).stderr
    assert message in error
    assert "--lossy" in error
    assert not list(tmp_path.iterdir())
    spb(*words, "--lossy", input=text)
    assert spbench.read(tmp_path / name).nnz >= 1


def test_a_sum_that_only_passes_through_an_overflow_is_no_loss(spb):
    text = mtx("integer", "1 1 100", "1 1 100", "1 1 -90")
    assert spb("convert", "-", "-", "--type", "int8", input=text).stdout.endswith("1 1 110\n")


def test_an_operation_refuses_a_sum_that_does_not_fit_too(spb):
    assert (
        "does not fit int8"
        in spb("reduce", "--mtx", "-", "--type", "int8", input=TWICE, code=2).stderr
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("m.rb", "must end in"),
        ("m.mtx --compress", "add one of .gz"),
        ("m.npz.gz", "give --compress"),
        ("m.csr --layout coo", "has only the layout csr"),
        ("m.npz --symmetric", "cannot store one triangle"),
        ("m.mtx --symmetric", "not symmetric"),
        ("m.mtx --dup error", "1 duplicate"),
        ("m.mtx --dup sum", "unknown operator"),
        ("m.mtx --input-base 1", "is for edge lists"),
        ("nowhere/m.mtx", "no folder"),
    ],
)
def test_what_cannot_be_done_is_said(spb, tmp_path, words, message):
    name, *flags = words.split()
    assert message in spb("convert", "-", tmp_path / name, *flags, input=TWICE, code=2).stderr


def test_comments_survive_and_stay_comments(spb, tmp_path):
    comments = [b" caf\xe9, =1+1", b"------", b" the end"]
    text = b"%%MatrixMarket matrix coordinate pattern general\n%" + b"\n%".join(comments[:2])
    (tmp_path / "0.mtx").write_bytes(text + b"\n2 2 1\n1 2\n%" + comments[2])
    names = ["0.mtx", "1.h5", "2.el", "3.smtx", "4.mtx"]
    for before, after in pairwise(names):
        spb("convert", tmp_path / before, tmp_path / after)
    assert (tmp_path / "4.mtx").read_bytes() == text + b"\n% the end\n2 2 1\n1 2\n"
    assert (
        "left out 3 comment lines" in spb("convert", tmp_path / "0.mtx", tmp_path / "m.npz").stderr
    )
    spb("convert", tmp_path / "0.mtx", tmp_path / "m.csv")
    assert b",' =1+1" in (tmp_path / "m.csv").read_bytes()
    (tmp_path / "g.el").write_text("#%GraphBLAS type int8_t\n0 0 0.5\n")
    spb("convert", tmp_path / "g.el", tmp_path / "g.mtx")
    assert spbench.read(tmp_path / "g.mtx").data.tolist() == [0.5]


@pytest.mark.parametrize(
    ("error", "code"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "Full"), 2)]
)
def test_a_failed_write_leaves_the_file_whole_even_in_place(
    spb, tmp_path, monkeypatch, error, code
):
    def fail(*_):
        raise error

    path = tmp_path / "m.mtx"
    path.write_text(TWICE)
    with monkeypatch.context() as patch:
        patch.setattr(matrix_market, "write_tuples", fail)
        spb("convert", path, path, code=code)
    assert ([path], TWICE) == (list(tmp_path.iterdir()), path.read_text())
    spb("convert", path, path)
    assert spbench.read(path).nnz == 3


@pytest.mark.slow
@pytest.mark.parametrize("name", ["m.mtx", "m.npz", "m.h5", "m.csr.gz"])
def test_a_real_limit_on_file_size(tmp_path, name):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900, 900))

    (tmp_path / name).write_text("precious")
    command = [
        sys.executable,
        "-B",
        "-m",
        "spbench",
        "convert",
        ROOT / "matrices/poisson.mtx",
        tmp_path / name,
    ]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_a_huge_sparse_matrix_needs_no_row_pointers(spb, tmp_path):
    (tmp_path / "0.mtx").write_text(HUGE)
    spb("convert", tmp_path / "0.mtx", tmp_path / "1.npz", "--layout", "coo")
    spb("convert", tmp_path / "1.npz", tmp_path / "2.h5")
    spb("convert", tmp_path / "2.h5", tmp_path / "3.tsv", "--layout", "csc")
    assert sorted(spb("convert", tmp_path / "3.tsv", "-").stdout.splitlines()) == sorted(
        HUGE.splitlines()
    )
    run = spb(
        "reduce",
        "--mtx",
        tmp_path / "2.h5",
        "--backend",
        "c,scipy",
        "--iters",
        "1",
        "--format",
        "json",
    )
    for result in json.loads(run.stdout)["results"]:
        assert (result["value"], result["verified"], result["matrix"]["rows"]) == (
            "-0.5",
            True,
            10**12,
        )
    assert spbench.reduce(spbench.read(tmp_path / "0.mtx"), "min") == -3
    assert (
        json.loads(spb("info", "-", "--format", "json", input=HUGE).stdout)["row_lengths"]["empty"]
        == 10**12 - 2
    )
    for words in (("convert", "-", tmp_path / "m.npz"), ("csr2coo", "--mtx", "-")):
        assert "8,000,000,000,008 bytes" in spb(*words, input=HUGE, code=2).stderr


def test_a_promise_that_cannot_fit_is_refused_early(spb, tmp_path):
    text = mtx("real", *["1 1 1"] * 700_000).replace("700000", str(10**13))
    (tmp_path / "m.mtx").write_text(text)
    assert "promised, 700000 found" in spb("info", tmp_path / "m.mtx", code=2).stderr
    assert "promised, 700000 found" in spb("convert", "-", "-", input=text, code=2).stderr
    assert "would need 160,000,000,000,000 bytes" in spb("build", "-", input=text, code=2).stderr


def test_narrow_types_are_parsed_into_narrow_arrays(tmp_path):
    (tmp_path / "m.mtx").write_text(mtx("integer", "1 1 65535"))
    stored = read_stored(tmp_path / "m.mtx", Reading(TYPES["uint16"], narrow=True))
    np.testing.assert_array_equal(stored.tuples.values, np.uint16([65535]), strict=True)


def test_info(spb, tmp_path):
    facts = json.loads(
        spb("info", "-", "--format", "json", "--png", tmp_path / "p.png", input=TWICE).stdout
    )
    expected = {
        "rows": 2,
        "cols": 3,
        "nnz": 3,
        "type": "int64",
        "duplicates": 1,
        "explicit_zeros": 1,
    }
    expected |= {"order": "unsorted", "symmetry": "general", "csr_bytes": 48, "coo_bytes": 48}
    assert expected.items() <= facts.items()
    assert {"min": 1, "median": 1.5, "max": 2, "empty": 0}.items() <= facts["row_lengths"].items()
    assert [each["rows"] for each in facts["row_lengths"]["histogram"]] == [0, 1, 1]
    pixels = np.asarray(Image.open(tmp_path / "p.png"))[::170, ::170]
    assert (pixels != 255).any(axis=2).tolist() == [[False, True, True], [True, False, False]]
    assert "│⠊⠁│" in spb("info", "-", "--picture", input=TWICE).stdout


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (
            mtx("real", "2 1 5", "1 2 5", shape="2 2"),
            ["symmetric; stored in full", "sorted by column"],
        ),
        (mtx("pattern", "2 1", shape="2 2", symmetry="symmetric"), ["one triangle", "a pattern"]),
        (mtx("real", shape="0 0"), ["0 by 0"]),
    ],
)
def test_info_for_people(spb, text, parts):
    output = spb("info", "-", "--picture", input=text).stdout
    assert all(part in output for part in parts)


def test_info_starts_without_scipy_or_the_runner():
    code = "import sys, spbench.cli.info; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "rich", "spbench.kernels.backends"} & set(loaded)


@pytest.mark.parametrize("op", ["read", "write"])
@pytest.mark.parametrize("flags", ["", "--type fc64", "--mtx matrices/poisson.mtx --mtx -"])
def test_read_and_write_are_timed_beside_scipy(spb, op, flags):
    words = op, "--gen", "rmat:6", *flags.split(), "--backend", "c,scipy", "--threads", "2"
    results = json.loads(spb(*words, "--iters", "1", "--format", "json", input=TWICE).stdout)[
        "results"
    ]
    ran = [each for each in results if each["status"] == "success"]
    assert {each["backend"] for each in ran} == {"c", "scipy"}
    assert all(each["verified"] and each["threads"] == 2 for each in ran)


def test_scipy_is_not_given_a_file_that_it_would_misread(spb):
    words = "read", "--mtx", "-", "--backend", "c,scipy", "--iters", "1", "--format", "json"
    ours, peer = json.loads(spb(*words, input=mtx("real", "1 1 2.5D-03")).stdout)["results"]
    assert (ours["verified"], peer["status"]) == (True, "not_implemented")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["m.npz", "m.h5", "m.csr", "m.tsv.zst"])
@pytest.mark.parametrize("op", ["build", "reduce", "csr2coo", "write"])
def test_every_operation_takes_every_format(spb, tmp_path, op, name):
    spb("convert", "matrices/poisson.mtx", tmp_path / name)
    run = spb(
        op,
        "--mtx",
        tmp_path / name,
        "--iters",
        "1",
        "--format",
        "json",
        "--save",
        tmp_path / f"saved{name}",
    )
    (result,) = json.loads(run.stdout)["results"]
    assert (result["verified"], result["matrix"]["nnz"]) == (True, 672)
    assert spbench.read(tmp_path / f"saved{name}").nnz == (1 if op == "reduce" else 672)


@pytest.mark.parametrize(
    ("ending", "library", "extra"),
    [("h5", "h5py", "hdf5"), ("h5ad", "h5py", "hdf5"), ("parquet", "pyarrow", "parquet")],
)
def test_an_extra_that_the_output_needs_is_named_before_any_input_is_read(
    spb, tmp_path, monkeypatch, ending, library, extra
):
    monkeypatch.setitem(sys.modules, library, None)
    unreadable = tmp_path / "bad.mtx"
    unreadable.write_text("no matrix")
    one = unreadable, tmp_path / f"out.{ending}"
    many = unreadable, "matrices/ring.mtx", tmp_path / "out", "--to", ending
    for words in one, many:
        error = spb("convert", *words, code=2).stderr
        assert install_command(extra) in error
        assert "bad.mtx" not in error
