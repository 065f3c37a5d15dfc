"""The usual headings of an edge list's columns."""

import re
from typing import NamedTuple


class _Pair(NamedTuple):
    rows: str
    cols: str
    are_different_things: bool = False


_PAIRS = (
    _Pair("source|src|from|row", "target|dst|to|col|column"),
    _Pair("node1|fromnode", "node2|tonode"),
    _Pair("user", "item|movie", are_different_things=True),
    _Pair("doc|document", "term|word", are_different_things=True),
    _Pair("i", "j"),
    _Pair("u", "v"),
)
_WEIGHTS = ("weight|value|val|data", "rating|count", "x|w|v")
"""In both tables, an earlier item outranks a later one."""


def _places(names: list[str], pattern: str) -> list[int]:
    words = (re.sub(r"[\W_]", "", name.lower()) for name in names)
    return [k for k, word in enumerate(words) if re.fullmatch(f"({pattern})(id)?", word)]


def node_columns(names: list[str]) -> list[int]:
    """The places of the row and the column, or none if the headings do not tell both."""
    for pair in _PAIRS:
        rows, cols = _places(names, pair.rows), _places(names, pair.cols)
        if rows and cols:
            return rows + cols if len(rows + cols) == 2 else []
    return []


def names_both_nodes(names: list[str]) -> bool:
    return bool(node_columns(names))


def weight_columns(names: list[str]) -> list[int]:
    """The places whose headings stand for a weight."""
    nodes = node_columns(names)
    found = ([k for k in _places(names, pattern) if k not in nodes] for pattern in _WEIGHTS)
    return next(filter(None, found), [])


def are_different_things(nodes: list[str]) -> bool:
    """Whether these two headings say so, as those of users and items do."""
    pairs = (pair for pair in _PAIRS if pair.are_different_things)
    return any(_places(nodes, pair.rows) and _places(nodes, pair.cols) for pair in pairs)
