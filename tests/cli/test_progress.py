"""-q, and the share that a long read or write shows."""

import os
import pty
import subprocess
import sys

import pytest

from spbench.core.notes import shares_sent_to
from spbench.core.types import TYPES
from spbench.files.generators import generate
from spbench.files.reading import read_stored
from spbench.files.writing import write_matrix


@pytest.mark.parametrize(
    "words",
    [
        "convert matrices/assembly.mtx -",
        "diff matrices/assembly.mtx matrices/assembly.mtx",
        "reduce --mtx matrices/assembly.mtx --iters 1",
        "-f csr2coo --mtx matrices/assembly.mtx -i 1 --backend c",
    ],
)
def test_quiet_silences_notes_for_one_command(spb, words):
    assert "note:" not in spb(*words.split(), "-q").stderr
    assert "note:" not in spb("-q", *words.split()).stderr
    assert "note:" in spb(*words.split()).stderr


def test_quiet_keeps_errors(spb):
    assert spb("info", "--quiet", "missing.mtx", code=2).stderr.startswith("error: ")


@pytest.mark.parametrize("name", ["a.mtx", "a.tsv.gz"])
def test_the_share_rises_to_one(tmp_path, name):
    tuples, written, read = generate("rmat:13", TYPES["fp64"], 0), [], []
    with shares_sent_to(written.append):
        write_matrix(tmp_path / name, tuples)
    with shares_sent_to(read.append):
        read_stored(tmp_path / name)
    for shares in (written, read):
        assert shares == sorted(shares)
        assert shares[-1] == 1
        assert any(0.2 < share < 0.8 for share in shares)


def test_a_compressed_npz_tells_its_share(spb, tmp_path):
    shares = []
    spb("convert", "matrices/poisson.mtx", tmp_path / "a.npz")
    with shares_sent_to(shares.append):
        spb("convert", tmp_path / "a.npz", tmp_path / "b.npz", "--compress")
    assert shares[-1] == 1
    assert any(0.2 < share < 0.8 for share in shares)


@pytest.mark.parametrize("op", ["read", "write"])
def test_no_share_is_told_from_a_timed_call(spb, op):
    def count_told(iterations):
        shares = []
        with shares_sent_to(shares.append):
            spb(op, "--mtx=matrices/poisson.mtx", "--iters", iterations)
        return len(shares)

    assert count_told(1) == count_told(5) > 0


@pytest.mark.parametrize("quiet", [False, True])
def test_a_terminal_shows_the_share(tmp_path, quiet):
    (tmp_path / "a.el").write_text("0 1\n")
    code = "from spbench.cli import main, streams; streams._SECONDS_BETWEEN_DRAWS = 0; main.main()"
    command = [sys.executable, "-c", code, "convert", "a.el", "a.mtx", *(["-q"] if quiet else [])]
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "wb", 0) as stderr:
        environment = os.environ | {"TERM": "xterm"}
        subprocess.run(command, cwd=tmp_path, stderr=stderr, env=environment, check=True)
        stderr.write(b"end\n")
        text = b""
        while b"end" not in text:
            text += shown.read(4096)
    if quiet:
        assert text.strip() == b"end"
    else:
        assert b"reading a.el ... 100%" in text
        assert b"writing a.mtx ... 100%" in text
