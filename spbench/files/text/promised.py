"""Records whose number a header has promised, gathered straight into their final arrays."""

from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from spbench.core.memory import require_memory
from spbench.core.types import Array
from spbench.cpu.text import Grammar
from spbench.files.stored import FormatError, Reading
from spbench.files.streams import Input
from spbench.files.text.chunks import Chunk, Chunks

_TRUST = 16
"""A stream's promise is believed up to this many times what it has delivered."""


class Promised:
    """`columns` has the indices and the values, with room for `spare` times as many."""

    def __init__(
        self,
        source: Input,
        grammar: Grammar,
        count: int,
        reading: Reading,
        spare: int = 1,
        noun: str = "entries",
    ) -> None:
        self._count, self._spare, self._copies = count, spare, reading.copies
        self._dtypes = [np.dtype(f"i{grammar.index_bytes}")] * len(grammar.sizes)
        self._dtypes += [grammar.type.dtype] * bool(grammar.numbers)
        self._ones = 0 if grammar.numbers else grammar.type.size  # which a pattern will get
        self.columns: list[Array] = [np.empty(0, each) for each in self._dtypes]
        self._room = self._found = 0
        self._starts: list[int] = []
        self._finders: list[Callable[[int], int]] = []
        # Each item takes a digit and a separator. A file too short for that is only counted.
        self._possible = source.size is None or count * 2 * grammar.items <= source.size + 1
        if source.size is not None and self._possible:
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
        size = (sum(each.itemsize for each in self._dtypes) + self._ones) * self._spare
        if room == self._count or self._room:
            purpose = f"the {self._count:,} entries that the header promises"
            require_memory(int(self._count * size * self._copies), purpose)
        for k, old in enumerate(self.columns):
            self.columns[k] = np.empty(room * self._spare, old.dtype)
            self.columns[k][: self._found] = old[: self._found]
        self._room = room

    def _consume(self, chunk: Chunk) -> Callable[[], None] | None:
        begin, parsed = self._found, chunk.parser.columns
        end = begin + len(parsed[0])
        if begin <= self._count:
            self._starts.append(begin)
            self._finders.append(chunk.line_finder())
        keeps = self._possible and end <= self._count
        if keeps and end > self._room:
            room = self._count
            while room > _TRUST * end:
                room = -(-room // _TRUST)
            self._reserve(room)
        self._found = end

        def copy() -> None:
            for column, part in zip(self.columns, parsed, strict=True):
                column[begin:end] = part

        if keeps and self._room < self._count:
            copy()  # now, since the arrays will move again
        return copy if keeps and self._room == self._count else None
