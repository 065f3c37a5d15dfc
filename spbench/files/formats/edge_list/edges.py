"""The edges of a list, kept until its end shows the shape and the type."""

from dataclasses import replace
from typing import Any

import numpy as np

from spbench.core.budget import USUAL_BATCH, budget
from spbench.core.matrix import INT32_MAX, LARGEST_SIZE, Shape
from spbench.core.types import TYPES, Array, ValueType
from spbench.files.flow.batches import Batches
from spbench.files.flow.storage import Spool
from spbench.files.formats.edge_list.statements import Statements
from spbench.files.formats.options import Reading
from spbench.kernels.cpu.text import Grammar

_EDGE_BYTES = 24


def grammars_for(edge: Grammar, declared: ValueType | None, reading: Reading) -> list[Grammar]:
    """Weights are tried as integers first. If any is not one, all of them become fp64."""
    value_type = reading.type_for(declared or TYPES["fp64"])
    value_type = value_type.real if edge.numbers else value_type
    last = replace(edge, type=value_type, advice=reading.advice_for(value_type))
    if declared or not edge.numbers or value_type != TYPES["fp64"]:
        return [last]
    return [replace(last, type=reading.type_for(TYPES["int64"]), digits_only=True), last]


TRUE = np.ones(1, bool)
"""What is kept for an edge without a weight."""


def edges_at_once() -> int:
    return min(budget().largest_batch(_EDGE_BYTES), USUAL_BATCH if budget().total else LARGEST_SIZE)


class Edges(Spool):
    def __init__(self) -> None:
        super().__init__()
        self._extent = (0, 0)

    def add(self, rows: Array, cols: Array, values: Array, extent: Shape | None = None) -> None:
        """It keeps the arrays. `extent` is a shape that holds them, if that is known."""
        m, n = extent or (int(side.max()) + 1 if len(side) else 0 for side in (rows, cols))
        self._extent = max(self._extent[0], m), max(self._extent[1], n)
        index = np.int32 if max(self._extent) < INT32_MAX else np.int64
        self.append(rows.astype(index, copy=False), cols.astype(index, copy=False), values)

    def matrix(self, stated: Statements, reading: Reading, dtype: np.dtype[Any]) -> Batches:
        """Unless the shape is known, it is the smallest that holds the edges."""
        square = (max(self._extent), max(self._extent))
        shape = stated.known_shape(reading) or (self._extent if stated.bipartite else square)
        stated.note_guesses(reading, shape)
        return self.batches(shape, dtype)
