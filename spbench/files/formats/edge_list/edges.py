"""The edges of a list, kept until its end shows the shape and the type."""

from dataclasses import replace
from typing import Any

import numpy as np

from spbench.core.matrix import INT32_MAX
from spbench.core.types import TYPES, Array, ValueType
from spbench.files.flow.batches import Batches
from spbench.files.flow.storage import Spool
from spbench.files.formats.edge_list.statements import Statements
from spbench.files.formats.options import Reading
from spbench.kernels.cpu.text import Grammar


def grammars_for(edge: Grammar, declared: ValueType | None, reading: Reading) -> list[Grammar]:
    """Weights are tried as integers first. If any is not one, all of them become fp64."""
    value_type = reading.type_for(declared or TYPES["fp64"])
    value_type = value_type.real if edge.numbers else value_type
    last = replace(edge, type=value_type, advice=reading.advice_for(value_type))
    if declared or not edge.numbers or value_type != TYPES["fp64"]:
        return [last]
    return [replace(last, type=reading.type_for(TYPES["int64"]), digits_only=True), last]


class Edges(Spool):
    def __init__(self) -> None:
        super().__init__()
        self._extent = (0, 0)

    def add(self, rows: Array, cols: Array, weights: Array | None = None) -> None:
        """It copies them."""
        m, n = (int(side.max()) + 1 if len(side) else 0 for side in (rows, cols))
        self._extent = max(self._extent[0], m), max(self._extent[1], n)
        index = np.int32 if max(self._extent) < INT32_MAX else np.int64
        values = np.ones(len(rows), bool) if weights is None else weights.copy()
        self.append(rows.astype(index), cols.astype(index), values)

    def matrix(self, stated: Statements, reading: Reading, dtype: np.dtype[Any]) -> Batches:
        """Unless the shape is known, it is the smallest that holds the edges."""
        square = (max(self._extent), max(self._extent))
        shape = stated.known_shape(reading) or (self._extent if stated.bipartite else square)
        stated.note_guesses(reading, shape)
        return self.batches(shape, dtype)
