"""Numbers a graph's nodes from 0: whole numbers in ascending order, and names as they appear."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spbench.core.budget import budget
from spbench.core.matrix import Coo, Shape
from spbench.core.notes import note
from spbench.core.ordering import blocks
from spbench.core.types import Array
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.flow.labels import Labels, NumericIds
from spbench.files.flow.parallel import in_parallel
from spbench.files.flow.storage import Spool
from spbench.files.flow.stored import NodeIds, Stored
from spbench.files.formats.text.numbers import shown, whole
from spbench.kernels.cpu.numbering import Numbering

NODES = "nodes"
"""The kind of the labels that hold the old ids of a matrix whose nodes have been numbered anew."""
_LARGEST_ID = 2**128
_TRAILING_COMMENT = re.compile(r"[ \t][%#]")


class Names(list[str]):
    """Texts that a file's own type says are no numbers, whatever they look like."""


Ids = Array | list[str]
"""A numbering's keys as signed or unsigned integers, or the text that each stands for."""


class Numbered(NamedTuple):
    batches: Batches
    row_labels: Labels
    col_labels: Labels
    """It is the same object as `row_labels` if rows and columns share one numbering."""

    def stored(self, given_shape: Shape | None, pattern: bool, comments: tuple[str, ...]) -> Stored:
        """The ids may be larger than the sizes of --shape, but there may not be more of them."""
        m, n = self.batches.shape
        if given_shape and (m > given_shape[0] or n > given_shape[1]):
            raise FormatError(f"the ids in use make a {m} by {n} matrix, larger than --shape")
        return Stored(
            self.batches,
            ids=NodeIds(given_shape=given_shape),
            pattern=pattern,
            comments=comments,
            row_labels=self.row_labels,
            col_labels=self.col_labels,
        )


def _whole_number(text: str) -> int:
    if text.isascii() and text.isdigit() and len(text) < 30:
        return int(text)
    number = _TRAILING_COMMENT.split(text, maxsplit=1)[0].strip()
    return whole(number, 0, -_LARGEST_ID, _LARGEST_ID)


def _order_of_texts(texts: list[str]) -> tuple[Sequence[str], Array]:
    """Texts that are all whole numbers count as such, so that 7, 07 and 7.0 are one node."""
    numbers = []
    for text in texts:
        try:
            numbers.append(_whole_number(text))
        except FormatError:
            note(f"took the nodes as names, since {shown(text)} is not a whole number")
            return texts, np.arange(len(texts), dtype=np.int32)
    spellings = {
        number: text if text.isdigit() else str(number)  # A postal code keeps its leading zero.
        for number, text in zip(numbers, texts, strict=True)
    }
    ranks = {number: rank for rank, number in enumerate(sorted(spellings))}
    new_numbers = np.array([ranks[number] for number in numbers], np.int32)
    return [spellings[number] for number in ranks], new_numbers


def _final_order(ids: Ids, numbering: Numbering) -> tuple[Labels, Array]:
    """Takes the numbering's ids. Returns them in order, and the new number of each."""
    if isinstance(ids, Names):
        return Labels(ids, NODES), np.arange(len(ids), dtype=np.int32)
    if isinstance(ids, list):
        names, new_numbers = _order_of_texts(ids)
        return Labels(names, NODES), new_numbers
    ascending = np.sort(ids)  # Sorting and looking up is several times as quick as argsort.
    new_numbers = np.empty(len(ids), np.int32)
    for block in blocks(len(ids)):
        old_numbers = numbering.numbers_of(ascending[block].view(np.uint64))
        new_numbers[old_numbers] = np.arange(block.start, block.stop)
    return Labels(NumericIds(ascending), NODES), new_numbers


class Nodes:
    """Takes edges piece by piece. Unless `bipartite`, rows and columns share one numbering."""

    def __init__(self, bipartite: bool) -> None:
        self.numberings = [Numbering(), Numbering()] if bipartite else [Numbering()]
        self.edges = Spool()
        """With each node's number in the order of their first appearance."""

    def sides_of(self, numbering: Numbering) -> list[int]:
        """0 if it numbers the rows, and 1 if the columns."""
        return [side for side in (0, 1) if self.numberings[-side] is numbering]

    def keep(self, rows: Array, cols: Array, values: Array) -> None:
        self.edges.append(rows, cols, values)
        size = sum(numbering.nbytes for numbering in self.numberings)
        budget().claim(size * 3 // 2, "the table of ids")  # It is copied when it grows.

    def add_integers(self, rows: Array, cols: Array, values: Array) -> None:
        for block in blocks(len(rows)):
            keys = [side[block].astype(np.uint64) for side in (rows, cols)]
            if len(self.numberings) == 1:  # The ids then appear edge by edge.
                numbers = list(self.numberings[0].numbers_of(np.column_stack(keys)).T)
            else:
                numbers = list(map(Numbering.numbers_of, self.numberings, keys))
            self.keep(numbers[0], numbers[1], values[block])

    def numbered(self, ids_of: Callable[[Numbering], Ids], dtype: np.dtype[Any]) -> Numbered:
        """`ids_of` says which id each of a numbering's keys stands for."""
        orders = [_final_order(ids_of(numbering), numbering) for numbering in self.numberings]
        (row_labels, new_rows), (col_labels, new_cols) = orders[0], orders[-1]
        self.numberings.clear()
        edges = self.edges.batches((len(row_labels.names), len(col_labels.names)), dtype)

        def renumbered(batch: Coo) -> Coo:
            return replace(batch, rows=new_rows.take(batch.rows), cols=new_cols.take(batch.cols))

        batches = replace(edges, read=partial(in_parallel, renumbered, edges))
        return Numbered(batches, row_labels, col_labels)
