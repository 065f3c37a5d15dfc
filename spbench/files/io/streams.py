"""Files and pipes as streams of bytes: looking ahead, and lines."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from typing import IO, Any

from spbench.core.budget import budget
from spbench.core.notes import share_listener
from spbench.files.flow.faults import FormatError
from spbench.files.flow.original import Original
from spbench.files.flow.storage import SpillFile

LONGEST_LINE = 1 << 20
_BLOCK = 1 << 16
_COPIES = 2
"""A binary file that is in memory is held beside its arrays."""
_LINE = re.compile(rb"([^\r\n]*)(\n|\r\n|\r(?=.))", re.DOTALL)


def too_long(line: int) -> FormatError:
    return FormatError(f"the line is longer than {LONGEST_LINE:,} bytes", line)


def require_text(content: bytes, line: int) -> None:
    if b"\0" in content:
        raise FormatError(
            "this is binary data in no format that spbench reads, "
            "or UTF-16 text, which must be saved as UTF-8",
            line,
        )


class Input(io.RawIOBase):
    """A stream that can be looked into, and read by lines and then by chunks."""

    def __init__(self, stream: Any, size: int | None = None, is_watched: bool = False) -> None:
        """The user is shown how far a stream that `is_watched` has been read."""
        self._stream = stream
        self.reopen: Callable[[], AbstractContextManager[Input]] | None = None
        """Gives the same content from its start, if it comes from a regular file."""
        self._bytes_read = 0
        self._buffer = b""
        """Bytes that were read ahead. Those from `_position` on have not been returned yet."""
        self._position = 0
        self.size = size
        """The size is known only for a stream that can seek, such as a regular file."""
        self.line_number = 0
        self._tell_share = share_listener() if is_watched else None

    def readable(self) -> bool:
        return True

    def _read(self, view: memoryview) -> int:
        filled = 0
        try:
            while filled < len(view) and (count := self._stream.readinto(view[filled:])):
                filled += count
        except (MemoryError, FormatError):
            raise
        except Exception as error:  # Each decompressor has errors of its own.
            raise FormatError(
                f"cannot read it: {getattr(error, 'strerror', 0) or error}"
            ) from error
        self._bytes_read += filled
        self.tell_share(self._bytes_read)
        return filled

    def readinto(self, buffer: Any) -> int:
        """Fills the buffer, unless the stream ends first."""
        view = memoryview(buffer).cast("B")
        held = self._buffer[self._position : self._position + len(view)]
        view[: len(held)] = held
        self._position += len(held)
        return len(held) + self._read(view[len(held) :])

    def take_rest_of_file(self) -> tuple[int, int, int] | None:
        """For a regular file: its descriptor, and where its unread bytes begin and end. The caller
        then reads those by itself."""
        if self.size is None or not isinstance(self._stream, io.BufferedReader):
            return None
        begin = self._stream.tell() - (len(self._buffer) - self._position)
        self._stream.seek(self.size)
        self._buffer, self._position = b"", 0
        return self._stream.fileno(), begin, self.size

    def tell_share(self, bytes_read: int) -> None:
        if self._tell_share:
            self._tell_share(bytes_read, self.size)

    def _read_ahead(self, size: int = _BLOCK) -> bool:
        block = bytearray(size)
        count = self._read(memoryview(block))
        self._buffer, self._position = self._buffer[self._position :] + block[:count], 0
        return count > 0

    def head(self, size: int = _BLOCK) -> bytes:
        """Returns the next `size` bytes or more, or all that is left, without consuming them."""
        if len(self._buffer) - self._position < size:
            self._read_ahead(size)
        return self._buffer[self._position :]

    def lines(self) -> Iterator[bytes]:
        """Yields the lines without their ends, which may be LF, CRLF or CR."""
        if not self.line_number and self.head().startswith(b"\xef\xbb\xbf"):
            self._position += 3
        while True:
            while not (match := _LINE.match(self._buffer, self._position)):
                if len(self._buffer) - self._position > LONGEST_LINE + 1:
                    require_text(self._buffer, self.line_number + 1)
                    raise too_long(self.line_number + 1)
                if not self._read_ahead():
                    if self._position == len(self._buffer):
                        return
                    self._buffer += b"\n"
            self._position, self._line_start = match.end(), match.start()
            self.line_number += 1
            require_text(match[1], self.line_number)
            yield match[1]

    def text_lines(self) -> Iterator[str]:
        """Bytes that are not UTF-8 survive, to be written again as they were."""
        return (line.decode(errors="surrogateescape") for line in self.lines())

    def unread_line(self) -> None:
        self._position = self._line_start
        self.line_number -= 1

    def skip_to_end(self) -> None:
        """A compressed stream's checksum is at its end, which a reader may not reach."""
        while self.read(1 << 20):
            pass

    def remainder(self) -> Callable[[], AbstractContextManager["Input"]]:
        """Returns a function that gives the lines from here on: this stream the first time, and
        afterwards a reopened one."""
        unread, lines_before = [self], self.line_number

        @contextmanager
        def opened() -> Iterator[Input]:
            if unread:
                yield unread.pop()
                return
            assert self.reopen
            with self.reopen() as source:
                for _ in islice(source.lines(), lines_before):
                    pass
                yield source

        return opened

    def whole(self) -> IO[bytes]:
        """Returns the content as a file that can seek. A pipe is copied for that, to the disk if
        it is large."""
        if self.size is None:
            copy: Any = io.BytesIO()
            size = 0
            while block := self.read(1 << 20):
                if isinstance(copy, io.BytesIO) and not budget().may_hold(_COPIES * size):
                    held, copy = copy.getbuffer(), SpillFile()
                    copy.put(0, held)
                if isinstance(copy, SpillFile):
                    copy.put(size, memoryview(block))
                else:
                    copy.write(block)
                size += len(block)
            self._stream, self.size = copy, size
        self._stream.seek(0)
        return self._stream  # type: ignore[no-any-return]

    def as_original(self, place: str = "") -> Original:
        file = self.whole()
        return Original(file.name if isinstance(file, io.BufferedReader) else file, place)


def is_archive(source: Input) -> bool:
    return source.head()[257:262] == b"ustar" and b"\0" in source.head()[:257]
