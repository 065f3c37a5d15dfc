"""The zip archives that hold .npz files."""

import io
import zipfile

import pytest

from spbench.files import zip_writing

MEMBERS = {"empty": [b""], "parts": [b"head", memoryview(bytes(range(256)) * 9)], "last": [b"z"]}


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("largest_short", [2**31 - 1, 100, 0])
def test_zipfile_reads_what_is_written(monkeypatch, compress, largest_short):
    """A low limit gives small members the ZIP64 fields of those above 2 GB."""
    monkeypatch.setattr(zip_writing, "_LARGEST_SHORT", largest_short)
    monkeypatch.setattr(zip_writing, "_BLOCK", 1000)
    stream = io.BytesIO()
    zip_writing.write_zip(stream, MEMBERS, compress)
    with zipfile.ZipFile(stream) as archive:
        found = {name: archive.read(name) for name in archive.namelist()}
    assert found == {name: b"".join(parts) for name, parts in MEMBERS.items()}
    assert (len(stream.getvalue()) < 2000) == compress
