"""What the comments above the first edge state: spbench's own, SNAP's and KONECT's."""

import re
from dataclasses import dataclass

from spbench.core.matrix import LARGEST_SIZE, Shape
from spbench.core.types import TYPES, ValueType
from spbench.files.text.faults import whole

_OWN = re.compile(r'"?#spbench: shape (\d+) (\d+) type (\w+) base ([01])( pattern)?\b')
_SNAP = re.compile(r'[ \t"]*#[ \t]*(un)?directed graph\b', re.IGNORECASE)
_KONECT = re.compile(r'[ \t"]*%[ \t]*(sym|asym|bip)(?:[\s,;]+([a-z]+))?[\s,;"]*')
_KONECT_SIZES = re.compile(r'[ \t"]*%[ \t]*(\d+)[\s,;]+(\d+)[\s,;]+(\d+)[\s,;"]*')
_KONECT_WITHOUT_REPEATS = (None, "unweighted", "posweighted", "signed", "weighted")
"""In its other kinds of network, a pair of nodes may have several edges."""


@dataclass
class Statements:
    shape: Shape | None = None
    base: int | None = None
    type: ValueType | None = None
    """Only spbench's own files state it."""
    pattern: bool = False
    is_konect: bool = False
    undirected: bool = False
    bipartite: bool = False
    repeats_edges: bool = False
    edge_count: int | None = None

    def take(self, comment: str, line: int) -> bool:
        """Records what a comment states. Returns True for spbench's own, which is not kept."""
        if (match := _OWN.match(comment)) and match[3] in TYPES:
            m, n = (whole(size, line, 0, LARGEST_SIZE) for size in match.group(1, 2))
            self.shape, self.type, self.base = (m, n), TYPES[match[3]], int(match[4])
            self.pattern = bool(match[5])
            return True
        if self.type:  # Later comments were copied from another file, and describe that one.
            return False
        if match := _SNAP.match(comment):
            self.undirected = bool(match[1])
        elif match := _KONECT.fullmatch(comment):
            self.is_konect, self.base = True, 1
            self.undirected, self.bipartite = match[1] == "sym", match[1] == "bip"
            self.repeats_edges = match[2] not in _KONECT_WITHOUT_REPEATS
        elif self.is_konect and not self.shape and (match := _KONECT_SIZES.fullmatch(comment)):
            self.edge_count, m, n = (whole(size, line, 0, LARGEST_SIZE) for size in match.groups())
            self.shape = (m, n) if self.bipartite else (max(m, n), max(m, n))
        return False


def announces_edge_list(lines: list[str]) -> bool:
    """Whether a file's first lines have one of these comments, or an edge as NetworkX writes it."""
    return any(
        line.startswith("#spbench:")
        or _SNAP.match(line)
        or _KONECT.fullmatch(line)
        or re.match(r"\d+ \d+ \{['}]", line)
        for line in lines
    )
