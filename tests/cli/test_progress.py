"""-q, and the share that a long read or write shows."""

import os
import pty
import re
import subprocess
import sys
import tarfile
from collections import defaultdict
from contextlib import suppress
from itertools import groupby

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


@pytest.mark.slow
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


def on_a_terminal(*words):
    """All that the command draws on standard error, with no pause between two drawings."""
    code = "from spbench.cli import main, streams; streams._SECONDS_BETWEEN_DRAWS = 0; main.main()"
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen([sys.executable, "-c", code, *words], stderr=terminal, env=environment):
        os.close(terminal)
        text = b""
        with os.fdopen(screen, "rb", 0) as shown, suppress(OSError):
            while more := shown.read(4096):
                text += more
    return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", text.decode())


def steps_in(text):
    return [step for step, _ in groupby(re.findall(r"([^\r\n]+) \.\.\.", text))]


def test_a_terminal_shows_the_share(here):
    (here / "a.el").write_text("0 1\n")
    assert not on_a_terminal("convert", "a.el", "a.mtx", "-q")
    text = on_a_terminal("convert", "a.el", "a.mtx")
    assert "reading a.el ... [################] 100%, 4 bytes, " in text
    assert "writing a.mtx ... [################] 100%, 16 bytes, " in text


@pytest.mark.slow
def test_a_terminal_shows_each_stage_of_symmetrizing(here):
    write_matrix("a.npz", generate("rmat:17", TYPES["fp64"], 0))
    text = on_a_terminal("convert", "a.npz", "b.npz", "--symmetrize")
    assert steps_in(text)[1:] == [
        "sorting",
        "symmetrizing: adding the transpose",
        "symmetrizing: sorting",
        "writing b.npz",
    ]
    assert " left" in text and "0:00:00 left" not in text


def test_a_terminal_shows_each_sample_of_an_archive_and_no_guess_from_its_first_bytes(here):
    write_matrix("a.mtx", generate("rmat:15", TYPES["fp64"], 0))
    with tarfile.open("all.tar", "w") as archive:
        for name in ("one.mtx", "two.mtx"):
            archive.add("a.mtx", name)
    text = on_a_terminal("concat", "all.tar", "-o", "b.npz")
    assert {"opening input 1 of 2", "opening input 2 of 2", "writing b.npz"} < {*steps_in(text)}
    assert not re.search(r"\] 0%[^\r\n]* left", text)


def test_a_long_message_breaks_between_words(here):
    lines = on_a_terminal("convert", ".", "b.npz").replace("\r", "\n").split("\n")
    assert max(map(len, lines)) <= 100
    assert "indptr.npy and indices.npy" in " ".join(filter(None, lines))
