"""What the comments above the first edge state: spbench's own, SNAP's and KONECT's."""

import re
from dataclasses import dataclass, field

from spbench.core.matrix import LARGEST_SIZE, Shape
from spbench.core.notes import note
from spbench.core.types import TYPES, ValueType, type_of
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.formats.options import Reading
from spbench.files.formats.text.numbers import whole

_OWN = re.compile(r'"?#spbench: shape (\d+) (\d+) type (\w+) base ([01])( pattern)?\b')
_SNAP = re.compile(r'[ \t"]*#[ \t]*(un)?directed graph\b', re.IGNORECASE)
_SNAP_SIZES = re.compile(r'[ \t"]*#[ \t]*nodes:\s*\d+[\s,;]+edges:\s*(\d+)', re.IGNORECASE)
_KONECT = re.compile(r'[ \t"]*%[ \t]*(sym|asym|bip)(?:[\s,;]+([a-z]+))?[\s,;"]*')
_KONECT_SIZES = re.compile(r'[ \t"]*%[ \t]*(\d+)[\s,;]+(\d+)[\s,;]+(\d+)[\s,;"]*')
_OCTAVE = re.compile(r"[ \t]*[#%] (name|type|nnz|rows|columns): (.*?)\s*")
_MFEM = re.compile(r"[ \t]*% (?:size (\d+) (\d+)|Non Zeros (\d+))\s*", re.IGNORECASE)
_KONECT_WITHOUT_REPEATS = (None, "unweighted", "posweighted", "signed", "weighted")
"""In its other kinds of network, a pair of nodes may have several edges."""


def several_variables(names: list[str]) -> FormatError:
    return FormatError(
        f"it holds several variables, such as {' and '.join(names)}; save each in a file of its own"
    )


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
    variable: dict[str, str] = field(default_factory=dict)
    """What Octave says of the variable that it has saved."""

    def _take_variable(self, key: str, value: str, line: int) -> None:
        """Other programs may have a comment such as "# name: roads", but not its type too."""
        if key == "name" and "type" in self.variable:
            raise several_variables([self.variable["name"], value])
        self.variable[key] = value
        if key != "columns" or not self.variable.keys() >= {"name", "type", "rows"}:
            return
        if not self.variable.get("type", "").startswith("sparse"):
            raise FormatError("Octave has saved a dense matrix; save it with -v7", line)
        m, n = (whole(self.variable[size], line, 0, LARGEST_SIZE) for size in ("rows", "columns"))
        self.shape, self.base = (m, n), 1
        self.edge_count = whole(self.variable.get("nnz", "0"), line, 0, LARGEST_SIZE)

    def watch(self, comment: str) -> None:
        """Takes a comment from below the first edge, without its mark."""
        if "type" in self.variable and self.shape and comment.startswith(" name: "):
            raise several_variables([self.variable["name"], comment.removeprefix(" name: ")])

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
        elif match := _SNAP_SIZES.match(comment):
            self.edge_count = whole(match[1], line, 0, LARGEST_SIZE)
        elif match := _OCTAVE.fullmatch(comment):
            self._take_variable(match[1], match[2], line)
        elif match := _MFEM.fullmatch(comment):
            m, n, count = (whole(size or "0", line, 0, LARGEST_SIZE) for size in match.groups())
            if match[3]:
                self.edge_count = count
            else:
                self.shape, self.base = (m, n), 1
        elif match := _KONECT.fullmatch(comment):
            self.is_konect, self.base = True, 1
            self.undirected, self.bipartite = match[1] == "sym", match[1] == "bip"
            self.repeats_edges = match[2] not in _KONECT_WITHOUT_REPEATS
        elif self.is_konect and not self.shape and (match := _KONECT_SIZES.fullmatch(comment)):
            self.edge_count, m, n = (whole(size, line, 0, LARGEST_SIZE) for size in match.groups())
            self.shape = (m, n) if self.bipartite else (max(m, n), max(m, n))
        return False

    def known_shape(self, reading: Reading) -> Shape | None:
        if self.shape and reading.shape and self.shape != reading.shape:
            m, n = self.shape
            raise FormatError(f"the file states the shape {m} by {n}, which --shape cannot change")
        return self.shape or reading.shape

    def first_index(self, reading: Reading) -> int:
        """spbench's own comment outranks the option, and the option outranks KONECT's custom."""
        if self.type or reading.base is None:
            return self.base or 0
        return reading.base

    def allows_any_nodes(self, reading: Reading) -> bool:
        """A file that states its shape has indices, which are checked against that shape."""
        return reading.numbers_nodes and not self.shape

    def is_bipartite(self, reading: Reading) -> bool:
        if reading.numbers_sides_apart and not self.undirected:
            return True
        return self.bipartite or bool(reading.shape and reading.shape[0] != reading.shape[1])

    def note_guesses(self, reading: Reading, shape: Shape) -> None:
        base = self.first_index(reading)
        guessed_base = self.base is None and reading.base is None
        hint = "; --input-base 1 counts from 1" if guessed_base else ""
        m, n = shape
        if not self.shape and not reading.shape:
            note(f"took the edges' indices from {base}, and the shape as {m} by {n}{hint}")
        elif guessed_base:
            note(f"took the edges' indices from {base}{hint}")

    def require_all_edges(self, count: int) -> None:
        if self.edge_count and count < self.edge_count:
            raise FormatError(
                f"the file states {self.edge_count:,} edges, but lists {count:,}, so it is cut "
                "short; if it is meant as a sample, remove the line that states the number"
            )


def declaration_of(matrix: Batches, pattern: bool) -> str:
    """spbench's own comment."""
    m, n = matrix.shape
    declaration = f"#spbench: shape {m} {n} type {type_of(matrix.dtype).name} base 0"
    return f"{declaration} pattern" if pattern else declaration


def announces_edge_list(lines: list[str]) -> bool:
    """Whether a file's first lines have one of these comments, or an edge as NetworkX writes it."""
    return any(
        line.startswith("#spbench:")
        or _SNAP.match(line)
        or _KONECT.fullmatch(line)
        or line.startswith("# type: sparse")
        or re.match(r"\d+ \d+ \{['}]", line)
        for line in lines
    )
