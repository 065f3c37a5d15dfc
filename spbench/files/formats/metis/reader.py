"""Reads a graph in the format of METIS, and checks that it is undirected."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np

from spbench.core.budget import budget
from spbench.core.matrix import INT32_MAX, LARGEST_SIZE, Coo
from spbench.core.notes import counted
from spbench.core.types import TYPES, Array
from spbench.files.flow.batches import Batches, batch_size, index_dtype
from spbench.files.flow.faults import FormatError
from spbench.files.flow.sorter import Merging, Sorter
from spbench.files.flow.storage import Column, SpooledArray
from spbench.files.flow.stored import Origin, Outline, Stored
from spbench.files.flow.symmetry import count_sides, first_asymmetry
from spbench.files.formats.options import Reading
from spbench.files.formats.text.cells import items
from spbench.files.formats.text.chunks import Body
from spbench.files.formats.text.numbers import shown, whole
from spbench.files.io.streams import Input
from spbench.kernels.cpu.text import Grammar, count_items

_GRAMMARS = (
    Grammar(type=TYPES["int32"], flowing=True, digits_only=True),
    Grammar(type=TYPES["int64"], flowing=True, digits_only=True),
    Grammar(type=TYPES["fp64"], flowing=True),  # NetworKit also writes weights with fractions.
)
_NUMBERS_AT_ONCE = 1 << 19
_BYTES_PER_NODE = 56
"""For its count of items, its line, its degree and their sums."""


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
    """The numbers so far, and how many stand on each line (-1 on a comment)."""

    numbers: SpooledArray = field(default_factory=lambda: SpooledArray(np.dtype(np.int32)))
    counts: list[Array] = field(default_factory=list)
    cut_lines: list[int] = field(default_factory=list)
    """The pieces of text whose last line goes on in the next piece."""

    def add_lines(self, text: Array, line_ends: int) -> None:
        if text[-1] not in b"\r\n":
            self.cut_lines.append(len(self.counts))
            text, line_ends = np.append(text, np.uint8(ord("\n"))), line_ends + 1
        self.counts.append(count_items(text, line_ends))

    def items_per_line(self) -> Array:
        counts = [piece.astype(np.int64) for piece in self.counts]
        for place in self.cut_lines:
            if place + 1 < len(counts) and len(counts[place + 1]):
                before, after = counts[place][-1], counts[place + 1][0]
                counts[place + 1][0] = before + max(after, 0) if before else after
                counts[place] = counts[place][:-1]
        return np.concatenate([np.empty(0, np.int64), *counts])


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


def _require_neighbours(neighbours: Array, nodes: int, lines: Array, rows: Array) -> None:
    is_faulty = ~((neighbours >= 1) & (neighbours <= nodes))
    if neighbours.dtype.kind == "f":
        is_faulty |= (neighbours != np.floor(neighbours)) | (neighbours >= 2**53)
    if is_faulty.any():
        k = int(is_faulty.argmax())
        hint = ": nodes are counted from 1" if neighbours[k] == 0 else ""
        cause = f"the neighbour {neighbours[k]} is not in 1..{nodes}{hint}"
        raise FormatError(cause, int(lines[rows[k]]))


def _require_edge_count(tuples: Batches, header: _Header) -> None:
    """METIS allows no loops. Programs that write them list each once, and count it as one edge."""
    loops = tuples.count - sum(count_sides(tuples))
    if 2 * header.edges not in (tuples.count, tuples.count + loops):
        raise FormatError(
            f"{counted(header.edges, 'edge')} promised, which makes {2 * header.edges:,} "
            f"neighbours, and {tuples.count:,} found"
        )


def _require_undirected(tuples: Batches, lines: Array, threads: int | None) -> None:
    if place := first_asymmetry(Sorter(tuples, Merging(threads=threads)).entries, threads):
        i, j = place[0] + 1, place[1] + 1
        cause = f"node {i} lists {j}, but node {j} does not list {i} in the same way"
        raise FormatError(cause, int(lines[i - 1]))


def _left_behind(header: _Header) -> tuple[str, ...]:
    sizes = ("the sizes of the nodes",) if header.has_node_sizes else ()
    return (*sizes, "the weights of the nodes") if header.node_weights else sizes


def outline(source: Input, reading: Reading) -> Outline:
    header = _read_header(source)
    shape, pattern = (header.nodes, header.nodes), not header.has_edge_weights
    return Outline(shape, 2 * header.edges, pattern=pattern, left_behind=_left_behind(header))


def row_ranges(row_ptr: Array, size: int) -> list[tuple[int, int]]:
    """Divides the rows into runs with about `size` entries and line ends each."""
    work = row_ptr + np.arange(len(row_ptr))
    starts = np.searchsorted(work, np.arange(0, work[-1], min(size, work[-1] + 1)))
    return list(pairwise(np.unique([*starts, len(row_ptr) - 1]).tolist()))


def _graph(
    header: _Header, numbers: Column, counts: Array, lines: Array, reading: Reading
) -> Batches:
    """An editor may have cut the last, blank lines. Their nodes have no edges."""
    degrees = _degrees(header, counts, lines)
    starts = np.concatenate([[0], np.cumsum(counts[: header.nodes])])
    shape, count = (header.nodes, header.nodes), int(degrees.sum())
    dtype = reading.type_for(TYPES["fp64"]).dtype
    if header.has_edge_weights:
        dtype = np.result_type(numbers.dtype, np.int64)

    def batches() -> Iterator[Coo]:
        for begin, end in row_ranges(starts, batch_size(shape, dtype, count)):
            items = numbers[starts[begin] : starts[end]]
            items = _without_leading_items(items, counts[begin:end], header.leading_items)
            neighbours = items[:: header.items_per_neighbour]
            rows = np.repeat(np.arange(begin, end, dtype=index_dtype(shape)), degrees[begin:end])
            _require_neighbours(neighbours, header.nodes, lines, rows)
            values = (
                items[1::2].astype(dtype) if header.has_edge_weights else np.ones(len(rows), dtype)
            )
            yield Coo(shape, rows, neighbours.astype(rows.dtype, copy=False) - 1, values)

    tuples = Batches(shape, dtype, count, batches)
    if not header.is_multigraph:
        _require_edge_count(tuples, header)
    _require_undirected(tuples, lines, reading.threads)
    return tuples


def read(source: Input, reading: Reading) -> Stored:
    header = _read_header(source)
    first_line = source.line_number + 1
    body = _Body()
    text = Body(source, _GRAMMARS, reading.threads)
    for (numbers,) in text.batches(_NUMBERS_AT_ONCE, on_text=body.add_lines):
        body.numbers = body.numbers.extended(numbers)
    budget().claim(sum(map(len, body.counts)) * _BYTES_PER_NODE, "the lines of the nodes")

    counts = body.items_per_line()
    lines = first_line + np.flatnonzero(counts >= 0)
    graph = partial(
        _graph, numbers=body.numbers, counts=counts[counts >= 0], lines=lines, reading=reading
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
        comments=(*header.comments, *text.comments),
        origin=Origin(left_behind=_left_behind(header)),
    )
