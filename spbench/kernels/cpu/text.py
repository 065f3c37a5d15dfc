"""Lines of numbers, to and from arrays: the functions of csrc/io."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spbench.core.types import TYPES, Array, ValueType
from spbench.kernels.compiler.library import ISAS, cache_for_good, current_isa, ffi, library
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.numbering import HASH_SEED

PADDING = 64
_ITEM_BYTES = 25


@dataclass(frozen=True)
class Grammar:
    """What a record holds: an index for each of `sizes`, and then 0, 1 or 2 (complex) numbers."""

    sizes: tuple[int, ...] = ()
    index_bytes: int = 4
    numbers: int = 1
    type: ValueType = TYPES["fp64"]
    base: int = 1
    separator: str = " "
    flowing: bool = False
    """Whether several records may share a line."""
    digits_only: bool = False
    """Whether a whole value in another spelling, such as 3.0, is a fault."""
    advice: str = ""
    """What to tell a user whose value does not fit the type."""

    @property
    def items(self) -> int:
        return len(self.sizes) + self.numbers

    @property
    def limits(self) -> tuple[float, float]:
        return (0, 1) if self.type.kind in "bc" else self.type.limits


def c_grammar(grammar: Grammar) -> Any:
    return _c_grammar(grammar, current_isa())


@cache_for_good
def _c_grammar(grammar: Grammar, isa: str) -> Any:
    value_type = grammar.type
    low, high = grammar.limits if value_type.kind in "biu" else (0, 0)
    fields = {
        "indices": len(grammar.sizes),
        "index_bytes": grammar.index_bytes,
        "numbers": grammar.numbers,
        "number_bytes": value_type.real.size,
        "kind": {"b": "u", "c": "f"}.get(value_type.kind, value_type.kind).encode(),
        "separator": grammar.separator.encode(),
        "flowing": grammar.flowing,
        "base": grammar.base,
        "digits_only": grammar.digits_only,
        "isa": ISAS.index(isa),
        "sizes": grammar.sizes,
        "most_negative": -low,
        "most_positive": high,
    }
    return ffi.new("spb_grammar *", fields)


def _records(indices: list[Array], values: Array) -> Any:
    pointers = [ffi.from_buffer(array) for array in indices]
    return ffi.new("spb_records *", {"indices": pointers, "values": ffi.from_buffer(values)})


class Parser:
    """Parses one chunk after another into arrays of its own, of which it touches only the start."""

    def __init__(self, grammar: Grammar, longest: int) -> None:
        self.grammar = grammar
        room = longest // 2 + 1  # A record takes at least a digit and a separator.
        self._indices = [np.empty(room, f"i{grammar.index_bytes}") for _ in grammar.sizes]
        self._values = np.empty(room if grammar.numbers else 0, grammar.type.dtype)
        self._skips = np.empty(longest, np.uint32)
        self.found = _records(self._indices, self._values)
        """The `spb_records` of the last chunk."""
        self.found.skips = ffi.from_buffer("uint32_t[]", self._skips)

    def parse(self, text: Any, length: int) -> bool:
        """Returns False at a fault. `text` must end in a line end, followed by PADDING bytes."""
        library().spb_parse(c_grammar(self.grammar), ffi.from_buffer(text), length, self.found)
        return bool(self.found.fault < 0)

    @property
    def columns(self) -> list[Array]:
        """The indices, from 0, and the values if there are any."""
        arrays = [*self._indices, self._values] if self.grammar.numbers else self._indices
        return [array[: self.found.count] for array in arrays]

    @property
    def skips(self) -> Array:
        """For each line that holds no record, the number of records before it."""
        return self._skips[: self.found.skipped]


@dataclass(frozen=True)
class Table:
    """Lines of `cells` cells, of which those numbered `picked`, from 0, make a record."""

    separator: str
    """A blank stands for any run of blanks and tabs."""
    cells: int
    picked: tuple[int, ...]
    dictionary: bool = False
    """Whether a cell that begins with { is one of NetworkX's dictionaries."""
    any_nodes: bool = False
    """Whether the first two picked cells may hold any text. They then get numbers,
    and a record is only the weight, or 1."""
    hashtags: bool = False
    """Whether a line that begins with # or % and no blank is an edge if it has an edge's cells."""


def c_table(table: Table) -> Any:
    fields = {
        "separator": table.separator.encode(),
        "cells": table.cells,
        "picks": len(table.picked),
        "picked": table.picked,
        "dictionary": table.dictionary,
        "hashtags": table.hashtags,
        "seed": HASH_SEED,
    }
    return ffi.new("spb_table *", fields)


class Picker:
    """Rewrites a chunk into a buffer of its own, as lines that a Parser reads."""

    def __init__(self, table: Table, longest: int) -> None:
        self.table, self.found = table, c_table(table)
        self.text = np.empty(longest + PADDING, np.uint8)
        if table.any_nodes:
            # A node takes at least a letter and a separator.
            self._nodes = np.empty((2, longest // 4 + 1, 2), np.uint64)
            self.found.keys, self.found.names = map(ffi.from_buffer, self._nodes)

    def pick(self, text: Any, length: int) -> int:
        """`text` has a line end at `length - 1`, and PADDING after it. Returns the new length."""
        source, target = ffi.from_buffer(text), ffi.from_buffer(self.text)
        picked_length: int = library().spb_pick_cells(self.found, source, length, target)
        self.text[picked_length : picked_length + PADDING] = 0
        return picked_length


def formatted(
    grammar: Grammar, indices: list[Array], values: Array, block: slice, slots: Array, threads: int
) -> list[memoryview]:
    """The records of a block as pieces of text, each of which lies in a row of `slots`."""
    piece_records = (slots.shape[1] - PADDING) // (grammar.items * _ITEM_BYTES)
    lengths = np.empty(-(-(block.stop - block.start) // piece_records), np.int64)
    library().spb_format(
        handle_for(threads),
        c_grammar(grammar),
        _records(indices, values),
        block.start,
        block.stop,
        piece_records,
        ffi.from_buffer(slots),
        slots.shape[1],
        ffi.from_buffer(lengths),
    )
    return [slot[:length].data for slot, length in zip(slots, lengths.tolist(), strict=False)]


def empty_slots(grammar: Grammar, pieces: int, piece_records: int) -> Array:
    return np.empty((pieces, piece_records * grammar.items * _ITEM_BYTES + PADDING), np.uint8)


def count_items(text: Array, lines: int) -> Array:
    """For each line that a Parser has read, how many items it has, or -1 if it is a comment."""
    counts = np.empty(lines, np.int32)
    library().spb_count_items(ffi.from_buffer(text), len(text), ffi.from_buffer(counts))
    return counts


def format_adjacency(row_ptr: Array, cols: Array, weights: Array | None) -> memoryview:
    """A line for each row of a slice of `row_ptr`, as METIS has them. The weights are int64."""
    row_ptr, rows = row_ptr.astype(np.int64), len(row_ptr) - 1
    items = int(row_ptr[-1] - row_ptr[0]) * (1 if weights is None else 2)
    text = np.empty(items * _ITEM_BYTES + rows + PADDING, np.uint8)
    length = library().spb_format_adjacency(
        ffi.from_buffer(row_ptr),
        rows,
        ffi.from_buffer(cols),
        cols.itemsize,
        ffi.NULL if weights is None else ffi.from_buffer(weights),
        ffi.from_buffer(text),
    )
    return text[:length].data
