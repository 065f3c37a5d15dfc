"""Parses a stretch of text in chunks, on the pool: csrc/io/reading.c."""

import os
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from spbench.core.types import Array
from spbench.kernels.compiler.library import ffi, library
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.numbering import Numbering
from spbench.kernels.cpu.text import Grammar, Table, c_grammar, c_table

_NUMBERS = [(name, np.int64) for name in ("begin", "end", "count", "lines")]
_CHUNK = np.dtype([*_NUMBERS, ("unusual", bool), ("needs_look", bool)], align=True)
"""`spb_chunk`."""


class Status(IntEnum):
    """`spb_read_status`."""

    ALL = 0
    FAULT = 1
    LONG_LINE = 2
    NO_ROOM = 3
    NO_ROOM_FOR_IDS = 4
    FAILED = 5


class Stretch(NamedTuple):
    """Whole lines from `begin` to `limit`, in an array or in the file of a descriptor."""

    place: Array | int
    begin: int
    limit: int

    def text(self, begin: int, end: int) -> bytes:
        if isinstance(self.place, int):
            return os.pread(self.place, end - begin, begin)
        return self.place[begin:end].tobytes()


class ChunkReader:
    """With `numberings`, the table's nodes may be anything, and a record's indices are their
    numbers. Each record that has no number gets the `implied` value."""

    def __init__(
        self,
        threads: int,
        chunk_bytes: int,
        longest_line: int,
        table: Table | None = None,
        numberings: Sequence[Numbering] = (),
        implied: Array | None = None,
    ) -> None:
        self._threads, self._scratch = threads, np.empty(0, np.uint8)
        self._table, self._implied = c_table(table) if table else ffi.NULL, implied
        self.state = ffi.new("spb_reading *", {"largest": [-1, -1], "table": self._table})
        """The `spb_reading`, which counts the records of the current arrays."""
        self.state.chunk_bytes, self.state.longest_line = chunk_bytes, longest_line
        if numberings:
            self.state.numberings = [numberings[0].table, numberings[-1].table]
        if implied is not None:
            self.state.implied_value = ffi.from_buffer(implied)

    def fill(self, indices: Sequence[Array], values: Array | None, capacity: int) -> None:
        """The next records go into these arrays, which the caller keeps alive. With none, they are
        only counted."""
        state = self.state
        state.indices = [*map(ffi.from_buffer, indices), ffi.NULL, ffi.NULL][:2]
        state.values = ffi.NULL if values is None else ffi.from_buffer(values)
        state.value_bytes = 0 if values is None else values.itemsize
        state.count, state.capacity = 0, capacity

    def read(self, stretch: Stretch, stop: int, grammar: Grammar) -> tuple[Status, Array]:
        """Reads the lines that begin before `stop`. Returns a record for each chunk that is done,
        and then one for the chunk at which reading stopped, if it did."""
        state = self.state
        place, state.begin, state.limit = stretch
        is_file = isinstance(place, int)
        state.file, state.memory = (place, ffi.NULL) if is_file else (-1, ffi.from_buffer(place))
        state.stop, state.grammar = stop, c_grammar(grammar)
        chunks = np.empty(-(-(stop - stretch.begin) // state.chunk_bytes) + 1, _CHUNK)
        threads = min(self._threads, len(chunks) - 1)
        if len(self._scratch) < (size := threads * library().spb_scratch_bytes(state)):
            self._scratch = np.empty(size, np.uint8)
        state.scratch, state.chunks = ffi.from_buffer(self._scratch), ffi.from_buffer(chunks)
        status = Status(library().spb_read_chunks(handle_for(threads), state))
        return status, chunks[: state.done + bool(status)]
