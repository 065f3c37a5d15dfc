"""Compressed files with several streams, padding or damage."""

import io
import random

import pytest

import spbench
from spbench.files.flow.faults import FormatError
from spbench.files.io.codecs import CODECS, compressing, decompressed
from spbench.files.io.streams import Input
from spbench.files.read.opening import read_stored

every_codec = pytest.mark.parametrize("suffix", CODECS)


def packed(suffix, content):
    file = io.BytesIO()
    with compressing(file, suffix) as stream:
        stream.write(content)
    return file.getvalue()


def unpacked(content):
    return decompressed(Input(io.BytesIO(content))).readall()


def edges(count, seed=0):
    draw = random.Random(seed).randrange
    return "".join(f"{draw(10**6)} {draw(10**6)}\n" for _ in range(count)).encode()


@every_codec
def test_every_stream_is_read(suffix):
    parts = [edges(30_000), b"", edges(1), b"1 1\n" * 600_000, *[edges(3)] * 200]
    assert unpacked(b"".join(packed(suffix, part) for part in parts)) == b"".join(parts)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz"])
@pytest.mark.parametrize("zeros", [4, 512, 300_000])
def test_padding_hides_no_stream(suffix, zeros):
    parts = [edges(100, seed) for seed in range(3)]
    content = b"".join(packed(suffix, part) + bytes(zeros) for part in parts)
    assert unpacked(content) == b"".join(parts)


def test_the_skippable_frames_of_pzstd_are_skipped():
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0size"
    assert unpacked((skippable + packed(".zst", b"1 2\n")) * 2) == b"1 2\n1 2\n"


@every_codec
@pytest.mark.parametrize("tail", [b"x", b"3 4\n" * 10, b"\0\0\0\0garbage after padding"])
def test_trailing_garbage_is_refused(suffix, tail):
    with pytest.raises(FormatError, match="cannot read it"):
        unpacked(packed(suffix, edges(10)) + tail)


@every_codec
def test_a_later_stream_that_is_cut_off_is_refused(suffix):
    first, second = packed(suffix, edges(10)), packed(suffix, edges(10, seed=1))
    for length in range(1, len(second)):
        with pytest.raises(FormatError, match="cannot read it"):
            unpacked(first + second[:length])


@every_codec
def test_no_flipped_bit_changes_the_content(suffix):
    parts = edges(20), edges(20, seed=1)
    content = b"".join(packed(suffix, part) for part in parts)
    refused = 0
    for position in range(6, len(content)):  # The first bytes tell that it is compressed.
        damaged = bytearray(content)
        damaged[position] ^= 1 << position % 8
        try:
            assert unpacked(damaged) == b"".join(parts)
        except FormatError:
            refused += 1
    assert refused > 0.9 * len(content)


@every_codec
def test_an_edge_list_keeps_its_later_streams(suffix, tmp_path, spb):
    path = tmp_path / f"graph.el{suffix}"
    first, second = packed(suffix, b"0 1\n1 2\n"), packed(suffix, b"2 3\n3 0\n")
    path.write_bytes(first + second)
    assert read_stored(path).tuples.count == 4
    path.write_bytes(first + b"?" + second[1:])
    assert f"{path}: cannot read it" in spb("info", path, code=2).stderr


def test_the_checksum_is_reached_though_the_reader_stops_early(tmp_path, spb):
    """The reader of Harwell-Boeing skips whatever follows the values."""
    sizes = "".join(f"{number:14}" for number in (1, 1, 1, 0))
    lines = ["title", "".join(f"{number:14}" for number in (2, 1, 1, 0, 0))]
    lines += [f"{'PUA':14}{sizes}", f"{'(2I4)':16}{'(1I4)':16}", "   1   2", "   1"]
    content = bytearray(packed(".gz", "\n".join(lines).encode() + b"\n" * 400_000))
    (tmp_path / "m.rb.gz").write_bytes(content)
    assert spbench.read(tmp_path / "m.rb.gz").nnz == 1
    content[-6] ^= 1
    (tmp_path / "m.rb.gz").write_bytes(content)
    assert "CRC check failed" in spb("info", tmp_path / "m.rb.gz", code=2).stderr
