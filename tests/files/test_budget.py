"""A result is the same at every budget, and a job keeps to its own."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import anndata
import h5py
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import spbench
from spbench.cli.main import main
from spbench.core.budget import Budget, parse_size, within_budget
from spbench.files.flow import partitions, storage


@contextmanager
def tiny_budget(batch, held_bytes=0):
    """Two buckets to a level make even a tiny matrix spill several times over."""
    whole = Budget.largest_batch
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Budget, "largest_batch", lambda own, *given: batch if own.total else whole(own, *given)
        )
        patch.setattr(
            Budget,
            "may_hold",
            lambda own, size: not own.total or sum(own.held.copy().values()) + size <= held_bytes,
        )
        patch.setattr(partitions, "_MOST_BUCKETS", 2)
        yield


@st.composite
def tuples(draw):
    """Sums of these values depend on their order. The tuples may be sorted, or only their start."""
    side = draw(st.sampled_from([1, 3, 9, 40]))
    index, value = st.integers(0, side - 1), st.sampled_from([1.0, -0.0, 0.1, 3.0, 1e16, -1e16])
    items = draw(
        st.lists(
            st.tuples(index, index, value),
            max_size=60,
            unique_by=draw(st.sampled_from([None, lambda item: item[:2]])),
        )
    )
    key = draw(
        st.sampled_from([lambda item: item[:2], lambda item: item[0], lambda item: item[1::-1]])
    )
    count = draw(st.sampled_from([0, len(items), max(len(items) - 2, 0)]))
    return side, sorted(items[:count], key=key) + items[count:]


def write_mtx(path, side, items, symmetry="general"):
    lines = [f"%%MatrixMarket matrix coordinate real {symmetry}", f"{side} {side} {len(items)}"]
    path.write_text("\n".join(lines + [f"{i + 1} {j + 1} {value!r}" for i, j, value in items]))
    return path


def bits(path):
    matrix = spbench.read(path)
    return matrix.shape, matrix.row.tolist(), matrix.col.tolist(), matrix.data.tobytes()


OUTPUTS = {
    **{
        name: {}
        for name in (
            "m.mtx",
            "m.csv.gz",
            "m.parquet",
            "m.npz",
            "m.h5",
            "m.h5ad",
            "m.petsc",
            "m.csr",
            "m.mat",
        )
    },
    "columns.npz": {"layout": "csc"},
    "columns.mtx": {"layout": "csc", "transpose": True, "dup": "second"},
    "packed.npz": {"layout": "coo", "compress": True, "type": "fp32"},
    "packed.h5ad": {"layout": "csc", "compress": True},
    "arrays": {"to": "npy"},
    "cells": {"to": "10x"},
    "half.h5": {"symmetrize": True, "pattern": True, "symmetric": True, "layout": "csc"},
    "m.graph": {"symmetrize": True, "pattern": True, "drop_diagonal": True},
    "m.smtx": {"pattern": True},
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", OUTPUTS)
@given(tuples(), st.integers(1, 12), st.sampled_from([0, 100, 10**6]), st.sampled_from([1, 3]))
@settings(max_examples=15)
def test_each_format_is_written_and_read_alike_at_every_budget(
    tmp_path_factory, name, matrix, batch, held, threads
):
    whole, small = tmp_path_factory.mktemp("whole"), tmp_path_factory.mktemp("small")
    source = write_mtx(whole / "source.mtx", *matrix)
    spbench.convert(source, whole / name, **OUTPUTS[name])
    spbench.convert(whole / name, whole / "back.npz")
    with tiny_budget(batch, held):
        spbench.convert(source, small / name, threads=threads, **OUTPUTS[name])
        spbench.convert(small / name, small / "back.npz", threads=threads)
    assert bits(small / name) == bits(whole / name)
    assert bits(small / "back.npz") == bits(whole / "back.npz")
    assert {path.name for path in small.iterdir()} == {name, "back.npz"}


@given(tuples(), st.integers(1, 12), st.booleans())
def test_duplicates_fold_in_the_order_of_the_input(tmp_path_factory, matrix, batch, is_huge):
    side, items = matrix
    scale = 2**56 if is_huge else 1
    items = [(i * scale, j * scale, value) for i, j, value in items]
    folder, sums = tmp_path_factory.mktemp("fold"), {}
    for i, j, value in items:
        sums[i, j] = sums[i, j] + value if (i, j) in sums else value
    with tiny_budget(batch):
        spbench.convert(
            write_mtx(folder / "a.mtx", side * scale, items), folder / "b.mtx", quiet=True
        )
    _, rows, cols, values = bits(folder / "b.mtx")
    assert list(zip(rows, cols, strict=True)) == sorted(sums)
    assert values == np.array([sums[place] for place in sorted(sums)]).tobytes()


@pytest.mark.slow
@given(tuples(), tuples(), st.integers(1, 12), st.sampled_from(["general", "symmetric"]))
@settings(max_examples=40)
def test_info_diff_and_tables_say_the_same_at_every_budget(
    spb, tmp_path_factory, one, other, batch, symmetry
):
    folder, side = tmp_path_factory.mktemp("commands"), max(one[0], other[0])
    left, right = (
        write_mtx(folder / "a.mtx", side, one[1], symmetry),
        write_mtx(folder / "b.mtx", side, other[1]),
    )
    edges = folder / "edges.el"
    edges.write_text("# Undirected graph\n" + "".join(f"{i} {j}\n" for i, j, _ in one[1]))
    commands = [
        ["info", left, "--format=json"],
        ["info", right, "--picture"],
        ["diff", left, right],
        ["diff", right, right],
        ["convert", edges, "-", "--compact-ids", folder / "ids"],
        ["convert", right, "-", "--row-ids", folder / "ids"],
        ["concat", left, right, "-o", "-"],
        *(
            ["reduce", right, "--axis", axis, "--monoid=sum,count,max", "--table=-"]
            for axis in ("rows", "cols")
        ),
    ]

    def answers():
        runs = [
            CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
            for words in commands
        ]
        return [(run.exit_code, run.stdout) for run in runs]

    expected = answers()
    with tiny_budget(batch):
        assert answers() == expected


def test_a_symmetric_matrix_is_known_and_a_late_comment_is_kept(spb, tmp_path):
    source = write_mtx(
        tmp_path / "a.mtx", 9, [(i, j, i * j + 1.0) for i in range(9) for j in range(9)]
    )
    source.write_text(source.read_text() + "\n%the end\n")
    with tiny_budget(4):
        assert json.loads(spb("info", source, "--format=json").stdout)["symmetry"] == "symmetric"
        spb("convert", source, tmp_path / "b.mtx")
    assert (tmp_path / "b.mtx").read_text().splitlines()[1:3] == ["%the end", "9 9 81"]


def test_tuples_in_order_never_reach_the_disk(tmp_path, monkeypatch):
    items = [(i, j, 1.0) for i in range(30) for j in (5, 2, 7)]
    monkeypatch.delattr(storage, "SpillFile")
    with tiny_budget(8):
        spbench.convert(write_mtx(tmp_path / "a.mtx", 30, items), tmp_path / "b.npz")
    assert sparse.load_npz(tmp_path / "b.npz").indices.tolist() == [2, 5, 7] * 30


@pytest.mark.parametrize("ending", ["mtx", "npz", "h5ad", "parquet", "petsc"])
def test_a_pipe_is_read_once(spb, tmp_path, ending):
    source = tmp_path / f"a.{ending}"
    spb("convert", "matrices/poisson.mtx", source)
    with tiny_budget(50):
        spb("convert", "-", tmp_path / "b.npz", "--transpose", input=source.read_bytes())
    spb("diff", "matrices/poisson.mtx", tmp_path / "b.npz")


@pytest.mark.slow
@pytest.mark.parametrize(
    "storing",
    [
        {},
        {"chunks": (1000,)},
        {"compression": "gzip"},
        {"compression": "gzip", "shuffle": True},
        {"compression": "lzf"},
    ],
    ids=str,
)
def test_large_hdf5_arrays_are_read_however_they_are_stored(spb, tmp_path, storing):
    matrix = sparse.random_array((300, 400), density=0.3, format="csr", rng=0)
    anndata.AnnData(matrix, layers={"dense": matrix.toarray()}).write_h5ad(tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "a") as file:
        for path, dtype in ("X/data", ">f8"), ("X/indices", "u4"), ("layers/dense", "f8"):
            array = file.pop(path)[()].astype(dtype)
            file.create_dataset(
                path,
                data=array,
                **(storing if array.ndim == 1 else {"compression": storing.get("compression")}),
            )
    for member in ("X", "dense"):
        with tiny_budget(7001):
            spb("convert", tmp_path / "a.h5ad", tmp_path / "b.npz", "--member", member)
        assert (sparse.load_npz(tmp_path / "b.npz") != matrix).nnz == 0
        assert (spbench.read(tmp_path / "a.h5ad", member=member) != matrix).nnz == 0


def test_sizes_are_read_as_people_write_them(spb):
    assert list(map(parse_size, ["512M", "4g", "1.5 GiB", "2KB", 100])) == [
        2**29,
        2**32,
        3 * 2**29,
        2048,
        100,
    ]
    assert "512M or 4G" in spb("info", "matrices/ring.mtx", "--memory=lots", code=2).stderr


def test_what_cannot_go_to_disk_is_refused_with_the_size_that_it_needs(spb, tmp_path):
    source = write_mtx(tmp_path / "a.mtx", 20_000_000, [(0, 0, 1.0)])
    words = "convert", source, tmp_path / "b.npz"
    assert "needs --memory 112M" in spb(*words, "--memory=1M", code=2).stderr
    assert (
        "20,000,000 rows, this needs --memory 265M" in spb(*words, "--memory=200M", code=2).stderr
    )
    assert "--tmpdir must be" in spb(*words, "--tmpdir", tmp_path / "none", code=2).stderr
    assert "are for --table" in spb("reduce", source, "--memory=1G", code=2).stderr


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A file whose tuples take more than the budget that its tests give."""
    draw, side, count = np.random.default_rng(0), 50_000, 12_000_000
    places = draw.integers(0, side, (2, count), np.int32)
    matrix = sparse.coo_array((draw.integers(1, 99, count), tuple(places)), (side, side))
    path = tmp_path_factory.mktemp("large") / "large.npz"
    sparse.save_npz(path, matrix, compressed=False)
    return path


def command(*words):
    return [sys.executable, "-m", "spbench", *map(str, words), "--memory=150M", "--threads=2"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    "words",
    [
        "convert IN m.h5ad --layout=csc",
        "info IN",
        "diff IN IN",
        "reduce IN --axis=cols --table=t.csv",
    ],
)
def test_a_large_job_keeps_within_its_memory(large, tmp_path, words):
    """A child's own count of its peak starts from its parent's, so it tells the true one itself."""
    code = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read())); "
    code += "from spbench.cli.main import main; main()"
    arguments = command(*words.replace("IN", str(large)).split())[3:]
    run = subprocess.run(
        [sys.executable, "-c", code, *arguments], cwd=tmp_path, capture_output=True, check=True
    )
    assert int(re.search(rb"VmHWM:\s*(\d+)", run.stdout)[1]) <= 150 * 1024
    if words.startswith("convert"):
        written = anndata.read_h5ad(tmp_path / "m.h5ad").X
        assert (written != sparse.load_npz(large).tocsc()).nnz == 0


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_spilled_files_vanish_with_a_killed_process(large, tmp_path):
    (spill := tmp_path / "spill").mkdir()
    with subprocess.Popen(command("convert", large, tmp_path / "m.mtx", "--tmpdir", spill)) as job:

        def is_spilling():
            with suppress(OSError):
                return any(
                    path.readlink().is_relative_to(spill)
                    for path in Path(f"/proc/{job.pid}/fd").iterdir()
                )

        while job.poll() is None and not is_spilling():
            time.sleep(0.005)
        job.kill()
    assert job.returncode == -signal.SIGKILL
    assert not list(spill.iterdir())


def test_a_full_disk_leaves_the_old_output(large, tmp_path):
    (output := tmp_path / "m.npz").write_text("old")
    run = subprocess.run(
        command("convert", large, output),
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)),
    )
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert f"cannot write temporary files in {tmp_path}" in run.stderr
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {output: "old"}


def test_a_disk_that_is_too_small_is_known_early(spb, tmp_path, monkeypatch):
    monkeypatch.setattr(
        os, "statvfs", lambda _: SimpleNamespace(f_blocks=9, f_bavail=1, f_frsize=512)
    )
    message = spb("convert", "matrices/poisson.mtx", tmp_path / "m.npz", code=2).stderr
    assert "8,644 bytes are needed, and the disk has 512 left" in message


def test_the_function_takes_the_flags_as_keywords(tmp_path):
    source = write_mtx(tmp_path / "a.mtx", 2, [(0, 1, 1.5), (0, 1, 2.5)])
    with pytest.warns(UserWarning, match="merged, by max, 1 duplicate"):
        spbench.convert(source, tmp_path / "b.npz", dup="max", transpose=True, memory="200M")
    assert sparse.load_npz(tmp_path / "b.npz").toarray().tolist() == [[0, 0], [2.5, 0]]
    with pytest.raises(ValueError, match="give lossy=True"):
        spbench.convert(source, tmp_path / "b.npz", type="int8")
    with pytest.raises(TypeError, match="Did you mean 'layout'"):
        spbench.convert(source, tmp_path / "b.npz", layot="csc")
    with pytest.raises(ValueError, match=r"(?s)gone.mtx.*converted 1 of 2"):
        spbench.convert([source, tmp_path / "gone.mtx"], tmp_path / "all", to="npz")


@pytest.mark.parametrize("held", [0, 10**9])
@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        *(
            (dtype, [low, low + span])
            for dtype in ("i4", "i8")
            for low in (-70_000, 3)
            for span in (255, 256, 65_535, 65_536)
        ),
        *(
            ("i8", values)
            for values in ([-5, 2**32 - 6], [-(2**63), 2**63 - 1], [2**63 - 9, 2**63 - 1])
        ),
        *(
            (dtype, [1, other])
            for dtype in ("f4", "f8")
            for other in (0, -0.0, 0.5, -1, 255, 256, 65_535, 65_536, np.nan, -np.inf)
        ),
    ],
)
def test_a_kept_array_comes_back_bit_for_bit(tmp_path, dtype, values, held):
    array = np.tile(np.array(values, dtype), 50_000)
    with tiny_budget(1, held), within_budget(None, tmp_path, 1):
        kept = storage.SpooledArray(array.dtype)
        kept.append(array)
        kept.append(array)
        assert kept[3:-1].tobytes() == np.tile(array, 2)[3:-1].tobytes()
