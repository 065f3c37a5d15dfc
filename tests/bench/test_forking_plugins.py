"""Nothing that a plugin forks outlives it, or hides its end."""

import json
import os
import select
import signal
import subprocess
import sys

import pytest

FORKING = """
import os, signal, time

def csr2coo(p):
    if os.fork() == 0:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        time.sleep(100)
        os._exit(0)
    print("forked", flush=True)
    {then}
"""


def start(tmp_path, text, *flags):
    (tmp_path / "plugin.py").write_text(text)
    command = sys.executable, "-m", "spbench", "csr2coo", "--gen=rmat:3", "--format=json"
    return subprocess.Popen(
        [*command, "--iters=1", "--plugin=mine=plugin.py", *flags],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def all_have_ended(run):
    """Every process that spbench starts holds its standard error open."""
    while select.select([run.stderr], [], [], 30)[0]:
        if not os.read(run.stderr.fileno(), 4096):
            return True
    return False


@pytest.mark.slow
@pytest.mark.parametrize(
    ("then", "status", "timeout"),
    [
        ("os._exit(3)", "crashed", 60),
        ("os.kill(os.getpid(), signal.SIGKILL)", "crashed", 60),
        ("raise NotImplementedError", "not_implemented", 60),
        ("time.sleep(100)", "timeout", 0.5),
    ],
)
def test_a_plugin_that_forks_gets_its_true_status_and_leaves_nothing(
    then, status, timeout, tmp_path
):
    with start(tmp_path, FORKING.format(then=then), f"--timeout={timeout}") as run:
        assert json.load(run.stdout)["results"][0]["status"] == status
        assert all_have_ended(run)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_when_spbench_is_killed(number, tmp_path):
    with start(tmp_path, FORKING.format(then="time.sleep(100)"), "--timeout=100") as run:
        assert b"forked\n" in run.stderr
        run.send_signal(number)
        assert all_have_ended(run)
