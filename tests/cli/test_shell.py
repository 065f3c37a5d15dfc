"""spbench as a process among others: completion, signals, pipes and terminals."""

import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from conftest import ROOT

from spbench.cli.main import COMMANDS
from spbench.core.operations import OPERATIONS

SPBENCH = sys.executable, "-m", "spbench"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("csr2c", ["plain,csr2coo", "plain,csr2csc"]),
        ("csr2bsr --bl", ["plain,--block-dim"]),
        ("reduce --axis r", ["plain,rows"]),
        ("reduce --monoid mi", ["plain,min"]),
        ("build --backend c,sc", ["plain,c,scipy"]),
        ("build --type fc", ["plain,fc32", "plain,fc64"]),
        ("build --mtx ma", ["file,ma"]),
        ("info ma", ["file,ma"]),
        ("-f csr2coo --prec", ["plain,--precision"]),
    ],
)
def test_completion(line, expected):
    words = {"COMP_WORDS": f"spbench {line}", "COMP_CWORD": str(len(line.split()))}
    environment = os.environ | words | {"_SPBENCH_COMPLETE": "bash_complete"}
    assert subprocess.check_output(SPBENCH, env=environment, text=True).split() == expected


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(spb, command):
    assert f"  spbench {command}" in spb(command, "--help").stdout


@pytest.mark.slow
@pytest.mark.parametrize("command", sorted({*COMMANDS} - {"fetch", "compare", "report", "suite"}))
def test_the_examples_in_help_run_in_an_empty_folder(spb, command, tmp_path, on_path, monkeypatch):
    """Those that are left out need a network or stored results, or take minutes."""
    if command == "cache":  # Its examples clear the cache.
        monkeypatch.setenv("SPBENCH_CACHE", str(tmp_path / "cache"))
    examples = spb(command, "--help").stdout.rpartition("  Example")[2].partition("\n\n")[0]
    script = examples.partition("\n")[2]
    if command in OPERATIONS:
        script = script.replace(f"spbench {command} ", f"spbench {command} --iters 1 ")
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_copying_the_examples_replaces_no_file(spb, here):
    (here / "matrices").mkdir()
    (here / "matrices/ring.mtx").write_text("mine")
    spb("examples")
    assert (here / "matrices/ring.mtx").read_text() == "mine"
    assert (here / "examples/plugins/kernels.c").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    ["kernels", "convert matrices/poisson.mtx -", "csr2coo --gen rmat:4 --iters 1 --format json"],
)
def test_a_closed_pipe_is_no_failed_check_and_prints_no_traceback(words):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*SPBENCH, *words.split()], cwd=ROOT, stdout=writing, stderr=subprocess.PIPE, text=True
    )
    os.close(writing)
    assert done.returncode == 128 + signal.SIGPIPE
    assert not re.search("Traceback|Exception|error", done.stderr)


def test_ctrl_c_stops_a_long_run_and_keeps_what_was_measured(tmp_path):
    os.mkfifo(silent := tmp_path / "silent.mtx")
    command = *SPBENCH, "build", "--gen=rmat:4", "matrices/ring.mtx", silent, "--iters=1"
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    # Opening the pipe waits until the command has come to it.
    with subprocess.Popen(command, cwd=ROOT, text=True, **pipes) as run, silent.open("w"):
        run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
        assert "ring.mtx" in run.stdout.read()
        assert "Traceback" not in run.stderr.read()


@pytest.mark.slow
def test_a_suite_shows_one_bar_on_a_terminal(tmp_path):
    (tmp_path / "s.toml").write_text('matrices = "rmat:3"\nop = ["build", "reduce"]\niters = 1')
    ours, theirs = pty.openpty()
    shown, environment = b"", os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [*SPBENCH, "suite", "s.toml"], cwd=tmp_path, stderr=theirs, env=environment
    ) as run:
        os.close(theirs)
        with suppress(OSError):
            while text := os.read(ours, 4096):
                shown += text
    os.close(ours)
    assert run.returncode == 0
    assert all(count in shown for count in (b"1/2", b"2/2"))
    assert (tmp_path / "s.results.json").exists()
