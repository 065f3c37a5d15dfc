"""The edges of a list whose nodes may be names, or numbers of any size."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from spbench.core.loss import lose
from spbench.core.matrix import Coo
from spbench.core.notes import counted
from spbench.files.flow.faults import FormatError
from spbench.files.flow.labels import NumericIds
from spbench.files.formats.edge_list.head import Head, Line
from spbench.files.formats.edge_list.roles import names_both_nodes
from spbench.files.formats.nodes import Ids, Nodes, Numbered
from spbench.files.formats.text.cells import cells_of
from spbench.files.formats.text.numbers import CELL_ERROR, is_number, shown
from spbench.kernels.cpu.numbering import NAME_BIT, Numbering
from spbench.kernels.cpu.text import Table


def _ids_of(numbering: Numbering) -> Ids:
    keys = numbering.keys
    names = [name.replace('""', '"') for name in numbering.names]
    if not names:
        return keys
    if error := next(filter(CELL_ERROR.fullmatch, names), None):
        raise FormatError(f"a cell holds a spreadsheet's error, {error}")
    if len(names) == len(keys):
        return names
    next_name, name_bit = iter(names).__next__, int(NAME_BIT)
    return [next_name() if key & name_bit else str(key) for key in keys.tolist()]


class NamedEdges:
    """Numbers the nodes, and refuses what may have been taken for an edge by mistake."""

    def __init__(self, table: Table, bipartite: bool) -> None:
        self._table = table
        self.nodes = Nodes(bipartite)

    def numbered(
        self, head: Head, comments: Sequence[str], starts_with_edge: bool, dtype: np.dtype[Any]
    ) -> Numbered:
        numbered = self.nodes.numbered(_ids_of, dtype)
        has_names = not all(
            isinstance(labels.names, NumericIds) or all(map(is_number, labels.names))
            for labels in (numbered.row_labels, numbered.col_labels)
        )
        if has_names:
            self._lose_lines_like_edges(head, comments)
            for heading in head.headings:
                _refuse_repeated_heading(heading, self._table, numbered)
            if (
                head.edge
                and not (head.headings or starts_with_edge)
                and len(self._table.picked) == 2
            ):
                _refuse_possible_heading(head.edge, numbered)
        return numbered

    def _is_like_edge(self, line: str) -> bool:
        """Whether the line would be an edge if # and % were letters."""
        table = self._table
        cells = cells_of(re.sub("[#%]", "x", line), table.separator, table.dictionary)
        if len(cells) < table.cells or any(cells[table.cells :]):
            return False
        picked = [cells[column] for column in table.picked]
        return all(picked) and (table.dictionary or all(map(is_number, picked[2:])))

    def _lose_lines_like_edges(self, head: Head, comments: Sequence[str]) -> None:
        """A name may begin with # or %. Only a heading or a named edge above makes that sure."""
        separator = self._table.separator
        # Among blanks, a second name that begins so leaves a single word, which passes for a title.
        like_edges = [
            title.text
            for title in head.headings
            if len(title.cells(separator)) < 2 and self._is_like_edge(title.text)
        ]
        for text in comments:
            is_prose = text.startswith(" " if separator == "\t" else (" ", "\t"))
            if is_prose or names_both_nodes(Line(text, 0).names(separator)):
                continue
            opening = '"#' if text.count('"') % 2 else "#"  # A comment has lost what preceded it.
            if self._is_like_edge(opening + text):
                like_edges.append(text)
        if like_edges:
            lose(
                f"{counted(len(like_edges), 'line')} with # or % may be comments or edges, such as "
                f"{shown(like_edges[0])}",
                "put a blank after a comment's mark, and a heading such as source,target on top",
            )


def _refuse_repeated_heading(heading: Line, table: Table, numbered: Numbered) -> None:
    """Parts that were joined end to end each bring their heading, which passes for an edge."""
    names = heading.names(table.separator)
    names = ["", *names] if len(names) == table.cells - 1 and 0 not in table.picked else names
    if max(table.picked[:2]) >= len(names):
        return
    row_name, col_name = (names[column] for column in table.picked[:2])
    row_names, col_names = numbered.row_labels.names, numbered.col_labels.names
    if isinstance(row_names, NumericIds) or row_name not in row_names or col_name not in col_names:
        return
    row, col = row_names.index(row_name), col_names.index(col_name)
    if any(((batch.rows == row) & (batch.cols == col)).any() for batch in numbered.batches):
        raise FormatError(
            f"the heading {shown(heading.text)} occurs again among the edges; remove its repeats, "
            "or give --heading no if the first line is an edge too",
            heading.number,
        )


def _refuse_possible_heading(line: Line, numbered: Numbered) -> None:
    """Nothing tells a heading from an edge with named nodes, except that its words never recur."""
    batches = iter(numbered.batches)
    top = next(batches)
    row, col = top.rows[0], top.cols[0]
    names = numbered.row_labels.names[row], numbered.col_labels.names[col]

    def has_them(batch: Coo) -> bool:
        pairs = [(batch.rows, row), (batch.cols, col)]
        if numbered.row_labels is numbered.col_labels:
            pairs += [(batch.rows, col), (batch.cols, row)]
        return any((nodes == first).any() for nodes, first in pairs)

    below = chain([top.take(slice(1, None))], batches)
    if (
        numbered.batches.count > 1
        and not any(map(is_number, names))
        and not any(map(has_them, below))
    ):
        raise FormatError(
            f"{shown(line.text)} may be a heading, since its names never occur again; if it is, "
            f"give --heading yes, and if it is an edge, --heading no",
            line.number,
        )
