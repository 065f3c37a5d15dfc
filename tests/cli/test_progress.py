"""-q, and the share that a long read or write shows."""

import os
import pty
import re
import subprocess
import sys
from collections import defaultdict

import pytest

from spbench.core.budget import Budget
from spbench.core.notes import shares_sent_to
from spbench.core.types import TYPES
from spbench.files.read.generators import generate
from spbench.files.write.writing import write_matrix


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


@pytest.mark.parametrize("words", ["b.mtx", "b.tsv.gz", "b.npz", "b.npz --compress"])
def test_reading_and_writing_tell_how_far_they_are(spb, tmp_path, monkeypatch, words):
    write_matrix(tmp_path / "a.mtx", generate("rmat:14", TYPES["fp64"], 0))
    monkeypatch.setattr(Budget, "batch_size", lambda *_: 10_000)
    told, (name, *flags) = defaultdict(list), words.split()
    with shares_sent_to(lambda done, total: told[total].append(done / total)):
        spb("convert", tmp_path / "a.mtx", tmp_path / name, *flags)
    read, written = told[(tmp_path / "a.mtx").stat().st_size], told[list(told)[-1]]
    assert read == sorted(read)
    for shares in (read, written):
        assert shares[-1] == 1
        assert any(0.2 < share < 0.8 for share in shares)


@pytest.mark.parametrize("op", ["read", "write"])
def test_no_share_is_told_from_a_timed_call(spb, op):
    def count_told(iterations):
        shares = []
        with shares_sent_to(lambda *share: shares.append(share)):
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
        assert b"reading a.el ... [################] 100%, 4 bytes, " in text
        assert re.search(rb"writing a.mtx ... \[#+\] 100%, 16 bytes, .*/s, 0:00:00 left", text)
