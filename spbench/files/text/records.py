"""Reads as many records as a header states, straight into their final arrays."""

from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from spbench.compiler.library import default_threads
from spbench.core.memory import map_pages_ahead, require_memory
from spbench.core.types import Array
from spbench.cpu.text import Grammar
from spbench.files.stored import FormatError, Reading
from spbench.files.streams import Input
from spbench.files.text.chunks import Chunk, Chunks

_GROWTH = 16
"""A pipe's header may overstate its count, so arrays grow to at most this many times the data."""


class Records:
    """`columns` holds the indices and the values, with room for `room_factor` times as many."""

    def __init__(
        self,
        source: Input,
        grammar: Grammar,
        count: int,
        reading: Reading,
        room_factor: int = 1,
        noun: str = "entries",
    ) -> None:
        self._count = count
        self._room_factor = room_factor
        # Two threads seldom touch a fresh page at the same time.
        self._many_threads = (reading.threads or default_threads()) > 2
        self.columns: list[Array] = [np.empty(0, f"i{grammar.index_bytes}") for _ in grammar.sizes]
        if grammar.numbers:
            self.columns.append(np.empty(0, grammar.type.dtype))
        # A pattern has no column of values here, but will get one.
        record_bytes = len(grammar.sizes) * grammar.index_bytes + grammar.type.size
        self._bytes_needed = int(count * record_bytes * room_factor * reading.copies)
        self._room = self._found = 0
        self._starts: list[int] = []
        self._finders: list[Callable[[int], int]] = []
        # Each item takes a digit and a separator. A file too short for that is only counted.
        self._file_is_long_enough = (
            source.size is None or count * 2 * grammar.items <= source.size + 1
        )
        if source.size is not None and self._file_is_long_enough:
            self._reserve(count)
        self.chunks = Chunks(source, [grammar], self._consume).read(reading.threads)
        if self._found != count:
            line = self.line_of(count) if self._found > count and not grammar.flowing else None
            raise FormatError(f"{count} {noun} promised, {self._found} found", line)

    def line_of(self, k: int) -> int:
        chunk = bisect_right(self._starts, k) - 1
        return self._finders[chunk](k - self._starts[chunk])

    def _reserve(self, room: int) -> None:
        """Untouched memory costs nothing, but what cannot fit is refused before it is read."""
        if room == self._count or self._room:
            purpose = f"the {self._count:,} entries that the header promises"
            require_memory(self._bytes_needed, purpose)
        for k, old in enumerate(self.columns):
            self.columns[k] = np.empty(room * self._room_factor, old.dtype)
            self.columns[k][: self._found] = old[: self._found]
        self._room = room

    def _consume(self, chunk: Chunk) -> Callable[[], None] | None:
        begin, parsed = self._found, chunk.parser.columns
        end = begin + len(parsed[0])
        if begin <= self._count:
            self._starts.append(begin)
            self._finders.append(chunk.line_finder())
        is_kept = self._file_is_long_enough and end <= self._count
        if is_kept and end > self._room:
            room = self._count
            while room > _GROWTH * end:
                room = -(-room // _GROWTH)
            self._reserve(room)
        self._found = end

        def copy() -> None:
            for column, part in zip(self.columns, parsed, strict=True):
                column[begin:end] = part
                if self._many_threads:
                    map_pages_ahead(column[: self._room], begin, end)

        if is_kept and self._room < self._count:
            copy()  # This cannot wait, because the arrays will move again.
        return copy if is_kept and self._room == self._count else None
