"""Results record when they were measured, their label, and the working directory's commit."""

import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

CASE = "csr2coo", "--gen=rmat:4", "--iters=1"


def git(*words):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    return subprocess.check_output(["git", *identity, *words], text=True).strip()


@pytest.fixture(autouse=True)
def outside_a_repository(spb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")


def test_the_time_and_the_label_are_stored(results):
    before = datetime.now(UTC)
    (result,) = results(*CASE, "--label", "naïve $x$")
    assert before <= datetime.fromisoformat(result["timestamp"]) <= datetime.now(UTC)
    assert result["label"] == "naïve $x$"
    assert results(*CASE)[0]["label"] is None


def test_the_commit_is_that_of_the_working_directory(results, monkeypatch):
    def state():
        (result,) = results(*CASE)
        return result["commit"], result["dirty"]

    assert state() == (None, None)
    git("init", "-q")
    assert state() == (None, None)
    Path("kernel.c").write_text("old")
    git("add", "kernel.c")
    git("commit", "-qm", "Add a kernel")
    commit = git("rev-parse", "HEAD")
    Path("untracked.json").touch()
    assert state() == (commit, False)
    Path("kernel.c").write_text("newer")
    assert state() == (commit, True)
    monkeypatch.setenv("PATH", "")
    assert state() == (None, None)


@pytest.mark.slow
def test_a_resumed_suite_keeps_its_label_and_its_stored_cases(spb):
    def run(sizes, *flags):
        matrices = json.dumps([f"rmat:{size}" for size in sizes])
        Path("s.toml").write_text(f'matrices = {matrices}\niters = 1\n[[run]]\nop = "csr2coo"')
        done = spb("suite", "s.toml", "--resume", "--format=json", *flags)
        stored = json.loads(Path("s.results.json").read_text())["results"]
        return [result["label"] for result in stored], stored[0]["timestamp"], done.stderr

    labels, first_time, _ = run([3])
    assert labels == [None]
    assert run([3], "--label=one")[:2] == (["one"], first_time)
    assert run([3, 4])[:2] == (["one", "one"], first_time)
    labels, _, remarks = run([3, 4, 5], "--label=two")
    assert labels == ["one", "one", "two"]
    assert "stored cases keep their label: 'one'" in remarks
