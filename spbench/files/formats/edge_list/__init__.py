"""Edge lists: a row, a column and perhaps a weight on each line, perhaps among other columns."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from spbench.core.budget import USUAL_BATCH
from spbench.core.matrix import INT32_MAX, LARGEST_SIZE, Shape
from spbench.core.notes import counted, held_notes
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.flow.storage import Spool
from spbench.files.flow.stored import NodeIds, Outline, Stored
from spbench.files.formats.edge_list.columns import Choice, choose_columns
from spbench.files.formats.edge_list.edges import TRUE, Edges, edges_at_once, grammars_for
from spbench.files.formats.edge_list.head import Head, Line, no_edge_found, read_head
from spbench.files.formats.edge_list.named import NamedEdges
from spbench.files.formats.edge_list.roles import are_different_things
from spbench.files.formats.edge_list.undirected import mirrored
from spbench.files.formats.edge_list.writer import write
from spbench.files.formats.options import Reading
from spbench.files.formats.text.cells import items, separator_of
from spbench.files.formats.text.chunks import Body
from spbench.files.formats.text.numbers import shown
from spbench.files.io.streams import Input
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


def _refuse_size_line(edges: Batches, first: Line) -> None:
    """Many programs begin a list with the sizes of the matrix and the number of its entries."""
    words = items(first.text, separator_of(first.text))
    if edges.count < 2 or len(words) > 3 or words[-1:] != [str(edges.count - 1)]:
        return
    batches = iter(edges)
    top = next(batches)
    m, n = top.rows[0], top.cols[0] if len(words) == 3 else top.rows[0]
    below = chain([top.take(slice(1, None))], batches)
    if all((batch.rows <= m).all() and (batch.cols <= n).all() for batch in below):
        raise FormatError(
            f"{shown(first.text)} may be a size line, since it counts and bounds the lines below "
            "it; if it is, remove it and give the sizes with --shape, and if it is an edge, give "
            f"--columns {'1,2,3' if len(words) == 3 else '1,2'}",
            first.number,
        )


def _refuse_totals(edges: Batches, base: int, is_vouched_for: bool) -> None:
    """A spreadsheet's last row of totals passes for an edge if its label is left out."""
    if edges.count < 3:
        return
    totals = [base * edges.count] * 2
    for last in edges:
        totals = [totals[0] + int(last.rows.sum()), totals[1] + int(last.cols.sum())]
        if max(totals) > 2 * (max(edges.shape) + base):
            return
    if 0 in totals or totals != [2 * (int(nodes[-1]) + base) for nodes in (last.rows, last.cols)]:
        return
    if edges.count <= _MOST_EDGES_OF_A_COINCIDENCE:
        values = edges.collected().values.astype(np.float64)
        if is_vouched_for or not ((values == 1).all() or np.isclose(values[-1], values[:-1].sum())):
            return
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
    return replace(found, left_behind=left_behind, is_unreadable=not (head.edge or stated.shape))


def _dtype_of(edges: Spool, grammars: list[Grammar], pattern: bool) -> np.dtype[Any]:
    if pattern:
        return grammars[-1].type.dtype
    return edges.dtype if edges.count else grammars[0].type.dtype


def _read_indices(source: Input, reading: Reading, head: Head, choice: Choice) -> Stored:
    stated = head.stated
    shape, base = stated.known_shape(reading), stated.first_index(reading)
    sizes = shape or (LARGEST_SIZE, LARGEST_SIZE)
    edge = Grammar(sizes, 8, choice.items - 2, base=base, separator=choice.separator)
    narrow = replace(edge, sizes=tuple(min(size, INT32_MAX - 1) for size in sizes), index_bytes=4)
    grammars = [
        found for kind in (narrow, edge) for found in grammars_for(kind, stated.type, reading)
    ]
    edges, implied = Edges(), None if edge.numbers else TRUE
    body = Body(source, grammars, reading.threads, choice.table, (), implied, stated.watch)
    for rows, cols, values in body.batches(edges_at_once()):
        edges.add(rows, cols, values, body.extent)
    pattern = not edge.numbers or bool(choice.table and not body.found_weight)
    batches = edges.matrix(stated, reading, _dtype_of(edges, grammars, pattern))
    if choice.table and not choice.table.dictionary and not stated.is_konect:
        _refuse_totals(batches, base, is_vouched_for=bool(reading.columns))
    comments = (*head.comments, *body.comments)
    return Stored(
        batches, pattern=pattern, comments=comments, ids=NodeIds(base, bipartite=stated.bipartite)
    )


def _read_any_nodes(source: Input, reading: Reading, head: Head, table: Table) -> Stored:
    grammars = grammars_for(Grammar(), None, reading)
    edges = NamedEdges(table, head.stated.is_bipartite(reading))
    implied = None if len(table.picked) > 2 else TRUE
    body = Body(source, grammars, reading.threads, table, edges.nodes.numberings, implied)
    for columns in body.batches(min(edges_at_once(), USUAL_BATCH)):
        edges.nodes.keep(*columns)
    comments, pattern = (*head.comments, *body.comments), not body.found_weight
    dtype = _dtype_of(edges.nodes.edges, grammars, pattern)
    stored = edges.numbered(
        head, comments, bool(reading.columns) or reading.heading is False, dtype
    ).stored(reading.shape, pattern, comments)
    return replace(stored, ids=stored.ids._replace(first=head.stated.first_index(reading)))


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
    stated.require_all_edges(stored.batches.count)
    is_described = head.headings or stated.shape or stated.edge_count or stated.is_konect
    if head.edge and not (
        is_described or reading.shape or reading.columns or reading.heading is False
    ):
        _refuse_size_line(stored.batches, head.edge)
    stored = stored.with_origin(left_behind=_left_behind(choice), headings=choice.headings)
    return mirrored(stored, stated.repeats_edges) if stated.undirected else stored
