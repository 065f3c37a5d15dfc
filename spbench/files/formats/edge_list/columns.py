"""Which of an edge list's columns hold the row, the column and the weight."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from spbench.core.notes import note
from spbench.files.flow.faults import FormatError
from spbench.files.formats.edge_list.head import Head, Line, are_units, separator_between
from spbench.files.formats.edge_list.roles import names_both_nodes, node_columns, weight_columns
from spbench.files.formats.options import Columns
from spbench.files.formats.text.cells import cells_of, content, items, separator_of, unquoted
from spbench.files.formats.text.numbers import NEEDS_COMPACTING, is_number, is_word, shown
from spbench.kernels.cpu.text import Table

_INDEX_NAMES = ("", "unnamed: 0")
"""What pandas and R call a table's index, and what pandas calls it after a round trip."""
_NO_NAME = "(no name)"
_MOST_LISTED = 20
_CHOOSE = "choose among them with --columns ROW,COL[,VALUE]"


class Choice(NamedTuple):
    items: int
    """Two, or three with a weight."""
    separator: str = " "
    table: Table | None = None
    """How to pick the items from a line's cells. It is None if the cells are just those items."""
    headings: tuple[str, ...] = ()
    """Those of the items, if the file has any."""


@dataclass(frozen=True)
class _FirstEdge:
    """The first edge's cells, and their names if a heading gives them."""

    cells: list[str]
    names: list[str]
    line: int | None

    def refusal(self, cause: str, likely: Sequence[int] = ()) -> FormatError:
        labels = self.names or [unquoted(cell) for cell in self.cells]
        listed = [f"{k} {shown(label)}" for k, label in enumerate(labels[:_MOST_LISTED], 1)]
        more = ", ..." if len(labels) > _MOST_LISTED else ""
        verb = "are" if self.names else "begin with"
        advice = _CHOOSE
        if likely:
            advice += f", such as --columns {','.join(str(k + 1) for k in likely)}"
        return FormatError(
            f"{cause}. The columns {verb} {', '.join(listed)}{more}; {advice}", self.line
        )


def _heading_names(heading: Line, separator: str) -> list[str]:
    """A heading may have other separators than the edges below it."""
    names = heading.names(separator)
    return names if len(names) > 1 else heading.names(separator_of(heading.text))


def _heading_of(head: Head, separator: str) -> Line | None:
    """Returns the last line with the usual names, which units may follow, or else the last line."""
    usual = [line for line in head.headings if names_both_nodes(_heading_names(line, separator))]
    return (usual or head.headings)[-1] if head.headings else None


def _looks_like_edge(line: Line, separator: str, edge_cells: list[str]) -> bool:
    names = line.names(separator)
    if len(names) != len(edge_cells):
        return False
    if line.has_dictionary or any(map(is_number, names)):
        return True
    lacks_weight = sum(map(is_number, edge_cells)) > 2
    return not lacks_weight and not are_units(names)


def _refuse_named_edges(head: Head, heading: Line, separator: str, edge_cells: list[str]) -> None:
    """One line of words is a heading, and whatever stands above the usual names is a title."""
    edge_like = [line for line in head.headings if _looks_like_edge(line, separator, edge_cells)]
    if names_both_nodes(_heading_names(heading, separator)):
        edge_like = [line for line in edge_like if line.number > heading.number]
    elif len(edge_like) == 1:
        has_weight = heading.has_dictionary or is_number(edge_like[0].names(separator)[-1])
        edge_like = edge_like if edge_like == [heading] and has_weight else []
    if edge_like:
        raise FormatError(
            f"{shown(edge_like[0].text)} looks like an edge with named nodes, and nodes must be "
            f"numbers; {NEEDS_COMPACTING}. If it is a title or a heading, put # before it",
            edge_like[0].number,
        )


def _has_row_names(
    head: Head, first_edge: _FirstEdge, names: list[str], separator: str
) -> bool | None:
    """R's write.table gives its row names no heading. None means that the file does not tell."""
    cells = first_edge.cells
    if not is_number(cells[1]):  # The nodes are names, so only a weight is a number.
        return not is_number(cells[2])
    if not is_number(cells[0]) or (cells[0].startswith('"') and not cells[1].startswith('"')):
        return True
    rows = [row for line in head.sample if len(row := cells_of(line, separator)) == len(cells)]
    if not all(unquoted(row[2]).isdigit() for row in rows):  # The third holds no nodes.
        return False
    first_cells = [unquoted(row[0]) for row in rows]
    # R's row names are distinct, and count from 1.
    if "0" in first_cells or len(set(first_cells)) < len(first_cells):
        return False
    counts_rows = first_cells[:3] == ["1", "2", "3"]
    if counts_rows and len(cells) > 3:
        return True
    return None if counts_rows or names_both_nodes(names) else False


def _filled_below(head: Head, separator: str) -> int:
    """The second edge shows whether empty cells at the end of the first are columns."""
    below = next((text for text in head.sample[1:] if content(text).strip()), "")
    return len(Line(content(below), 0).names(separator))


def _first_edge(head: Head, edge: Line, separator: str, asked: Columns | None) -> _FirstEdge:
    cells = edge.cells(separator)
    filled = len(edge.names(separator))
    unnamed = _FirstEdge(cells[: max(filled, _filled_below(head, separator))], [], edge.number)
    heading = _heading_of(head, separator)
    if not heading:
        # NumPy's savetxt and SNAP write the heading as a comment.
        is_foreign = head.comments and not head.stated.type
        comment = Line(head.comments[-1] if is_foreign else "", edge.number)
        names = _heading_names(comment, separator)
        is_asked = any(isinstance(column, str) for column in asked or ())
        if len(names) == filled and (is_asked or names_both_nodes(names)):
            return _FirstEdge(cells[:filled], names, edge.number)
        return unnamed
    names = _heading_names(heading, separator)
    if len(names) == filled or filled < len(heading.names(separator)) <= len(cells):
        return _FirstEdge(cells[: len(names)], names, heading.number)
    if len(names) == filled - 1 and filled > 2 and not edge.has_dictionary:
        row_names = _has_row_names(head, unnamed, names, separator)
        first_cells = [
            row[0] for text in head.sample if (row := cells_of(content(text), separator))
        ]
        may_be_table = len(set(first_cells)) == len(first_cells) and not names_both_nodes(names)
        if may_be_table and not asked:
            raise unnamed.refusal(
                "the heading has one name too few, as R writes it above a dense table, which "
                "--input-format table reads; if it is a title, put # before it",
                range(1, min(filled, 4)) if row_names else range(3),
            )
        if row_names is None and not asked:
            raise unnamed.refusal(
                "the heading has one name too few, so the first column may hold R's row names"
            )
        if row_names is not None:
            names = ["", *names] if row_names else [*names, _NO_NAME]
            return _FirstEdge(cells[:filled], names, heading.number)
    return unnamed


def _index_of(column: str | int, first_edge: _FirstEdge) -> int:
    if isinstance(column, int):
        if column > len(first_edge.cells):
            raise first_edge.refusal(f"there is no column {column}")
        return column - 1
    names = first_edge.names
    found = [k for k, name in enumerate(names) if name == column]
    if not found:
        found = [k for k, name in enumerate(names) if name.lower() == column.lower()]
    if len(found) != 1:
        how_many = "several columns have" if found else "no column has"
        raise first_edge.refusal(f"{how_many} the heading {shown(column)}")
    return found[0]


def _by_heading(first_edge: _FirstEdge) -> list[int]:
    names, cells = first_edge.names, first_edge.cells
    usable = list(range(len(names)))
    if has_index := names[0].lower() in _INDEX_NAMES:
        if names[1:2] == [unquoted(cells[0])]:
            raise first_edge.refusal("the rows are named like the columns, as in a dense table")
        del usable[0]
    nodes, weights = node_columns(names), weight_columns(names)
    # NetworkX's dictionary says itself what the weight is, and a last column needs no heading.
    if cells[-1].startswith("{") or (len(usable) == 3 and names[-1] == _NO_NAME):
        weights = [len(cells) - 1]
        nodes = nodes or (usable[:2] if len(usable) == 3 else [])
    if nodes and len(weights) == 1:
        return nodes + weights
    # An empty cell may be a missing weight, so only words rule a column out.
    others = [k for k in usable if k not in nodes and not is_word(cells[k])]
    if nodes and not others:
        return nodes
    # An index that does not count the rows may be the ids of a table's rows.
    if len(usable) == 2 and (not has_index or unquoted(cells[0]) in ("0", "1")):
        return usable
    likely = [*nodes, *(weights or others)] if nodes else usable
    cause = "the headings do not tell the row, the column and the weight"
    if not nodes and first_edge.line:
        cause += " (--input-format table reads a dense table)"
    raise first_edge.refusal(cause, likely[:3] if len(likely) > 1 else ())


def _refuse_dense_table(head: Head, heading: Line, separator: str, first_edge: _FirstEdge) -> None:
    if names_both_nodes(_heading_names(heading, separator)):
        return
    rows = [Line(text, 0).names(separator) for text in head.sample[:-1] or head.sample]
    rows = [row for row in rows if row]
    if all(len(row) > 2 and not is_number(row[0]) and all(map(is_number, row[1:])) for row in rows):
        raise first_edge.refusal(
            "this looks like a dense table, with names along its top and its side, which "
            "--input-format table reads"
        )


def _by_position(first_edge: _FirstEdge, is_konect: bool) -> list[int]:
    count = len(first_edge.cells)
    if count < 2:
        cause = f"an edge has 2 or 3 items, and {shown(first_edge.cells[0])} has {count}"
        raise FormatError(cause, first_edge.line)
    if count > 3 and not (is_konect and count == 4):  # KONECT's fourth column is a time.
        raise first_edge.refusal(f"an edge has 2 or 3 items, and this one has {count}")
    return list(range(min(count, 3)))


def _cells_only(edge: Line, heading: Line | None) -> Line:
    """A line of numbers alone may mix its separators and end in a comment, as the parser allows."""
    numbers = items(edge.text, separator_of(edge.text))
    separator = separator_between(edge, heading)
    if not all(map(is_number, numbers)):
        return edge
    words = edge.cells(" ")
    if (
        len(words) == 3
        and all(map(is_number, words[:2]))
        and len(words[2].strip(",").split(",")) == 2
    ):
        raise FormatError(f"{shown(words[2])} is not a number (write a decimal point)", edge.number)
    if len(numbers) > len(edge.cells(separator)):
        return Line(" ".join(numbers), edge.number)
    if heading and len(heading.names(separator)) == len(edge.names(separator)):
        return edge  # What looks like a comment is then a cell's text.
    return Line(content(edge.text), edge.number)


def _note_choice(first_edge: _FirstEdge, picked: list[int]) -> None:
    if picked != list(range(len(first_edge.cells))):
        labels = (
            shown(first_edge.names[k]) if first_edge.names else f"column {k + 1}" for k in picked
        )
        roles = zip(labels, ("row", "column", "weight"), strict=False)
        note("took " + ", ".join(f"{label} as the {role}" for label, role in roles))


def _as_asked(first_edge: _FirstEdge, asked: Columns) -> list[int]:
    picked = [_index_of(column, first_edge) for column in asked]
    if len(set(picked)) < len(picked):
        raise first_edge.refusal("a column is asked for twice")
    return picked


def choose_among(
    names: list[str], holds_numbers: list[bool], index_count: int, asked: Columns | None
) -> list[int]:
    """Chooses among the columns of a binary table as among those of a text with this heading. The
    last `index_count` are an index of pandas, which counts as coming first."""
    cells = ["0" if is_numeric else "text" for is_numeric in holds_numbers]
    first_edge = _FirstEdge(cells, names, None)
    if asked:
        return _as_asked(first_edge, asked)
    picked = _by_heading(first_edge)
    if len(picked) == len(names) == 2 and not names_both_nodes(names) and index_count == 1:
        picked.reverse()
    _note_choice(first_edge, picked)
    return picked


def _has_named_nodes(head: Head, table: Table) -> bool:
    rows = (cells_of(content(text), table.separator, table.dictionary) for text in head.sample)
    nodes = (row[k] for row in rows if len(row) >= table.cells for k in table.picked[:2])
    return any(unquoted(node) and not is_number(node) for node in nodes)


def choose_columns(head: Head, first: Line, asked: Columns | None, any_nodes: bool) -> Choice:
    heading = _heading_of(head, separator_between(first, None))
    edge = first if asked else _cells_only(first, heading)
    separator = separator_between(edge, heading)
    first_edge = _first_edge(head, edge, separator, asked)
    if heading and not head.has_sure_heading:
        _refuse_named_edges(head, heading, separator, first_edge.cells)
    if asked:
        picked = _as_asked(first_edge, asked)
    else:
        if heading:
            _refuse_dense_table(head, heading, separator, first_edge)
        is_own = (
            head.stated.type
            and len(first_edge.cells) < 4
            and node_columns(first_edge.names) in ([], [0, 1])
        )
        if first_edge.names and not is_own:
            picked = _by_heading(first_edge)
        else:
            picked = _by_position(first_edge, head.stated.is_konect)
        _note_choice(first_edge, picked)
    named = [first_edge.names[k] for k in picked] if first_edge.names else []
    headings = tuple(name for name in named if name != _NO_NAME)
    takes_all_in_order = picked == list(range(len(first_edge.cells)))
    if takes_all_in_order and all(first_edge.cells) and not (edge.has_dictionary or any_nodes):
        return Choice(len(picked), separator_of(first.text), headings=headings)
    table = Table(separator, len(first_edge.cells), tuple(picked), edge.has_dictionary, any_nodes)
    if any_nodes:
        table = replace(table, hashtags=_has_named_nodes(head, table))
    return Choice(len(picked), table=table, headings=headings)
