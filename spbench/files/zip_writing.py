"""Writes a zip archive, as sections 4.3 and 4.5.3 of PKWARE's APPNOTE.TXT describe it.

Python's zipfile spends longer on copies and checksums than on writing, and cannot be closed after
a Ctrl-C at some of its lines.
"""

import struct
import zlib
from collections.abc import Mapping, Sequence
from typing import IO

Content = Sequence[bytes | memoryview]
"""A member's bytes, in parts."""

_LARGEST_SHORT = 2**31 - 1
"""A larger size or offset goes in a ZIP64 field, since some readers take 32 bits as signed."""
_SEE_ZIP64 = 0xFFFFFFFF
_VERSION, _MADE_ON_UNIX = 45, 3 << 8
_STORED, _DEFLATED = 0, 8
_FIRST_OF_1980 = 1 << 5 | 1
_OWNER_READS_AND_WRITES = 0o600 << 16
_BLOCK = 1 << 22
"""Ctrl-C is seen between blocks."""


def _deflated(blocks: Content) -> Content:
    compressor = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    return [*map(compressor.compress, blocks), compressor.flush()]


def _short_and_extra(*numbers: int) -> tuple[Sequence[int], bytes]:
    """The numbers as a header holds them, and the ZIP64 field that must follow it."""
    if max(numbers) <= _LARGEST_SHORT:
        return numbers, b""
    extra = struct.pack(f"<HH{len(numbers)}Q", 1, 8 * len(numbers), *numbers)
    return [_SEE_ZIP64] * len(numbers), extra


def _write_member(
    stream: IO[bytes], offset: int, name: bytes, content: Content, compress: bool
) -> tuple[int, bytes]:
    """Returns the number of bytes written, and the member's entry in the directory."""
    from isal.isal_zlib import crc32

    blocks: Content = [
        part[begin : begin + _BLOCK] for part in content for begin in range(0, len(part), _BLOCK)
    ]
    size, checksum = sum(map(len, blocks)), 0
    for block in blocks:
        checksum = crc32(block, checksum)
    if compress:
        blocks = _deflated(blocks)
    packed_size, method = sum(map(len, blocks)), _DEFLATED if compress else _STORED
    common = struct.pack("<5HI", _VERSION, 0, method, 0, _FIRST_OF_1980, checksum)

    (short_size, short_packed), extra = _short_and_extra(size, packed_size)
    lengths = struct.pack("<IIHH", short_packed, short_size, len(name), len(extra))
    header = b"PK\3\4" + common + lengths + name + extra
    for block in (header, *blocks):
        stream.write(block)

    (short_size, short_packed, short_offset), extra = _short_and_extra(size, packed_size, offset)
    lengths = struct.pack("<IIHH", short_packed, short_size, len(name), len(extra))
    start = struct.pack("<4sH", b"PK\1\2", _MADE_ON_UNIX | _VERSION)
    place = struct.pack("<3HII", 0, 0, 0, _OWNER_READS_AND_WRITES, short_offset)
    return len(header) + packed_size, start + common + lengths + place + name + extra


def write_zip(stream: IO[bytes], members: Mapping[str, Content], compress: bool) -> None:
    """The members' names are ASCII. The stream need not seek."""
    offset, directory, count = 0, b"", len(members)
    for name, content in members.items():
        written, entry = _write_member(stream, offset, name.encode(), content, compress)
        offset += written
        directory += entry
    stream.write(directory)
    size = len(directory)
    if offset > _LARGEST_SHORT:
        stream.write(struct.pack("<4sQHHII", b"PK\6\6", 44, _VERSION, _VERSION, 0, 0))
        stream.write(struct.pack("<4Q", count, count, size, offset))
        stream.write(struct.pack("<4sIQI", b"PK\6\7", 0, offset + size, 1))
        offset = _SEE_ZIP64
    stream.write(struct.pack("<4s4HIIH", b"PK\5\6", 0, 0, count, count, size, offset, 0))
