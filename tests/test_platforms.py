"""What spbench must not assume of Linux on x86-64."""

import ctypes
import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from conftest import ROOT
from scipy import sparse

import spbench
from spbench.core import processor
from spbench.core.casts import as_doubles, changed

AS_ON_A_MAC = """
import builtins, fcntl, io, os, numpy
numpy.longdouble, numpy.clongdouble = numpy.float64, numpy.complex128
for name in ("sched_getaffinity", "memfd_create", "O_TMPFILE"):
    vars(os).pop(name, None)
vars(fcntl).pop("F_SETPIPE_SZ", None)

def hiding(function):
    def call(path=".", *arguments, **keywords):
        if str(path).startswith(("/proc", "/sys")):
            raise FileNotFoundError(2, "No such file or directory", path)
        return function(path, *arguments, **keywords)
    return call

builtins.open = io.open = hiding(io.open)
os.stat, os.scandir = hiding(os.stat), hiding(os.scandir)
from spbench.cli.main import main
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "spmv matrices/poisson.mtx --cold --iters=1 --plugin=mine=examples/plugins/kernels.py",
        "reduce matrices/poisson.mtx --monoid=min,max --iters=1",
        "convert matrices/poisson.mtx {}/columns.npz --layout=csc --memory=512M",
    ],
)
def test_commands_run_without_what_only_linux_has(words, tmp_path):
    command = sys.executable, "-c", AS_ON_A_MAC, *words.format(tmp_path).split()
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def system(monkeypatch, tmp_path):
    monkeypatch.setattr(processor, "CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(processor, "CACHES", tmp_path / "cache")
    return tmp_path


def test_macos_is_asked_through_sysctl(system, monkeypatch):
    known = {
        b"machdep.cpu.brand_string": b"Apple M2\0",
        b"hw.l2cachesize": (4 << 20).to_bytes(8, "little"),
        b"hw.perflevel0.l2cachesize": (16 << 20).to_bytes(4, "little"),
    }

    class Library:
        def sysctlbyname(self, name, answer, size, new, new_size):
            if name not in known:
                return -1
            ctypes.memmove(answer, known[name], len(known[name]))
            size._obj.value = len(known[name])
            return 0

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(ctypes, "CDLL", lambda _: Library())
    assert processor.cpu_name.__wrapped__() == "Apple M2"
    assert processor.largest_cache.__wrapped__() == 16 << 20


@pytest.mark.skipif(sys.platform != "linux", reason="macOS would name its CPU")
def test_an_arm_core_is_known_by_its_numbers(system):
    (system / "cpuinfo").write_text("CPU implementer\t: 0x41\nCPU part\t: 0xd40\n")
    assert processor.cpu_name.__wrapped__() == f"{os.uname().machine} 0x41 0xd40"
    assert processor.largest_cache.__wrapped__() == 0


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_two_doubles_hold_any_integer(dtype):
    limits = np.iinfo(dtype)
    drawn = np.random.default_rng(0).integers(limits.min, limits.max, 500, dtype, endpoint=True)
    values = np.concatenate([drawn, drawn >> 10, np.array([limits.min, limits.max, 0, 1], dtype)])
    nearest, rest = as_doubles(values)
    assert [
        Fraction(a) + Fraction(b) for a, b in zip(nearest, rest, strict=True)
    ] == values.tolist()
    rounded = [float(value) != value for value in values.tolist()]
    assert changed(values, values.astype(np.float64)).tolist() == rounded


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (2**63 - 1, 2.0**63),
        (2**62 + 1, 2**62 + 2),
        (1e300 + 1e-300j, 1e300 + 2e-300j),
        (1.7e308 + 1.7e308j, 1.7e308 + 1.699999999999e308j),
    ],
)
def test_diff_is_exact_with_no_long_double(spb, tmp_path, left, right):
    paths = tmp_path / "left.npz", tmp_path / "right.npz"
    for path, value in zip(paths, (left, right), strict=True):
        spbench.write(path, sparse.coo_array([[value]]))
    spb("diff", *paths, code=1)
    spb("diff", *paths, "--rtol=1e-9")
