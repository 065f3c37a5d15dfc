"""What `spbench info` finds out about a matrix."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spbench.core.matrix import Coo, choose_widths
from spbench.core.ordering import blocks
from spbench.core.types import TYPES, Array, type_of
from spbench.files.commands.structure import Structure
from spbench.files.flow.batches import Batches, batches_of
from spbench.files.flow.restart import retried
from spbench.files.flow.sorter import Merging, Sorter, refuse_overflow
from spbench.files.flow.stored import Origin, Stored, claim_names
from spbench.files.flow.symmetry import symmetry_of
from spbench.files.formats.options import Reading
from spbench.files.read.generators import generate
from spbench.files.read.inputs import Source
from spbench.files.read.opening import open_stored, read_outline
from spbench.kernels.cpu.batches import BLOCK_SIDES, Disorder, disorder

_PICTURE_CHUNK = 1 << 20


@contextmanager
def opened_source(source: Source, reading: Reading) -> Iterator[Stored]:
    if source.generated:
        tuples = generate(source.text, reading.wanted or TYPES["fp64"])
        yield Stored(batches_of(tuples), origin=Origin("generated"))
        return
    with open_stored(source.text, reading) as stored:
        claim_names(stored)
        yield stored.stored_as(reading.wanted, source.text, "") if reading.wanted else stored


def describe_header(path: str, reading: Reading) -> dict[str, Any]:
    """The names mean what they do in `describe`. None stands for what the header does not say."""
    outline = read_outline(path, reading)
    m, n = outline.shape or (None, None)
    return {
        "format": outline.format,
        "rows": m,
        "cols": n,
        "stored": outline.count,
        "stored_at_most": outline.room if outline.count is None else outline.count,
        "type": outline.type.name if outline.type else None,
        "pattern": outline.pattern if outline.type else None,
        "stored_symmetry": outline.symmetry,
    }


def _cell_numbers(indices: Array, size: int, cells: int) -> Array:
    return np.asarray(np.minimum((indices * (cells / size)).astype(np.intp), cells - 1))


class _Order:
    """Finds the order of tuples as they pass."""

    def __init__(self, source: Batches) -> None:
        self._source = source
        self.batches = replace(source, read=self._read)

    def _read(self) -> Iterator[Coo]:
        self._possible, last = ["row", "col"], self._source.joined([])
        for batch in self._source:
            self._judge(self._source.joined([last, batch.take(slice(1))]))
            self._judge(batch)
            last = batch.take(slice(-1, None))
            yield batch

    def _judge(self, tuples: Coo) -> None:
        ways = {"row": tuples, "col": tuples.transposed()}
        is_sorted = (Disorder.NONE, Disorder.REPEATS)
        self._possible = [order for order in self._possible if disorder(ways[order]) in is_sorted]

    @property
    def name(self) -> str:
        return [*self._possible, "unsorted"][0]


class _Pictures:
    """Counts tuples into grids as they pass."""

    def __init__(self, source: Batches, sides: Sequence[int]) -> None:
        self._source, self._sides = source, sides
        self.batches = replace(source, read=self._read)

    def _read(self) -> Iterator[Coo]:
        self.grids = [self._empty_picture(side) for side in self._sides]
        for batch in self._source:
            for grid in self.grids:
                self._draw(batch, grid)
            yield batch

    def _empty_picture(self, side: int) -> Array:
        """A grid that is shaped like the matrix, and at most `side` long."""
        step = max(1.0, max(self._source.shape) / side)
        return np.zeros([max(min(n, 8), round(n / step), 1) for n in self._source.shape], np.int64)

    @staticmethod
    def _draw(tuples: Coo, picture: Array) -> None:
        for block in blocks(tuples.count, _PICTURE_CHUNK):
            y = _cell_numbers(tuples.rows[block], tuples.shape[0], picture.shape[0])
            x = _cell_numbers(tuples.cols[block], tuples.shape[1], picture.shape[1])
            picture += np.bincount(y * picture.shape[1] + x, minlength=picture.size).reshape(
                picture.shape
            )


def describe(
    stored: Stored, threads: int | None = None, picture_sides: Sequence[int] = ()
) -> tuple[dict[str, Any], list[Array]]:
    """Also returns, for each side, a grid of the counts of the tuples."""
    (m, n), value_size = stored.batches.shape, stored.batches.dtype.itemsize
    order = _Order(stored.as_listed or stored.batches)
    pictures = _Pictures(stored.batches if stored.as_listed else order.batches, picture_sides)
    refuse = partial(refuse_overflow, "give a wider --type")
    sorter = Sorter(pictures.batches, Merging("plus", threads, refuse))
    entries, count = sorter.entries, sorter.tuple_count
    structure = retried(partial(Structure, entries))
    in_file = sum(batch.count for batch in order.batches) if stored.as_listed else count
    order_name, grids = order.name, pictures.grids  # A later pass may stop halfway.
    symmetry, nnz = stored.symmetry, structure.count
    if symmetry == "general" and structure.may_be_symmetric:
        symmetry = retried(partial(symmetry_of, entries, threads))
    widths, row_lengths = choose_widths((m, n), nnz), structure.row_lengths()
    bsr_fill = {str(side): structure.bsr_fill(side, threads) for side in BLOCK_SIDES}
    found = {
        "format": stored.origin.format,
        "rows": m,
        "cols": n,
        "nnz": nnz,
        "tuples": count,
        "stored": in_file,
        "type": type_of(entries.dtype).name,
        "pattern": stored.pattern,
        "symmetry": symmetry,
        "stored_symmetry": stored.symmetry,
        "duplicates": count - nnz,
        "order": order_name,
        "explicit_zeros": structure.zeros,
        "row_lengths": row_lengths,
        "csr_bytes": (m + 1) * widths.ptr + nnz * (widths.index + value_size),
        "coo_bytes": nnz * (2 * widths.index + value_size),
        "bandwidth": {"lower": structure.lower, "upper": structure.upper},
        "diagonal": {
            "entries": structure.diagonal,
            "zeros": structure.diagonal_zeros,
            "missing": min(m, n) - structure.diagonal,
        },
        "ell_padding": 1 - nnz / (m * row_lengths["max"]) if nnz else None,
        "bsr_fill": bsr_fill,
    }
    return found, grids
