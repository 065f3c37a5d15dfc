"""The edges of a list whose nodes may be names, or numbers of any size."""

import re
import shlex
from collections.abc import Callable, Sequence

from spbench.core.loss import lose
from spbench.core.notes import counted
from spbench.core.types import Array
from spbench.files.formats.edge_list.head import Head, Line
from spbench.files.formats.edge_list.roles import names_both_nodes
from spbench.files.nodes import Ids, Nodes, Numbered, NumericIds
from spbench.files.stored import Columns, FormatError
from spbench.files.text.chunks import Chunk
from spbench.files.text.faults import CELL_ERROR, cells_of, is_number, shown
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
    """The nodes and weights of the chunks so far."""

    def __init__(self, table: Table, bipartite: bool, threads: int | None) -> None:
        self._table = table
        self._nodes = Nodes(bipartite, threads)
        self.weights: list[Array] = []
        self._looked_up: dict[Chunk, Callable[[], None] | None] = {}

    def prepare(self, chunk: Chunk) -> None:
        assert chunk.picker
        self._looked_up[chunk] = self._nodes.look_up(chunk.picker.keys)

    def add(self, chunk: Chunk) -> None:
        assert chunk.picker
        if finish := self._looked_up.pop(chunk):
            finish()
        else:
            self._nodes.add(chunk.picker.keys, chunk.picker.names, chunk.text)
        if len(self._table.picked) > 2:
            self.weights.append(chunk.parser.columns[0].copy())

    def numbered(self, head: Head, comments: Sequence[str], asked: Columns | None) -> Numbered:
        numbered = self._nodes.numbered(_ids_of)
        has_names = not all(
            isinstance(labels.names, NumericIds) or all(map(is_number, labels.names))
            for labels in (numbered.row_labels, numbered.col_labels)
        )
        if has_names:
            self._lose_lines_like_edges(head, comments)
            if head.edge and not (head.headings or asked) and len(self._table.picked) == 2:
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


def _refuse_possible_heading(line: Line, numbered: Numbered) -> None:
    """Nothing tells a heading from an edge with named nodes, except that its words never recur."""
    rows, cols = numbered.rows, numbered.cols
    later = [(rows[1:], rows[0]), (cols[1:], cols[0])]
    if numbered.row_labels is numbered.col_labels:
        later += [(rows[1:], cols[0]), (cols[1:], rows[0])]
    is_numeric = any(
        map(is_number, (numbered.row_labels.names[rows[0]], numbered.col_labels.names[cols[0]]))
    )
    if (
        len(rows) > 1
        and not is_numeric
        and not any((nodes == first).any() for nodes, first in later)
    ):
        names = f"{numbered.row_labels.names[rows[0]]},{numbered.col_labels.names[cols[0]]}"
        raise FormatError(
            f"{shown(line.text)} may be a heading, since its names never occur again; if it is, "
            f"give --columns {shlex.quote(names)}, and if it is an edge, --columns 1,2",
            line.number,
        )
