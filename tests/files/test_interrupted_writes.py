"""A signal or a full disk part-way through a write leaves the old file, and nothing else."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import spbench
from spbench.files.formats.registry import FORMATS
from spbench.files.io.codecs import CODECS

SPBENCH = sys.executable, "-m", "spbench"
WRITTEN = [kind for kind in FORMATS.values() if kind.layouts]
NAMES = [f"m.{kind.suffixes.split('|')[0]}" for kind in WRITTEN]
OUTPUTS = [
    *(name for name in NAMES if name != "m.graph"),
    "m.graph --symmetrize --drop-diagonal --pattern",
    *(f"m.{kind.suffixes.split('|')[0]} --compress" for kind in WRITTEN if kind.compresses),
    *(f"m.mtx{suffix}" for suffix in CODECS),
]

# Converts again and again, and meets the fault each time at another byte of the draft.
FAILING_CONVERSIONS = """
import io, os, resource, signal, sys
from pathlib import Path
from unittest.mock import patch
from spbench.cli.main import main

fault, source, name, *flags = sys.argv[1:]

def convert():
    return main(["convert", source, name, "--lossy", *flags], standalone_mode=False)

def full(limit):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    code = convert()
    resource.setrlimit(resource.RLIMIT_FSIZE, before)
    return code

def interrupt(limit):
    command = os.getpid()  # HDF5 is written by a child.

    class Draft(io.FileIO):
        interrupted = False

        def write(self, content):
            count = super().write(content)
            if self.tell() > limit and not self.interrupted:
                self.interrupted = True
                os.kill(command, signal.SIGINT)
            return count

    def open_file(path, mode):
        return io.BufferedRandom(Draft(path, mode)) if "x" in mode else open(path, mode)

    with patch.object(Path, "open", open_file):
        return convert()

assert not convert()
size = Path(name).stat().st_size
for limit in (0, 100, size // 3, size * 9 // 10, size - 1):
    Path(name).write_bytes(b"old")
    code = full(limit) if fault == "full" else interrupt(limit)
    print(code, Path(name).read_bytes() == b"old", os.listdir() == [name])
"""


def random_matrix(path, count):
    draw = np.random.default_rng(0)
    rows, cols = draw.integers(0, 50_000, (2, count))
    spbench.write(path, sparse.csr_array((draw.random(count), (rows, cols))))
    return path


@pytest.fixture(scope="module")
def medium(tmp_path_factory):
    return random_matrix(tmp_path_factory.mktemp("medium") / "m.npz", 70_000)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return random_matrix(tmp_path_factory.mktemp("large") / "m.h5", 1_000_000)


@pytest.mark.slow
@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize(("fault", "code"), [("full", 2), ("interrupt", 130)])
def test_every_writer_and_codec_fails_cleanly(output, fault, code, medium, tmp_path):
    command = sys.executable, "-c", FAILING_CONVERSIONS, fault, medium, *output.split()
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.stdout.splitlines() == [f"{code} True True"] * 5, done.stderr
    assert done.returncode == 0
    errors = [line for line in done.stderr.splitlines() if not line.startswith("note:")]
    full = f"error: cannot write {output.split()[0]}: File too large"
    assert errors == ([full] * 5 if fault == "full" else [])


class InterruptAtLine:
    """A tracer that sends Ctrl-C when zipfile first reaches the line `target`."""

    def __init__(self, target):
        self.target = target
        self.lines_run = set()

    def __call__(self, frame, event, argument):
        # Python ignores an exception in a finalizer, so no code can act on a Ctrl-C there.
        in_finalizer = "__del__" in (frame.f_code.co_name, frame.f_back.f_code.co_name)
        if frame.f_code.co_filename != zipfile.__file__ or in_finalizer:
            return None
        if event == "line" and frame.f_lineno not in self.lines_run:
            self.lines_run.add(frame.f_lineno)
            if frame.f_lineno == self.target:
                signal.raise_signal(signal.SIGINT)
        return self


@pytest.mark.slow
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_at_any_line_of_zipfile_ends_the_writing_of_npz(spb, tmp_path):
    source = random_matrix(tmp_path / "source.mtx", 3)
    output = tmp_path / "m.npz"

    def convert(tracer, code):
        previous = sys.gettrace()
        sys.settrace(tracer)
        try:
            return spb("convert", source, output, "--compress", code=code)
        finally:
            sys.settrace(previous)

    uninterrupted = InterruptAtLine(None)
    convert(uninterrupted, code=0)
    assert len(uninterrupted.lines_run) > 100
    output.write_bytes(b"old")
    for target in uninterrupted.lines_run:
        assert convert(InterruptAtLine(target), code=130).stderr == ""
        assert output.read_bytes() == b"old"
        assert set(tmp_path.iterdir()) == {source, output}


def signalled_while_writing(command, folder, number):
    """Returns the exit status and standard error."""

    def has_begun():
        return any(path.stat().st_size for path in folder.glob(".spbench-*"))

    def no_core_file():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(number, signal.SIG_DFL)  # A background job ignores some.

    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, preexec_fn=no_core_file, **options) as run:
        while not has_begun():
            assert run.poll() is None
            time.sleep(0.002)
        run.send_signal(number)
        return run.wait(120), run.stderr.read()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "status"),
    [
        (signal.SIGINT, 130),
        (signal.SIGTERM, 130),
        (signal.SIGHUP, -signal.SIGHUP),
        (signal.SIGQUIT, -signal.SIGQUIT),
    ],
)
def test_a_signal_leaves_a_file_that_is_converted_in_place(number, status, large, tmp_path):
    (tmp_path / "m.h5").write_bytes(large.read_bytes())
    command = *SPBENCH, "convert", "m.h5", "m.h5", "--compress"
    assert signalled_while_writing(command, tmp_path, number) == (status, b"")
    assert (tmp_path / "m.h5").read_bytes() == large.read_bytes()
    assert [path.name for path in tmp_path.iterdir()] == ["m.h5"]


def test_sigterm_leaves_no_draft_of_the_python_function(large, tmp_path):
    script = f"import spbench; spbench.write('m.mtx.bz2', spbench.read({str(large)!r}))"
    status = signalled_while_writing([sys.executable, "-c", script], tmp_path, signal.SIGTERM)
    assert status == (-signal.SIGTERM, b"")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_nohup_is_respected(large, tmp_path):
    command = "nohup", *SPBENCH, "convert", large, "m.h5", "--compress"
    assert signalled_while_writing(command, tmp_path, signal.SIGHUP) == (0, b"")
    assert (spbench.read(tmp_path / "m.h5") != spbench.read(large)).nnz == 0


def test_sighup_leaves_no_temporary_folder(tmp_path):
    command = *SPBENCH, "write", "--gen", "rmat:12", "--iters", "1000000"
    with subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as run:
        while not list(tmp_path.glob("spbench-*/*")):
            assert run.poll() is None
            time.sleep(0.01)
        run.send_signal(signal.SIGHUP)
        assert run.wait(60) == -signal.SIGHUP
    assert not list(tmp_path.iterdir())


def test_writing_leaves_the_signal_handlers_as_they_were(tmp_path):
    before = {number: signal.getsignal(number) for number in signal.valid_signals()}
    spbench.read(random_matrix(tmp_path / "m.h5", 10))
    assert {number: signal.getsignal(number) for number in before} == before


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize(
    "output",
    ["out --to npy", "out --to 10x", "m.npz --compact-ids ids.gz", "m.h5 --compact-ids ids"],
)
@pytest.mark.parametrize("count", [300, 70_000])
def test_a_limit_just_short_of_any_file_leaves_all_the_old_ones(
    spb, tmp_path, monkeypatch, output, count
):
    sources = [random_matrix(tmp_path / f"{size}.npz", size) for size in (count, 5)]
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    spb("convert", sources[0], *output.split())
    sizes = set(map(len, contents(folder).values()))
    spb("convert", sources[1], *output.split())
    before, limits = contents(folder), resource.getrlimit(resource.RLIMIT_FSIZE)
    for size in sizes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size - 1, limits[1]))
        try:
            refusal = spb("convert", sources[0], *output.split(), code=2).stderr
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert "File too large" in refusal and contents(folder) == before


def test_ids_that_cannot_be_finished_leave_the_old_matrix(spb, tmp_path, medium):
    (output := tmp_path / "m.npz").write_bytes(b"old")
    (ids := tmp_path / "ids.gz").symlink_to("/dev/full")
    assert "No space" in spb("convert", medium, output, "--compact-ids", ids, code=2).stderr
    assert output.read_bytes() == b"old"


@pytest.mark.parametrize(("output", "syncs"), [("m.npz", 1), ("out --to npy", 5)])
def test_what_replaces_a_file_is_synced_first(spb, tmp_path, monkeypatch, medium, output, syncs):
    monkeypatch.chdir(tmp_path)
    synced = []
    monkeypatch.setattr(
        os, "fsync", lambda file: synced.append(str(Path(f"/dev/fd/{file}").readlink()))
    )
    for _ in range(2):
        spb("convert", medium, *output.split())
    assert len(synced) == syncs and all(".spbench-" in name for name in synced)


def test_ctrl_c_waits_for_the_old_folder_to_be_removed(spb, tmp_path, monkeypatch, medium):
    def interrupted(path, remove=shutil.rmtree):
        signal.raise_signal(signal.SIGINT)
        remove(path)

    spb("convert", medium, tmp_path / "out", "--to=npy")
    monkeypatch.setattr(shutil, "rmtree", interrupted)
    spb("convert", medium, tmp_path / "out", "--to=npy", code=130)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["worker", "suite"])
def test_a_killed_suite_leaves_no_temporary_folder(tmp_path, victim):
    (temporary := tmp_path / "tmp").mkdir()
    lines = (
        'op = "write"',
        'matrices = "rmat:12"',
        "iters = 1000000",
        f"timeout = {5 if victim == 'worker' else 99}",
    )
    (tmp_path / "s.toml").write_text("\n".join(lines))
    options = {"cwd": tmp_path, "env": os.environ | {"TMPDIR": str(temporary)}}
    with subprocess.Popen([*SPBENCH, "suite", "s.toml"], **options) as run:
        while not list(temporary.rglob("*.mtx")):
            assert run.poll() is None
            time.sleep(0.01)
        if victim == "suite":
            run.kill()
    deadline = time.monotonic() + 10
    while list(temporary.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [os.abort, lambda: sum(itertools.count())], ids=["crash", "hang"])
def test_hdf5_that_crashes_or_hangs_is_a_damaged_file(spb, monkeypatch, tmp_path, fault):
    path = random_matrix(tmp_path / "m.h5", 10)
    monkeypatch.setattr("spbench.files.formats.hdf5.files._LEAST_SECONDS", 1)
    monkeypatch.setattr("h5py.File", lambda *_: fault())
    assert "the file is damaged" in spb("info", path, code=2).stderr
