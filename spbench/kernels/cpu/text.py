"""Lines of numbers, to and from arrays: the functions of csrc/io."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from spbench.core.types import TYPES, Array, ValueType
from spbench.kernels.compiler.library import current_isa, ffi, library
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


@cache
def _c_grammar(grammar: Grammar) -> Any:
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
        "avx512": current_isa() == "avx512",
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
        library().spb_parse(_c_grammar(self.grammar), ffi.from_buffer(text), length, self.found)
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
    """Whether the first two picked cells may hold any text. They then become a Picker's `keys`,
    and a record is only the weight, or 1."""
    hashtags: bool = False
    """Whether a line that begins with # or % and no blank is an edge if it has an edge's cells."""


class Picker:
    """Rewrites one chunk after another into a buffer of its own, as lines that a Parser reads."""

    def __init__(self, table: Table, longest: int) -> None:
        self.table = table
        self.text = np.empty(longest + PADDING, np.uint8)
        fields = {
            "separator": table.separator.encode(),
            "cells": table.cells,
            "picks": len(table.picked),
            "picked": table.picked,
            "dictionary": table.dictionary,
            "hashtags": table.hashtags,
            "seed": HASH_SEED,
        }
        if table.any_nodes:
            # A node takes at least a letter and a separator.
            self._keys, self._names = np.empty((2, longest // 4 + 1, 2), np.uint64)
            fields |= {"keys": ffi.from_buffer(self._keys), "names": ffi.from_buffer(self._names)}
        self.found = ffi.new("spb_table *", fields)
        """Its `fault` is that of the last chunk, and `found_weight` that of all so far."""

    def pick(self, text: Any, length: int) -> int:
        """`text` has a line end at `length - 1`, and PADDING after it. Returns the new length."""
        source, target = ffi.from_buffer(text), ffi.from_buffer(self.text)
        picked_length: int = library().spb_pick_cells(self.found, source, length, target)
        self.text[picked_length : picked_length + PADDING] = 0
        return picked_length

    def has_only_nodes(self, picked_length: int) -> bool:
        """Whether each line of the last chunk was an edge that left only a 1 and a line end."""
        is_unweighted = self.table.any_nodes and len(self.table.picked) == 2
        return is_unweighted and picked_length == self.found.nodes

    @property
    def keys(self) -> Array:
        """The two nodes of each edge in the last chunk, as a Numbering takes them."""
        return self._keys[: self.found.nodes // 2]

    @property
    def names(self) -> Array:
        """Where in the last chunk each node stands, if it is a name."""
        return self._names[: self.found.nodes // 2]


class Formatter:
    """Writes up to `most` records at a time into a buffer of its own."""

    def __init__(self, grammar: Grammar, indices: list[Array], values: Array, most: int) -> None:
        self._grammar = _c_grammar(grammar)
        self._arrays = indices, values  # This keeps them alive while C points into them.
        self._records = _records(indices, values)
        self._text = np.empty(most * grammar.items * _ITEM_BYTES + PADDING, np.uint8)

    def format(self, begin: int, end: int) -> memoryview:
        text = ffi.from_buffer(self._text)
        length = library().spb_format(self._grammar, self._records, begin, end, text)
        return self._text[:length].data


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
