"""METIS's graphs: a header, and then a line for each node that lists its neighbours."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import IO

import numpy as np

from spbench.core.machine import require_memory
from spbench.core.matrix import INT32_MAX, LARGEST_SIZE, Coo, Csr, Shape, choose_widths
from spbench.core.notes import counted, share_listener
from spbench.core.types import TYPES, Array
from spbench.files.stored import FormatError, Outline, Output, Reading, Stored
from spbench.files.streams import Input
from spbench.files.text.chunks import Chunk, Chunks
from spbench.files.text.faults import items, shown, whole
from spbench.files.text.relay import relay
from spbench.files.text.writing import comment_lines, write_lines
from spbench.kernels.canonical import Canonical, canonical, first_asymmetry
from spbench.kernels.cpu.text import Grammar, count_items, format_adjacency

_GRAMMARS = (
    Grammar(type=TYPES["int32"], flowing=True, digits_only=True),
    Grammar(type=TYPES["int64"], flowing=True, digits_only=True),
    Grammar(type=TYPES["fp64"], flowing=True),  # NetworKit also writes weights with fractions.
)
_BYTES_PER_ENTRY = 16


@dataclass(frozen=True)
class _Header:
    nodes: int
    edges: int
    has_node_sizes: bool
    node_weights: int
    has_edge_weights: bool
    comments: tuple[str, ...]
    is_multigraph: bool = False
    """Whether loops and repeated edges may occur, which programs count in different ways."""

    @property
    def leading_items(self) -> int:
        """How many items precede the neighbours on a node's line."""
        return self.has_node_sizes + self.node_weights

    @property
    def items_per_neighbour(self) -> int:
        return 2 if self.has_edge_weights else 1


def _read_header(source: Input) -> _Header:
    comments: list[str] = []
    for text in source.text_lines():
        if words := items(text):
            break
        comments += re.findall("[%#](.*)", text)
    else:
        raise FormatError("the file ends before its header, N M [FMT [NCON]]")
    line = source.line_number
    if not 2 <= len(words) <= 4:
        raise FormatError(f"expected the header N M [FMT [NCON]], and found {shown(text)}", line)
    nodes, edges = (whole(word, line, 0, LARGEST_SIZE) for word in words[:2])
    flags = words[2].zfill(3) if len(words) > 2 else "000"
    if not re.fullmatch("[01]{3}", flags):
        raise FormatError(f"FMT must be up to three digits, each 0 or 1, not {shown(flags)}", line)
    has_node_sizes, has_node_weights, has_edge_weights = (digit == "1" for digit in flags)
    node_weights = whole(words[3], line, 0, INT32_MAX) if len(words) > 3 else 0
    if node_weights and not has_node_weights:
        raise FormatError("NCON counts the weights of a node, but FMT says that it has none", line)
    if has_node_weights:
        node_weights = max(node_weights, 1)
    return _Header(nodes, edges, has_node_sizes, node_weights, has_edge_weights, tuple(comments))


@dataclass
class _Body:
    """The numbers of the chunks so far, and how many stand on each line (-1 on a comment)."""

    numbers: list[Array] = field(default_factory=list)
    counts: list[Array] = field(default_factory=list)
    cut_lines: list[int] = field(default_factory=list)
    """The chunks whose last line goes on in the next chunk."""

    def add(self, chunk: Chunk) -> Callable[[], None]:
        place = len(self.numbers)
        self.numbers.append(np.empty(0))
        self.counts.append(np.empty(0))
        if chunk.ends_within_line:
            self.cut_lines.append(place)

        def copy() -> None:
            self.numbers[place] = chunk.parser.columns[0].copy()
            self.counts[place] = count_items(chunk.text, chunk.parser.found.lines)

        return copy

    def items_per_line(self) -> Array:
        counts = [piece.astype(np.int64) for piece in self.counts]
        for place in self.cut_lines:
            if place + 1 < len(counts) and len(counts[place + 1]):
                before, after = counts[place][-1], counts[place + 1][0]
                counts[place + 1][0] = before + max(after, 0) if before else after
                counts[place] = counts[place][:-1]
        return np.concatenate(counts)


def _degrees(header: _Header, counts: Array, lines: Array) -> Array:
    """Takes the number of items on each line that is no comment, and those lines' numbers."""
    if counts[header.nodes :].any():
        line = lines[header.nodes + counts[header.nodes :].nonzero()[0][0]]
        cause = f"{counted(header.nodes, 'node')} promised, and this line is one more"
        raise FormatError(f"{cause}; a blank line counts as a node with no edges", int(line))
    counts = counts[: header.nodes]
    if header.leading_items and len(counts) < header.nodes:
        raise FormatError(f"{counted(header.nodes, 'node')} promised, {len(counts):,} found")
    degrees, left_over = np.divmod(counts - header.leading_items, header.items_per_neighbour)
    for is_faulty, cause in (
        (degrees < 0, f"the line lacks the {header.leading_items} numbers that describe its node"),
        (left_over != 0, "the last neighbour on the line has no weight"),
    ):
        if is_faulty.any():
            raise FormatError(cause, int(lines[is_faulty.argmax()]))
    return degrees


def _without_leading_items(numbers: Array, counts: Array, leading_items: int) -> Array:
    if not leading_items or not len(counts):  # With no node, nothing has bounded NCON.
        return numbers
    starts = np.cumsum(counts) - counts
    return np.delete(numbers, (starts[:, None] + np.arange(leading_items)).ravel())


def _require_neighbours(neighbours: Array, nodes: int, line_of: Callable[[int], int]) -> None:
    is_faulty = ~((neighbours >= 1) & (neighbours <= nodes))
    if neighbours.dtype.kind == "f":
        is_faulty |= (neighbours != np.floor(neighbours)) | (neighbours >= 2**53)
    if is_faulty.any():
        k = int(is_faulty.argmax())
        hint = ": nodes are counted from 1" if neighbours[k] == 0 else ""
        raise FormatError(f"the neighbour {neighbours[k]} is not in 1..{nodes}{hint}", line_of(k))


def _require_edge_count(tuples: Coo, header: _Header) -> None:
    """METIS allows no loops. Programs that write them list each once, and count it as one edge."""
    loops = int(np.count_nonzero(tuples.rows == tuples.cols))
    if 2 * header.edges not in (tuples.count, tuples.count + loops):
        raise FormatError(
            f"{counted(header.edges, 'edge')} promised, which makes {2 * header.edges:,} "
            f"neighbours, and {tuples.count:,} found"
        )


def _require_undirected(tuples: Coo, lines: Array, threads: int | None) -> None:
    entries = canonical(tuples, threads=threads).to_coo()
    if (k := first_asymmetry(entries, threads)) is not None:
        i, j = int(entries.rows[k]) + 1, int(entries.cols[k]) + 1
        cause = f"node {i} lists {j}, but node {j} does not list {i} in the same way"
        raise FormatError(cause, int(lines[i - 1]))


def _left_behind(header: _Header) -> tuple[str, ...]:
    sizes = ("the sizes of the nodes",) if header.has_node_sizes else ()
    return (*sizes, "the weights of the nodes") if header.node_weights else sizes


def outline(source: Input, reading: Reading) -> Outline:
    header = _read_header(source)
    shape, pattern = (header.nodes, header.nodes), not header.has_edge_weights
    return Outline(shape, 2 * header.edges, pattern=pattern, left_behind=_left_behind(header))


def _graph(header: _Header, numbers: Array, counts: Array, lines: Array, reading: Reading) -> Coo:
    """An editor may have cut the last, blank lines. Their nodes have no edges."""
    degrees = _degrees(header, counts, lines)
    numbers = _without_leading_items(numbers, counts[: header.nodes], header.leading_items)
    neighbours = numbers[:: header.items_per_neighbour]
    shape = header.nodes, header.nodes
    index = choose_widths(shape, 0, base=1).index_dtype
    rows = np.repeat(np.arange(len(degrees), dtype=index), degrees)
    _require_neighbours(neighbours, header.nodes, lambda k: int(lines[rows[k]]))
    if header.has_edge_weights:
        values = numbers[1::2].astype(np.result_type(numbers, np.int64))
    else:
        values = np.ones(len(rows), reading.type_for(TYPES["fp64"]).dtype)
    tuples = Coo(shape, rows, neighbours.astype(index, copy=False) - 1, values)
    if not header.is_multigraph:
        _require_edge_count(tuples, header)
    _require_undirected(tuples, lines, reading.threads)
    return tuples


def read(source: Input, reading: Reading) -> Stored:
    header = _read_header(source)
    first_line = source.line_number + 1
    purpose = f"the {header.edges:,} edges that the header promises"
    require_memory(int(2 * header.edges * _BYTES_PER_ENTRY * reading.copies), purpose)
    body = _Body()
    comments = Chunks(source, _GRAMMARS, body.add).read(reading.threads).comments

    counts = body.items_per_line()
    lines = first_line + np.flatnonzero(counts >= 0)
    numbers = np.concatenate(body.numbers)
    body.numbers.clear()
    graph = partial(
        _graph, numbers=numbers, counts=counts[counts >= 0], lines=lines, reading=reading
    )
    try:
        tuples = graph(header)
    except FormatError as error:
        if (header.has_node_sizes, header.node_weights, header.has_edge_weights) != (
            True,
            0,
            False,
        ):
            raise
        # To DIMACS10, FMT 100 marks a multigraph, whose lines list only neighbours.
        header = replace(header, has_node_sizes=False, is_multigraph=True)
        try:
            tuples = graph(header)
        except FormatError:
            raise error from None
    return Stored(
        tuples,
        pattern=not header.has_edge_weights,
        comments=(*header.comments, *comments),
        left_behind=_left_behind(header),
    )


_CHUNK_ITEMS = 1 << 16


def _first_bad_weight(values: Array) -> int | None:
    """METIS is usually built with integers of 32 bits, and silently cuts larger ones short."""
    values = values.astype(np.float64)
    is_good = (values >= 1) & (values < 2**31) & (values == np.floor(values))
    return None if is_good.all() else int(is_good.argmin())


def require_room(shape: Shape) -> None:
    if shape[0] != shape[1]:
        raise FormatError(f"a METIS graph is square, and this matrix is {shape[0]} by {shape[1]}")


def _require_graph(matrix: Csr, pattern: bool, threads: int | None) -> None:
    """One refusal names every fault, so that the next try succeeds."""
    entries = Canonical(matrix, matrix.shape[0], threads=threads).to_coo()
    structure = entries.as_structure()
    faults: dict[str, str] = {}

    def place(k: int) -> str:
        return f"({entries.rows[k] + 1}, {entries.cols[k] + 1})"

    if (k := first_asymmetry(structure, threads)) is not None:
        faults["--symmetrize"] = f"{place(k)} has no mirror image"
    on_diagonal = entries.rows == entries.cols
    if on_diagonal.any():
        faults["--drop-diagonal"] = f"{place(int(on_diagonal.argmax()))} is on the diagonal"
    if not pattern:
        entries = entries.take(~on_diagonal) if on_diagonal.any() else entries
        if (k := _first_bad_weight(entries.values)) is not None:
            faults["--pattern"] = f"{place(k)} has the weight {entries.values[k]}"
        elif "--symmetrize" not in faults and (k := first_asymmetry(entries, threads)) is not None:
            faults["--pattern"] = f"{place(k)} and its mirror image differ in weight"
    if faults:
        raise FormatError(
            "a METIS graph is symmetric, with no diagonal, and has whole weights from 1 to "
            f"2^31 - 1 or none. Counted from 1, {', and '.join(faults.values())}; "
            f"convert with {' '.join(faults)}"
        )


def _row_ranges(row_ptr: Array) -> list[tuple[int, int]]:
    """Divides the rows into runs with about equally many entries and line ends."""
    work = row_ptr + np.arange(len(row_ptr))
    starts = np.searchsorted(work, np.arange(0, work[-1], _CHUNK_ITEMS))
    return list(pairwise(np.unique([*starts, len(row_ptr) - 1]).tolist()))


def _write_rows(stream: IO[bytes], matrix: Csr, weights: Array | None, threads: int | None) -> None:
    ranges = _row_ranges(matrix.row_ptr)[::-1]
    tell_share = share_listener()

    class Writer:
        def take(self) -> bool:
            self._begin, self._end = ranges.pop()
            return bool(ranges)

        def work(self) -> None:
            row_ptr = matrix.row_ptr[self._begin : self._end + 1]
            self._text = format_adjacency(row_ptr, matrix.col_idx, weights)

        def deliver(self) -> None:
            stream.write(self._text)
            if tell_share and matrix.nnz:
                tell_share(int(matrix.row_ptr[self._end]) / matrix.nnz)

    if ranges:
        relay(threads, Writer)


def write(stream: IO[bytes], output: Output) -> None:
    matrix = output.matrix
    assert isinstance(matrix, Csr)
    _require_graph(matrix, output.pattern, output.threads)
    header = f"{matrix.shape[0]} {matrix.nnz // 2}{'' if output.pattern else ' 001'}"
    write_lines(stream, [*comment_lines("%", output.comments), header])
    weights = None if output.pattern else matrix.values.astype(np.int64, copy=False)
    _write_rows(stream, matrix, weights, output.threads)


__all__ = ["outline", "read", "require_room", "write"]
