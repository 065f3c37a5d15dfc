"""Parses the rest of a stream in chunks, on several threads, and delivers them in order."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from spbench.core.budget import budget
from spbench.core.machine import map_pages_ahead
from spbench.core.types import Array
from spbench.files.flow.faults import FormatError
from spbench.files.formats.text.comments import Comments
from spbench.files.formats.text.numbers import (
    CELL_ERROR,
    cell_error,
    lose_out_of_range,
    record,
    shown,
    table_fault,
)
from spbench.files.formats.text.relay import relay
from spbench.files.io.streams import LONGEST_LINE, Input, require_text, too_long
from spbench.kernels.compiler.library import default_threads
from spbench.kernels.cpu.text import PADDING, Grammar, Parser, Picker, Table

CHUNK_BYTES = 1 << 20
"""A chunk and its records fit in a core's cache, and parsing it takes longer than its Python."""
_TAIL_BYTES = 4096
_REST_OF_LINE = re.compile(rb"[^\r\n]*")
_COMMENT = re.compile(rb"[%#][^\r\n]*")


class Chunk:
    """One thread's buffer, and what it parsed from it last."""

    def __init__(self, shared: "Chunks") -> None:
        self._shared = shared
        room = LONGEST_LINE + CHUNK_BYTES + 2
        self._text = np.empty(room + PADDING, np.uint8)
        self._parsers = [Parser(grammar, room) for grammar in shared.grammars]
        self.parser = self._parsers[0]
        self._length = self.first_line = 0
        self._deferred_read: Callable[[], None] | None = None
        self.picker = Picker(shared.table, room) if shared.table else None

    def take(self) -> bool:
        shared, text = self._shared, self._text.data
        end = len(shared.unfinished)
        text[:end] = shared.unfinished
        # Only the tail is needed to find the cut, so a file's threads read the rest in parallel.
        body_bytes = max(CHUNK_BYTES - _TAIL_BYTES, 0)
        self._deferred_read = shared.source.read_later(text[end : end + body_bytes])
        count = body_bytes if self._deferred_read else 0
        count += shared.source.readinto(text[end + count : end + CHUNK_BYTES])
        end += count
        more = count == CHUNK_BYTES
        if not more:
            self._read_body()
        self._length = self._cut(end) if more else end
        shared.unfinished = bytes(text[self._length : end])
        self._too_long = len(shared.unfinished) > LONGEST_LINE
        # A chunk that ends within a line gets a line end, which must not be counted.
        self.ends_within_line = self._length > 0 and text[self._length - 1] not in b"\r\n"
        shared.unusual |= self.ends_within_line and text[self._length - 1] not in b"0123456789"
        ending = b"\n" if self.ends_within_line else b"\0"
        text[self._length : self._length + 1 + PADDING] = ending + bytes(PADDING)
        shared.has_ended = not more
        return more and not self._too_long and not shared.is_paused

    def _read_body(self) -> None:
        if self._deferred_read:
            self._deferred_read()
            self._deferred_read = None

    def _cut(self, end: int) -> int:
        """Returns the offset after the last line end. A final CR may be half of a CRLF."""
        for start in (max(end - _TAIL_BYTES, 0), 0):
            tail = self._text[start : end - 1].tobytes()
            cut = max(map(tail.rfind, b"\n\r")) + 1
            if not cut and self.parser.grammar.flowing:  # Only then, since it may cut a comment.
                cut = max(map(tail.rfind, b" \t")) + 1
            if cut:
                cut += start
                return cut + 1 if bytes(self._text[cut - 1 : cut + 1]) == b"\r\n" else cut
            self._read_body()
        return 0

    @property
    def text(self) -> Array:
        """The chunk as it was read, with a line end added if it had none."""
        return self._text[: self._length + self.ends_within_line]

    def work(self) -> None:
        self._read_body()
        text, length = self._text, len(self.text)
        if self.picker:
            text, length = self.picker.text, self.picker.pick(text, length)
        self._shared.prepare(self)
        self._parsed = text[:length]
        if self.picker and self.picker.has_only_nodes(length):
            self.parser.parse(text, 0)  # No weight is left to read, so the lines are only counted.
            self.parser.found.lines = len(self.picker.keys)
            return
        for self.parser in self._parsers:  # noqa: B020
            if self.parser.parse(text, length):
                break

    def _line_at(self, text: Array, offset: int) -> tuple[str, int]:
        before = text[:offset].tobytes()
        line = self.first_line + before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n")
        match = _REST_OF_LINE.match(text.data, offset)
        assert match
        require_text(match[0], line)
        return match[0].decode(errors="replace"), line

    def deliver(self) -> Callable[[], None] | None:
        shared, found, grammar = self._shared, self.parser.found, self.parser.grammar
        self.first_line = shared.source.line_number + 1
        if found.fault >= 0:
            text, line = self._line_at(self._parsed, found.fault)
            record(grammar, text, line)
            raise FormatError(f"cannot read {shown(text)}", line)
        if picker := self.picker:
            if picker.found.fault >= 0:
                raise table_fault(picker.table, *self._line_at(self._text, picker.found.fault))
            shared.found_weight |= picker.found.found_weight
        shared.source.line_number += found.lines - self.ends_within_line
        if self._too_long:
            raise too_long(shared.source.line_number + 1)
        if found.out_of_range >= 0 and not shared.has_lost_value:
            shared.has_lost_value = True
            lose_out_of_range(grammar, *self._line_at(self._parsed, found.out_of_range))
        if found.unusual:
            shared.unusual = True
            for match in _COMMENT.finditer(self._parsed.data):
                comment = match[0].decode(errors="surrogateescape")
                if CELL_ERROR.match(comment):
                    raise cell_error(*self._line_at(self._parsed, match.start()))
                shared.add_comment(comment[1:])
        return shared.consume(self)

    def line_finder(self) -> Callable[[int], int]:
        """Returns a function from a record's number in this chunk to its line in the file."""
        first, skips = self.first_line, self.parser.skips.copy()
        return lambda k: first + k + int(np.searchsorted(skips, k, "right"))


class Chunks:
    """Each chunk is read by the first of `grammars` that fits it. `consume` gets the chunks one at
    a time, and may return work that need not wait its turn. With a `table`, the grammars see only
    the cells that it picks. `prepare` gets the chunks in parallel, once their cells are picked."""

    def __init__(
        self,
        source: Input,
        grammars: Sequence[Grammar],
        consume: Callable[[Chunk], Callable[[], None] | None],
        table: Table | None = None,
        prepare: Callable[[Chunk], None] = lambda _: None,
        on_comment: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.source, self.grammars, self.consume = source, grammars, consume
        self.table, self.prepare = table, prepare
        self.unfinished = b""
        """The start of a line that the last chunk cut off."""
        self.unusual = False
        """Whether the text has anything that other programs may read differently."""
        self.found_weight = self.has_lost_value = self.has_ended = False
        self.is_paused = False
        """`consume` may set it. `read` then returns soon, and can be called again."""
        self._idle: list[Chunk] = []
        self.comments = Comments()
        self._on_comment = on_comment

    def add_comment(self, comment: str) -> None:
        self._on_comment(comment)
        self.comments.append(comment)

    def read(self, threads: int | None) -> "Chunks":
        self.is_paused, used = False, []

        def worker() -> Chunk:
            try:
                chunk = self._idle.pop()
            except IndexError:
                chunk = Chunk(self)
            used.append(chunk)
            return chunk

        relay(threads, worker)
        self._idle = [] if self.has_ended else used
        return self


def is_long_enough(source: Input, grammar: Grammar, count: int) -> bool:
    """Whether a file may hold so many records. Each item takes a digit and a separator."""
    return source.size is None or count * 2 * grammar.items <= source.size + 1


class Records:
    """The `count` records that a header promises. Iterating gives their indices and values, in
    arrays of `size` records. Their bases have room for `room_factor` times as many."""

    def __init__(
        self,
        source: Input,
        grammar: Grammar,
        count: int,
        size: int,
        threads: int | None,
        noun: str = "entries",
        room_factor: int = 1,
    ) -> None:
        self._grammar, self._count, self._size = grammar, count, size
        self._threads, self._noun, self._room_factor = threads, noun, room_factor
        # Two threads seldom touch a fresh page at the same time.
        self._many_threads = (threads or default_threads()) > 2
        self._dtypes = [np.dtype(f"i{grammar.index_bytes}") for _ in grammar.sizes]
        if grammar.numbers:
            self._dtypes.append(grammar.type.dtype)
        self._filling: list[Array] = []
        self._filled: list[list[Array]] = []
        self._found = 0
        self._starts: list[int] = []
        self._finders: list[Callable[[int], int]] = []
        self._keeps = is_long_enough(source, grammar, count)  # Or else they are only counted.
        self.chunks = Chunks(source, [grammar], self._consume)

    def __iter__(self) -> Iterator[list[Array]]:
        while not self.chunks.has_ended:
            self.chunks.read(self._threads)
            while self._filled:
                yield self._filled.pop(0)
        count, found = self._count, self._found
        if found != count:
            line = self.line_of(count) if found > count and not self._grammar.flowing else None
            raise FormatError(f"{count} {self._noun} promised, {found} found", line)

    def line_of(self, k: int) -> int:
        chunk = bisect_right(self._starts, k) - 1
        return self._finders[chunk](k - self._starts[chunk])

    def _consume(self, chunk: Chunk) -> Callable[[], None]:
        first, parsed = self._found, chunk.parser.columns
        self._found += len(parsed[0])
        if first <= self._count:
            self._starts.append(first)
            self._finders.append(chunk.line_finder())
        moves: list[tuple[list[Array], int, slice]] = []
        position = first
        while self._keeps and position < self._found <= self._count:
            offset = position % self._size
            if not offset:
                room = min(self._size, self._count - position)
                self._filling = [
                    np.empty(room * self._room_factor, dtype)[:room] for dtype in self._dtypes
                ]
            end = min(position - offset + len(self._filling[0]), self._found)
            moves.append((self._filling, offset, slice(position - first, end - first)))
            if offset + end - position == len(self._filling[0]):
                self._filled.append(self._filling)
                self.chunks.is_paused = end < self._count
            position = end

        def copy() -> None:
            for columns, begin, part in moves:
                end = begin + part.stop - part.start
                for column, array in zip(columns, parsed, strict=True):
                    column[begin:end] = array[part]
                    if self._many_threads and budget().total is None:
                        map_pages_ahead(column, begin, end)

        return copy
