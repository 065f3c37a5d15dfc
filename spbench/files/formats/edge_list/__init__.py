"""Edge lists: a row, a column and perhaps a weight on each line, perhaps among other columns."""

from dataclasses import replace

import numpy as np

from spbench.core.matrix import INT32_MAX, LARGEST_SIZE, Coo, Shape, choose_widths
from spbench.core.notes import counted, held_notes
from spbench.core.types import TYPES, Array, ValueType
from spbench.files.formats.edge_list.columns import Choice, choose_columns
from spbench.files.formats.edge_list.head import Head, Line, no_edge_found, read_head
from spbench.files.formats.edge_list.named import NamedEdges
from spbench.files.formats.edge_list.roles import are_different_things
from spbench.files.formats.edge_list.undirected import mirrored
from spbench.files.formats.edge_list.writer import write
from spbench.files.stored import FormatError, Outline, Reading, Stored
from spbench.files.streams import Input
from spbench.files.text.chunks import Chunk, Chunks
from spbench.files.text.faults import items, separator_of, shown
from spbench.kernels.cpu.text import Grammar, Table

__all__ = ["outline", "read", "write"]

_MOST_EDGES_OF_A_COINCIDENCE = 10
"""In a file this short, the last edge may equal the sum of the others by chance."""


def _require_empty_matrix(head: Head, shape: Shape | None) -> None:
    """A file without edges is an empty matrix, if its shape is known."""
    if len(head.headings) == 1 and not shape:
        raise FormatError("no edge was found below the heading", head.headings[0].number)
    if len(head.headings) > 1:
        raise no_edge_found(head.headings[-1].number)
    if not shape:
        raise FormatError("no edge was found: the file is empty")


def _grammars(edge: Grammar, declared: ValueType | None, reading: Reading) -> list[Grammar]:
    """Weights are tried as integers first. If any is not one, all of them become fp64."""
    value_type = reading.type_for(declared or TYPES["fp64"])
    value_type = value_type.real if edge.numbers else value_type
    last = replace(edge, type=value_type, advice=reading.advice_for(value_type))
    if declared or not edge.numbers or value_type != TYPES["fp64"]:
        return [last]
    return [replace(last, type=reading.type_for(TYPES["int64"]), digits_only=True), last]


def _joined(pieces: list[Array], dtype: np.dtype[np.generic]) -> Array:
    """Concatenates the pieces, and frees each as soon as it is copied."""
    whole_array = np.empty(sum(map(len, pieces)), dtype)
    end = len(whole_array)
    while pieces:
        piece = pieces.pop()
        whole_array[end - len(piece) : end] = piece
        end -= len(piece)
    return whole_array


class _Edges:
    """The columns of the chunks so far, and the smallest shape that holds them."""

    def __init__(self) -> None:
        self.rows: list[Array] = []
        self.cols: list[Array] = []
        self.weights: list[Array] = []
        self.extent = (0, 0)

    def add(self, chunk: Chunk) -> None:
        rows, cols, *weights = chunk.parser.columns
        m, n = int(rows.max(initial=-1)) + 1, int(cols.max(initial=-1)) + 1
        self.extent = max(self.extent[0], m), max(self.extent[1], n)
        index = np.int32 if max(self.extent) < INT32_MAX else np.int64
        self.rows.append(rows.astype(index))
        self.cols.append(cols.astype(index))
        self.weights += [array.copy() for array in weights]


def _refuse_size_line(tuples: Coo, first: Line) -> None:
    """Many programs begin a list with the sizes of the matrix and the number of its entries."""
    words = items(first.text, separator_of(first.text))
    if tuples.count < 2 or words[-1:] != [str(tuples.count - 1)]:
        return
    sizes = (tuples.rows[0], tuples.cols[0] if len(words) == 3 else tuples.rows[0])
    if len(words) <= 3 and tuples.rows.max() <= sizes[0] and tuples.cols[1:].max() <= sizes[1]:
        raise FormatError(
            f"{shown(first.text)} may be a size line, since it counts and bounds the lines below "
            "it; if it is, remove it and give the sizes with --shape, and if it is an edge, give "
            f"--columns {'1,2,3' if len(words) == 3 else '1,2'}",
            first.number,
        )


def _refuse_totals(tuples: Coo, base: int, is_vouched_for: bool) -> None:
    """A spreadsheet's last row of totals passes for an edge if its label is left out."""
    if tuples.count < 3:
        return
    for nodes in (tuples.rows, tuples.cols):
        total = int(nodes[:-1].sum()) + base * (tuples.count - 1)
        if int(nodes[-1]) + base != total or total == 0:
            return
    values = tuples.values.astype(np.float64)
    may_be_total = (values == 1).all() or np.isclose(values[-1], values[:-1].sum())
    if tuples.count > _MOST_EDGES_OF_A_COINCIDENCE or (may_be_total and not is_vouched_for):
        raise FormatError(
            "the last line looks like a row of totals, since its nodes are the sums of the "
            "others; remove it, or move it up if it is an edge"
        )


def _left_behind(choice: Choice) -> tuple[str, ...]:
    unread_count = choice.table.cells - len(set(choice.table.picked)) if choice.table else 0
    return (counted(unread_count, "further column"),) if unread_count else ()


def outline(source: Input, reading: Reading) -> Outline:
    head = read_head(source, reading)
    stated, left_behind = head.stated, tuple[str, ...]()
    if head.edge:
        try:
            with held_notes():
                left_behind = _left_behind(choose_columns(head, head.edge, reading.columns, False))
        except FormatError:
            left_behind = ("a table that is no plain edge list",)
    symmetry = "symmetric" if stated.undirected else "general"
    found = Outline(stated.shape, stated.edge_count, stated.type, symmetry, stated.pattern)
    return replace(found, left_behind=left_behind)


def _joined_weights(weights: list[Array]) -> Array:
    return _joined(weights, np.result_type(*{piece.dtype for piece in weights}))


def _read_indices(source: Input, reading: Reading, head: Head, choice: Choice) -> Stored:
    stated = head.stated
    shape, base = stated.known_shape(reading), stated.first_index(reading)
    sizes = shape or (LARGEST_SIZE, LARGEST_SIZE)
    edge = Grammar(sizes, 8, choice.items - 2, base=base, separator=choice.separator)
    grammars = _grammars(edge, stated.type, reading)
    edges = _Edges()
    body = Chunks(source, grammars, edges.add, choice.table).read(reading.threads)

    square = (max(edges.extent), max(edges.extent))
    shape = shape or (edges.extent if stated.bipartite else square)
    index = choose_widths(shape, 0, base=1).index_dtype
    rows, cols = _joined(edges.rows, index), _joined(edges.cols, index)
    pattern = not edge.numbers or bool(choice.table and not body.found_weight)
    if pattern:
        values = np.ones(len(rows), grammars[-1].type.dtype)
    else:
        values = _joined_weights(edges.weights)
    tuples = Coo(shape, rows, cols, values)
    if choice.table and not choice.table.dictionary and not stated.is_konect:
        _refuse_totals(tuples, base, is_vouched_for=bool(reading.columns))
    stated.note_guesses(reading, tuples)
    comments = (*head.comments, *body.comments)
    return Stored(
        tuples, pattern=pattern, comments=comments, first_id=base, bipartite=stated.bipartite
    )


def _read_any_nodes(source: Input, reading: Reading, head: Head, table: Table) -> Stored:
    grammars = _grammars(Grammar(), None, reading)
    edges = NamedEdges(table, head.stated.is_bipartite(reading), reading.threads)
    body = Chunks(source, grammars, edges.add, table, edges.prepare).read(reading.threads)
    comments = (*head.comments, *body.comments)
    numbered = edges.numbered(head, comments, reading.columns)
    pattern = not body.found_weight
    if pattern:  # This takes no memory. Only convert gets here, and its sort makes a copy anyway.
        values = np.broadcast_to(np.ones(1, grammars[-1].type.dtype), len(numbered.rows))
    else:
        values = _joined_weights(edges.weights)
    return numbered.stored(values, reading.shape, pattern, comments)


def read(source: Input, reading: Reading) -> Stored:
    head = read_head(source, reading)
    stated = head.stated
    if head.edge:
        choice = choose_columns(head, head.edge, reading.columns, stated.allows_any_nodes(reading))
    else:
        _require_empty_matrix(head, stated.known_shape(reading))
        choice = Choice(3 if stated.type and not stated.pattern else 2)
    stated.bipartite |= are_different_things(list(choice.headings[:2]))
    if choice.table and choice.table.any_nodes:
        stored = _read_any_nodes(source, reading, head, choice.table)
    else:
        stored = _read_indices(source, reading, head, choice)
    stated.require_all_edges(stored.tuples.count)
    is_described = head.headings or stated.shape or stated.edge_count or stated.is_konect
    if head.edge and not (is_described or reading.shape or reading.columns):
        _refuse_size_line(stored.tuples, head.edge)
    stored = replace(stored, left_behind=_left_behind(choice), headings=choice.headings)
    return mirrored(stored, stated.repeats_edges) if stated.undirected else stored
