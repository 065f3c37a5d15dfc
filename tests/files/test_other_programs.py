"""What other programs need of the files that spbench writes."""

import json
import shutil

import h5py
import pytest
from conftest import ROOT

from spbench.files.read.opening import read_stored


@pytest.mark.parametrize("comment", ["plain", "Größe 行列", "long " * 40_000], ids=len)
def test_the_binsparse_descriptor_is_a_terminated_string_of_fixed_length(comment, spb, tmp_path):
    source, output = tmp_path / "m.mtx", tmp_path / "m.h5"
    banner = "%%MatrixMarket matrix coordinate real general"
    source.write_text(f"{banner}\n%{comment}\n2 2 1\n1 2 3\n", "utf-8")
    spb("convert", source, output)
    with h5py.File(output) as file:
        descriptor = file.attrs["binsparse"]
        string_type = h5py.check_string_dtype(file.attrs.get_id("binsparse").dtype)
    assert (string_type.encoding, string_type.length) == ("utf-8", len(descriptor) + 1)
    assert json.loads(descriptor)["comment"].strip() == comment.strip()
    assert read_stored(output).comments == read_stored(source).comments


def test_the_smtx_size_line_has_commas(spb, tmp_path):
    (tmp_path / "m.el").write_text("0 1\n1 2\n")
    spb("convert", tmp_path / "m.el", tmp_path / "m.smtx")
    assert (tmp_path / "m.smtx").read_text().splitlines()[0] == "3, 3, 2"


def test_github_names_change_only_where_they_collide(spb, tmp_path):
    def names(*files):
        inputs = [f"--mtx={tmp_path / name}" for name in files]
        done = spb("csr2coo", *inputs, "--iters=1", "--threads=1", "--format=github")
        return [entry["name"].split(" / ", 1)[1] for entry in json.loads(done.stdout)]

    for name in ("a/m.mtx", "b c/m.mtx", "a/other.mtx"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / "matrices/ring.mtx", tmp_path / name)
    assert names("a/m.mtx", "a/other.mtx") == ["m.mtx / c x1", "other.mtx / c x1"]
    assert names("a/m.mtx", "a/other.mtx", "b c/m.mtx") == [
        "a/m.mtx / c x1",
        "other.mtx / c x1",
        "b c/m.mtx / c x1",
    ]
    assert names("a/m.mtx", "a/m.mtx") == ["m.mtx / c x1", "m.mtx / c x1 #2"]
