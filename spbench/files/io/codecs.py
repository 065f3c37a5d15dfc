"""Files that are compressed as a whole, with gzip, bzip2, xz or Zstandard."""

import io
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NamedTuple

from spbench.files.io.streams import Input

_BLOCK = 1 << 16
_LARGEST_PIECE = 1 << 20
"""A decompressor's output is copied once more, so it is taken in pieces that stay in cache."""


class _Streams(io.RawIOBase):
    """The content of all the compressed streams in a file, as `cat a.xz b.xz` or pbzip2 makes it.

    Python's own readers of bzip2 and xz take padding, or a later stream that is damaged, for the
    end of the file.
    """

    def __init__(self, source: Input, new_decompressor: Callable[[], Any], padded: bool) -> None:
        """If `padded`, zero bytes may follow a stream."""
        self._source = source
        self._new_decompressor = new_decompressor
        self._padded = padded
        self._decompressor = new_decompressor()
        self._stream_number = 1

    def readinto(self, buffer: Any) -> int:
        content = b""
        while not content:
            if self._decompressor.eof:
                compressed = self._start_of_next_stream()
                if not compressed:
                    return 0
                self._decompressor = self._new_decompressor()
                self._stream_number += 1
            elif self._decompressor.needs_input:
                compressed = self._source.read(_BLOCK)
                if not compressed:
                    raise EOFError(f"{self._stream_name()} is cut off")
            else:
                compressed = b""
            content = self._decompress(compressed, min(len(buffer), _LARGEST_PIECE))
        buffer[: len(content)] = content
        return len(content)

    def _start_of_next_stream(self) -> bytes:
        """Returns nothing at the end of the file."""
        rest: bytes = self._decompressor.unused_data or self._source.read(_BLOCK)
        if not self._padded:
            return rest
        while rest and not rest.lstrip(b"\0"):
            rest = self._source.read(_BLOCK)
        return rest.lstrip(b"\0")

    def _decompress(self, compressed: bytes, limit: int) -> bytes:
        try:
            return self._decompressor.decompress(compressed, limit)  # type: ignore[no-any-return]
        except MemoryError:
            raise
        except Exception as error:  # Each decompressor has errors of its own.
            raise OSError(f"{self._stream_name()} is damaged ({error})") from error

    def _stream_name(self) -> str:
        if self._stream_number == 1:
            return "the compressed stream"
        return f"compressed stream {self._stream_number}"


class _Nameless:
    """Hides a stream's name, because gzip would record the temporary file's name."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.write = stream.write
        self.flush = stream.flush


def _gzip() -> Any:
    """ISA-L inflates about three times as fast as zlib. Its reader checks every stream."""
    return import_module("isal.igzip")


def _zstd() -> Any:
    return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def _zstd_writer(stream: IO[bytes]) -> Any:
    """Zstandard is the only one of the four whose checksum is optional."""
    zstd = _zstd()
    return zstd.open(stream, "wb", options={zstd.CompressionParameter.checksum_flag: 1})


class Codec(NamedTuple):
    magic: tuple[bytes, ...]
    """A file starts with one of these."""
    reader: Callable[[Input], Any]
    writer: Callable[[IO[bytes]], Any]


_ZSTD_SKIPPABLE_FRAMES = [bytes([first]) + b"\x2a\x4d\x18" for first in range(0x50, 0x60)]
"""pzstd starts its files with such a frame."""

CODECS = {
    ".gz": Codec(
        (b"\x1f\x8b",),
        lambda source: _gzip().open(source, "rb"),
        lambda stream: _gzip().open(_Nameless(stream), "wb", compresslevel=2),
    ),
    ".bz2": Codec(
        (b"BZh",),
        lambda source: _Streams(source, import_module("bz2").BZ2Decompressor, padded=True),
        lambda stream: import_module("bz2").open(stream, "wb"),
    ),
    ".xz": Codec(
        (b"\xfd7zXZ\0",),
        lambda source: _Streams(source, import_module("lzma").LZMADecompressor, padded=True),
        lambda stream: import_module("lzma").open(stream, "wb", preset=1),
    ),
    ".zst": Codec(
        (b"\x28\xb5\x2f\xfd", *_ZSTD_SKIPPABLE_FRAMES),
        lambda source: _Streams(source, _zstd().ZstdDecompressor, padded=False),
        _zstd_writer,
    ),
}


def decompressed(source: Input) -> Input:
    """The source itself, if it is not compressed."""
    head = source.head()
    for codec in CODECS.values():
        if head.startswith(codec.magic):
            return Input(codec.reader(source))
    return source


@contextmanager
def compressing(stream: IO[bytes], suffix: str | None) -> Iterator[IO[bytes]]:
    if suffix is None:
        yield stream
        return
    with CODECS[suffix].writer(stream) as inner:
        yield inner


@contextmanager
def opened(path: Path, is_watched: bool = True) -> Iterator[Input]:
    """The content of a file, which may be compressed, or a named pipe."""
    with path.open("rb") as stream:
        status = os.fstat(stream.fileno())
        size = status.st_size if stat.S_ISREG(status.st_mode) else None
        source = decompressed(Input(stream, size, is_watched))
        if size is not None:
            source.reopen = partial(opened, path, is_watched=False)
        yield source
