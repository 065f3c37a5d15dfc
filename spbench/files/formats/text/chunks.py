"""Parses the rest of a stream into batches of records.

C goes through the text in chunks, on all threads. Python gives it arrays to fill, and looks only at
a chunk that has a fault, a comment or an empty line.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from spbench.core.budget import USUAL_BATCH, budget
from spbench.core.matrix import LARGEST_SIZE, Shape
from spbench.core.types import Array
from spbench.files.flow.faults import FormatError
from spbench.files.flow.parallel import ahead, in_parallel
from spbench.files.formats.text.comments import Comments
from spbench.files.formats.text.numbers import (
    CELL_ERROR,
    cell_error,
    lose_out_of_range,
    record,
    shown,
    table_fault,
)
from spbench.files.formats.text.stretches import stretches_in_memory
from spbench.files.io.streams import LONGEST_LINE, Input, require_text, too_long
from spbench.kernels.compiler.library import default_threads
from spbench.kernels.cpu.numbering import Numbering
from spbench.kernels.cpu.reading import ChunkReader, Status, Stretch
from spbench.kernels.cpu.text import PADDING, Grammar, Parser, Picker, Table

CHUNK_BYTES = 1 << 18
"""A chunk and its records fit in a core's own cache."""
_CHUNKS_PER_THREAD = 256
"""Python sees Ctrl-C, and shows the progress, between two rounds of so many."""
_STREAMED_CHUNKS_PER_THREAD = 8
_SAMPLE_BYTES = 4096
_REST_OF_LINE = re.compile(rb"[^\r\n]*")
_COMMENT = re.compile(rb"[%#][^\r\n]*")


class _Chunk:
    """A chunk's text, parsed once more to find out what is in it."""

    def __init__(self, text: bytes, first_line: int, table: Table | None) -> None:
        self._first_line = first_line
        self._text = self.parsed = text if text.endswith((b"\n", b"\r")) else text + b"\n"
        self._picker = Picker(table, len(self._text)) if table else None
        if self._picker:
            length = self._picker.pick(self._text + bytes(PADDING), len(self._text))
            self.parsed = self._picker.text[:length].tobytes()

    def line_at(self, offset: int, text: bytes | None = None) -> tuple[str, int]:
        text = self.parsed if text is None else text
        before = text[:offset]
        line = self._first_line + before.count(b"\n") + before.count(b"\r") - before.count(b"\r\n")
        match = _REST_OF_LINE.match(text, offset)
        assert match
        require_text(match[0], line)
        return match[0].decode(errors="replace"), line

    def parser_among(self, grammars: Sequence[Grammar]) -> Parser:
        """That of the first grammar which fits. If none does, it raises the line's fault."""
        for parser in (Parser(grammar, len(self.parsed)) for grammar in grammars):
            if parser.parse(self.parsed + bytes(PADDING), len(self.parsed)):
                break
        else:
            text, line = self.line_at(parser.found.fault)
            record(parser.grammar, text, line)
            raise FormatError(f"cannot read {shown(text)}", line)
        if self._picker and (offset := self._picker.found.fault) >= 0:
            raise table_fault(self._picker.table, *self.line_at(offset, self._text))
        return parser


class Body:
    """The lines below a header. They are read by the first of `grammars` that fits.

    With a `table`, the grammars see only the cells that it picks. With `numberings`, its nodes may
    be anything, and get numbers. Records that have no value get the `implied` one.
    """

    def __init__(
        self,
        source: Input,
        grammars: Sequence[Grammar],
        threads: int | None,
        table: Table | None = None,
        numberings: Sequence[Numbering] = (),
        implied: Array | None = None,
        on_comment: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._source, self._grammars, self._grammar = source, grammars, grammars[0]
        self._table, self._numberings, self._implied = table, numberings, implied
        self._threads = budget().threads_within(threads or default_threads())
        self._reader = ChunkReader(
            self._threads, CHUNK_BYTES, LONGEST_LINE, table, numberings, implied
        )
        self._reader.state.tracks_largest = len(grammars) > 1
        for numbering in numberings:
            numbering.reserve(0, 0)
        self._on_comment, self.comments = on_comment, Comments()
        self.count = 0
        self.is_unusual = self._has_lost_value = False
        """Whether the text has anything that other programs may read differently."""
        self._columns: list[Array] | None = None
        self._promised: int | None = None
        self._size, self._room_factor, self._least_room = 0, 1, 0
        head = source.head()[:_SAMPLE_BYTES]
        self._record_bytes = max(len(head), 1) / (head.count(b"\n") + 1)
        self._first_records, self._first_lines = [0], [source.line_number + 1]
        """Of each chunk, and after the last."""
        self._skips: dict[int, Array] = {}
        """For some chunks, the number of their records before each line that has none."""

    @property
    def found_weight(self) -> bool:
        return bool(self._reader.state.found_weight)

    @property
    def extent(self) -> Shape:
        """The least shape that holds the indices, if there are several grammars."""
        largest = self._reader.state.largest
        return largest[0] + 1, largest[1] + 1

    def line_of(self, number: int) -> int:
        """Of a record."""
        chunk = bisect_right(self._first_records, number) - 1
        place = number - self._first_records[chunk]
        skipped = np.searchsorted(self._skips.get(chunk, []), place, "right")
        return self._first_lines[chunk] + place + int(skipped)

    def _begin_batch(self, bytes_left: int | None) -> None:
        """Records beyond those that were promised are only counted."""
        grammar, promised = self._grammar, self._promised
        if promised is not None and self.count + max(self._least_room, 1) > promised:
            self._columns = []
            self._reader.fill([], None, LARGEST_SIZE)
            return
        if promised is not None:
            expected = promised - self.count
        else:
            expected = (
                int(1.05 * bytes_left / self._record_bytes) + 1 if bytes_left else USUAL_BATCH
            )
        room = max(min(self._size, expected), self._least_room)
        dtypes = [np.dtype(f"i{grammar.index_bytes}")] * len(grammar.sizes)
        dtypes = [np.dtype(np.int32)] * 2 if self._numberings else dtypes
        dtypes.append(grammar.type.dtype if self._implied is None else self._implied.dtype)
        self._columns = [np.empty(room * self._room_factor, dtype)[:room] for dtype in dtypes]
        self._reader.fill(self._columns[:-1], self._columns[-1], room)
        # Two threads seldom touch a fresh page at the same time.
        self._reader.state.maps_ahead = self._threads > 2 and budget().total is None

    def _finished_batch(self) -> Iterator[list[Array]]:
        columns, count, self._columns = self._columns, self._reader.state.count, None
        if columns and count:
            yield [column[:count] for column in columns]

    def _look_at(self, stretch: Stretch, begin: int, end: int, number: int) -> None:
        chunk = _Chunk(stretch.text(begin, end), self._first_lines[number], self._table)
        parser = chunk.parser_among([self._grammar])
        self._skips[number] = parser.skips.copy()
        if parser.found.out_of_range >= 0 and not self._has_lost_value:
            self._has_lost_value = True
            lose_out_of_range(parser.grammar, *chunk.line_at(parser.found.out_of_range))
        for match in _COMMENT.finditer(chunk.parsed):
            comment = match[0].decode(errors="surrogateescape")
            if CELL_ERROR.match(comment):
                raise cell_error(*chunk.line_at(match.start()))
            self._on_comment(comment[1:])
            self.comments.append(comment[1:])

    def _take_note_of(self, stretch: Stretch, chunks: Array) -> None:
        first_number, count_before = len(self._first_records) - 1, self.count
        self._first_records += (self.count + chunks["count"].cumsum()).tolist()
        self._first_lines += (self._first_lines[-1] + chunks["lines"].cumsum()).tolist()
        self.count, self._source.line_number = self._first_records[-1], self._first_lines[-1] - 1
        self.is_unusual |= bool(chunks["unusual"].any())
        for k in np.flatnonzero(chunks["needs_look"]).tolist():
            self._look_at(stretch, chunks["begin"][k], chunks["end"][k], first_number + k)
        if self.count > count_before:
            self._record_bytes = (int(chunks["end"][-1]) - stretch.begin) / (
                self.count - count_before
            )

    def _clear_the_way(self, status: Status, stretch: Stretch, stopped: np.void) -> None:
        """Does what the chunk at which reading stopped needs, or raises its fault."""
        state, line = self._reader.state, self._first_lines[-1]
        if status == Status.FAILED:
            cause = os.strerror(state.error) if state.error > 0 else "the file became shorter"
            raise FormatError(f"cannot read it: {cause}")
        if status == Status.LONG_LINE:
            text = stretch.text(stretch.begin, min(stretch.begin + CHUNK_BYTES, stretch.limit))
            line += len(re.findall(rb"\r\n|\r|\n", text))
            require_text(text, line)
            raise too_long(line)
        if status == Status.FAULT:
            chunk = _Chunk(stretch.text(stopped["begin"], stopped["end"]), line, self._table)
            self._grammar = chunk.parser_among(self._grammars).grammar
        if status == Status.NO_ROOM:
            self._least_room = int(stopped["count"])
        for numbering in self._numberings if status == Status.NO_ROOM_FOR_IDS else ():
            numbering.reserve(state.needed_ids, state.needed_name_bytes)

    def _batches_in(self, stretch: Stretch) -> Iterator[list[Array]]:
        state, is_file = self._reader.state, isinstance(stretch.place, int)
        while stretch.begin < stretch.limit:
            if self._columns is None:
                self._begin_batch(stretch.limit - stretch.begin if is_file else None)
            room = state.capacity - state.count
            takes_the_rest = self._promised is not None and self.count + room >= self._promised
            size = _CHUNKS_PER_THREAD * self._threads * CHUNK_BYTES
            size = size if takes_the_rest else min(size, int(room * self._record_bytes) + 1)
            stop = min(stretch.begin + size, stretch.limit)

            status, chunks = self._reader.read(stretch, stop, self._grammar)
            if len(done := chunks[: state.done]):
                self._take_note_of(stretch, done)
                stretch, self._least_room = stretch._replace(begin=int(done["end"][-1])), 0
            if is_file:
                self._source.tell_share(stretch.begin)
            if status:
                self._clear_the_way(status, stretch, chunks[-1])
            is_nearly_full = state.count > state.capacity * 15 // 16 and not takes_the_rest
            if is_nearly_full or status in (Status.FAULT, Status.NO_ROOM):
                yield from self._finished_batch()

    def batches(
        self,
        size: int,
        promised: int | None = None,
        room_factor: int = 1,
        on_text: Callable[[Array, int], None] | None = None,
    ) -> Iterator[list[Array]]:
        """Gives the indices and the values of about `size` records at a time, and no more than are
        `promised`. The arrays' bases have room for `room_factor` times as many. `on_text` gets the
        text in pieces, each with its number of line ends."""
        self._size, self._promised, self._room_factor = size, promised, room_factor

        def parsed(stretch: Stretch) -> list[list[Array]]:
            lines_before, batches = self._first_lines[-1], list(self._batches_in(stretch))
            if on_text and not isinstance(stretch.place, int):
                on_text(stretch.place[: stretch.limit], self._first_lines[-1] - lines_before)
            return batches

        if not on_text and (rest := self._source.take_rest_of_file()):
            batches = self._batches_in(stretch := Stretch(*rest))
            has_several = (stretch.limit - stretch.begin) / self._record_bytes > 2 * size
            yield from ahead(batches) if has_several else batches
        else:  # This thread reads on while another parses, since a pipe may never answer.
            bytes_at_once = _STREAMED_CHUNKS_PER_THREAD * self._threads * CHUNK_BYTES
            stretches = stretches_in_memory(self._source, bytes_at_once, self._grammar.flowing)
            yield from chain.from_iterable(in_parallel(parsed, stretches, most=1))
        yield from self._finished_batch()

    def promised_batches(
        self, count: int, size: int, noun: str = "entries", room_factor: int = 1
    ) -> Iterator[list[Array]]:
        """The `count` records that a header promises."""
        is_possible = is_long_enough(self._source, self._grammar, count)
        yield from self.batches(size, count if is_possible else 0, room_factor)
        if self.count != count:
            line = self.line_of(count) if self.count > count and not self._grammar.flowing else None
            raise FormatError(f"{count} {noun} promised, {self.count} found", line)


def is_long_enough(source: Input, grammar: Grammar, count: int) -> bool:
    """Whether a file may hold so many records. Each item takes a digit and a separator."""
    return source.size is None or count * 2 * grammar.items <= source.size + 1
