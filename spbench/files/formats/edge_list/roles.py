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
_ALL_WORDS = "|".join([*(word for pair in _PAIRS for word in pair[:2]), *_WEIGHTS])
_USUAL_HEADING = re.compile(f"^({_ALL_WORDS})(?:id)?$", re.MULTILINE)


def _usual_words(names: list[str]) -> dict[int, str]:
    """The usual headings among them, by their places. A table may have a great many others."""
    text = re.sub(r"[^\w\n]|_", "", "\n".join(name.replace("\n", "") for name in names).lower())
    words, place, offset = {}, 0, 0
    for match in _USUAL_HEADING.finditer(text):
        place, offset = place + text.count("\n", offset, match.start()), match.start()
        words[place] = match[1]
    return words


def _places(words: dict[int, str], choices: str) -> list[int]:
    return [place for place, word in words.items() if word in choices.split("|")]


def node_columns(names: list[str]) -> list[int]:
    """The places of the row and the column, or none if the headings do not tell both."""
    words = _usual_words(names)
    for pair in _PAIRS:
        rows, cols = _places(words, pair.rows), _places(words, pair.cols)
        if rows and cols:
            return rows + cols if len(rows + cols) == 2 else []
    return []


def names_both_nodes(names: list[str]) -> bool:
    return bool(node_columns(names))


def weight_columns(names: list[str]) -> list[int]:
    """The places whose headings stand for a weight."""
    nodes, words = node_columns(names), _usual_words(names)
    found = ([k for k in _places(words, choices) if k not in nodes] for choices in _WEIGHTS)
    return next(filter(None, found), [])


def are_different_things(nodes: list[str]) -> bool:
    """Whether these two headings say so, as those of users and items do."""
    words, pairs = _usual_words(nodes), (pair for pair in _PAIRS if pair.are_different_things)
    return any(_places(words, pair.rows) and _places(words, pair.cols) for pair in pairs)
