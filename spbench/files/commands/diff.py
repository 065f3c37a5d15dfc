"""What `spbench diff` does. A position with no entry counts as zero."""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from spbench.core.casts import as_doubles
from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.notes import counted, note, one_note
from spbench.core.ordering import blocks
from spbench.core.types import Array
from spbench.files.flow.batches import aligned
from spbench.files.flow.labels import Labels
from spbench.files.flow.parallel import ahead
from spbench.files.flow.restart import retried
from spbench.files.flow.sorter import Merging, Sorter
from spbench.files.flow.stored import Stored, claim_names
from spbench.files.flow.symmetry import differ
from spbench.files.formats.options import Reading
from spbench.files.formats.registry import Format, files_of, folder_format, split_name
from spbench.files.formats.tenx.names import GENE_SYMBOLS
from spbench.files.read.opening import open_stored
from spbench.files.write.names import lies_across
from spbench.kernels.canonical import canonical

_IN_LEFT, _IN_RIGHT = 1, 2


@dataclass(frozen=True)
class Mismatch:
    """A position, counted from 0, and the two values there. None stands for no entry."""

    row: int
    col: int
    left: np.generic | None
    right: np.generic | None


@dataclass(frozen=True)
class Difference:
    positions: int
    """How many positions have an entry in either matrix."""
    count: int
    """At how many of them the values differ by more than the tolerance."""
    first: Mismatch | None
    largest_relative: float
    """The largest |a - b| / max(|a|, |b|). It is infinite where a NaN or an infinity differs."""


def _spread(values: Array, is_stored: Array) -> Array:
    if len(values) == len(is_stored):
        return values
    spread = np.zeros(len(is_stored), values.dtype)
    spread[is_stored] = values
    return spread


def _positions_of_both(left: Coo, right: Coo, threads: int | None) -> Coo:
    """The sorted positions that either stores. The value at each says which of the two do."""
    if np.array_equal(left.rows, right.rows) and np.array_equal(left.cols, right.cols):
        marks = np.full(left.count, _IN_LEFT | _IN_RIGHT, np.uint8)
        return Coo(left.shape, left.rows, left.cols, marks)
    rows, cols = np.concatenate([left.rows, right.rows]), np.concatenate([left.cols, right.cols])
    marks = np.repeat(np.array([_IN_LEFT, _IN_RIGHT], np.uint8), [left.count, right.count])
    return canonical(Coo(left.shape, rows, cols, marks), "plus", threads).to_coo()


_NEAR_OVERFLOW, _LEAST_DOUBLE = 1e307, 5e-324
"""Neither an overflow nor an underflow may make a difference vanish."""


def _relative_differences(left: Array, right: Array) -> tuple[Array, Array]:
    """Returns the indices at which the numbers differ, whatever their types, and by how much."""
    if left.dtype == right.dtype and np.array_equal(left, right):
        return np.empty(0, np.intp), np.empty(0)
    (left, left_rest), (right, right_rest) = as_doubles(left), as_doubles(right)
    rests = np.broadcast_to(left_rest - right_rest, left.shape)
    common = np.result_type(left, right)
    left, right = left.astype(common, copy=False), right.astype(common, copy=False)
    unequal = np.flatnonzero(differ(left, right) | (rests != 0))
    left, right = left[unequal], right[unequal]
    with np.errstate(invalid="ignore", over="ignore", under="ignore"):
        scale = np.where(np.maximum(abs(left), abs(right)) > _NEAR_OVERFLOW, 0.25, 1)
        left, right = left * scale, right * scale
        relative = abs(left - right + rests[unequal] * scale) / np.maximum(abs(left), abs(right))
    return unequal, np.where(np.isnan(relative), np.inf, relative.clip(_LEAST_DOUBLE, 2))


def _difference(left: Coo, right: Coo, rtol: float, threads: int | None) -> Difference:
    """Of two batches that cover the same positions."""
    arrays = zip(
        (left.rows, left.cols, left.values), (right.rows, right.cols, right.values), strict=True
    )
    if left.values.dtype == right.values.dtype and all(np.array_equal(*pair) for pair in arrays):
        return Difference(left.count, 0, None, 0.0)
    both = _positions_of_both(left, right, threads)
    in_left, in_right = (both.values & _IN_LEFT) != 0, (both.values & _IN_RIGHT) != 0
    left_values, right_values = _spread(left.values, in_left), _spread(right.values, in_right)
    count, first, largest = 0, None, 0.0
    for block in blocks(both.count):
        unequal, relative = _relative_differences(left_values[block], right_values[block])
        largest = max(largest, float(relative.max(initial=0)))
        beyond = unequal[relative > rtol]
        count += len(beyond)
        if first is None and len(beyond):
            k = block.start + beyond[0]
            first = Mismatch(
                int(both.rows[k]),
                int(both.cols[k]),
                left_values[k] if in_left[k] else None,
                right_values[k] if in_right[k] else None,
            )
    return Difference(both.count, count, first, largest)


@dataclass(frozen=True)
class Side:
    """One of the two inputs."""

    name: str
    stored: Stored


def _unlike_names(left: Labels | None, right: Labels | None, noun: str) -> str | None:
    if not left or not right:
        return None
    # anndata's 0, 1, 2 stand for no names, unless the other file has those in another order.
    if (left.only_counts or right.only_counts) and set(left.names) != set(right.names):
        return None
    pairs = enumerate(zip(left.names, right.names, strict=True))
    unlike = [k for k, (left_name, right_name) in pairs if left_name != right_name]
    # An .h5ad numbers a repeated gene name, and keeps the name as it was in a column.
    left_symbols = left.annotations.get(GENE_SYMBOLS, left.names)
    right_symbols = right.annotations.get(GENE_SYMBOLS, right.names)
    unlike = [k for k in unlike if left_symbols[k] != right_symbols[k]]
    if not unlike:
        return None
    k = unlike[0]
    return (
        f"the names of {counted(len(unlike), noun)} differ; "
        f"{noun} {k + 1} is '{left.names[k]}' in one file and '{right.names[k]}' in the other"
    )


@dataclass(frozen=True)
class Comparison:
    left: Side
    right: Side
    difference: Difference | None
    """None if the shapes differ."""

    @cached_property
    def unlike_names(self) -> list[str]:
        """Where both files have names, those are part of the matrix."""
        left, right = self.left.stored, self.right.stored
        sides = (
            (left.row_labels, right.row_labels, "row"),
            (left.col_labels, right.col_labels, "column"),
        )
        return list(filter(None, (_unlike_names(*side) for side in sides if self.difference)))

    @property
    def is_same(self) -> bool:
        return self.difference is not None and not (self.difference.count or self.unlike_names)


def _apparent_format(path: str) -> Format | None:
    return None if path == "-" else folder_format(path) or split_name(path)[0]


def _may_be_edge_list(path: str) -> bool:
    apparent = _apparent_format(path)
    return apparent is None or apparent.lists_edges


def _may_have_members(path: str) -> bool:
    apparent = _apparent_format(path)
    return apparent is None or apparent.members


def _is_folder_of_one(path: str) -> bool:
    """A 10x folder may hold several samples, and only then does it need --member."""
    apparent = _apparent_format(path)
    return bool(apparent and apparent.files and len(files_of(path)) <= len(apparent.files))


def _reading_for(path: str, other: str, reading: Reading) -> Reading:
    """Leaves out the options that, by the two names, can only be meant for the other file."""
    if _apparent_format(path) and not _apparent_format(other):
        reading = replace(reading, format=None)
    if _may_be_edge_list(other) and not _may_be_edge_list(path):
        reading = replace(reading, base=None, columns=None, shape=None, heading=None)
    if _may_have_members(other) and not _may_have_members(path):
        reading = replace(reading, member=None)
    if _is_folder_of_one(path) and _may_have_members(other) and not _is_folder_of_one(other):
        reading = replace(reading, member=None)
    wants_names = any(found and found.axes for found in map(_apparent_format, (path, other)))
    return replace(reading, wants_names=wants_names)


def _open_side(path: str, reading: Reading, files: ExitStack, model: Side | None = None) -> Side:
    name = "standard input" if path == "-" else path
    with one_note(name):
        stored = files.enter_context(open_stored(path, reading))
        claim_names(stored, f"the names in {name}")
        if model and lies_across(model.stored, stored):
            rows, cols = stored.kinds
            note(f"transposed from {rows} by {cols} to {cols} by {rows}, as in {model.name}")
            stored = stored.transposed()
    return Side(name, stored)


def _sorter_of(side: Side, threads: int | None) -> Sorter:
    def refuse(cause: str) -> None:
        raise InputError(f"{side.name}: {cause}; convert it to a wider --type")

    def tell(count: int) -> None:
        note(f"{side.name}: summed {counted(count, 'duplicate')}")

    return Sorter(side.stored.batches, Merging("plus", threads, refuse, tell))


def _compare(
    left: Side, right: Side, sorters: list[Sorter], rtol: float, threads: int | None
) -> Difference:
    found, zeros = [], [0, 0]
    one, other = (replace(s.entries, read=partial(ahead, s.entries)) for s in sorters)
    for pair in aligned(one, other):
        found.append(_difference(pair[0], pair[1], rtol, threads))
        zeros = [
            count + int(np.count_nonzero(part.values == 0))
            for count, part in zip(zeros, pair, strict=True)
        ]
    if zeros[0] != zeros[1]:
        note(
            f"{left.name} stores {counted(zeros[0], 'zero')} and {right.name} "
            f"{zeros[1]:,}; a stored zero is the same as no entry"
        )
    return Difference(
        sum(part.positions for part in found),
        sum(part.count for part in found),
        next((part.first for part in found if part.first), None),
        max((part.largest_relative for part in found), default=0.0),
    )


def diff(
    left_path: str,
    right_path: str,
    rtol: float,
    reading: Reading,
    progress: Callable[[str], None] = lambda _: None,
) -> Comparison:
    if left_path == right_path == "-":
        raise InputError("standard input can be only one of the two matrices")
    with ExitStack() as files:
        progress(f"reading {left_path}")
        left = _open_side(left_path, _reading_for(left_path, right_path, reading), files)
        sorters = [_sorter_of(left, reading.threads)]
        progress(f"reading {right_path}")
        right = _open_side(right_path, _reading_for(right_path, left_path, reading), files, left)
        sorters.append(_sorter_of(right, reading.threads))
        progress("comparing")
        if left.stored.batches.shape != right.stored.batches.shape:
            # A damaged file is an error, and not a difference.
            retried(lambda: [deque(sorter.entries, maxlen=0) for sorter in sorters])
            return Comparison(left, right, None)
        return Comparison(
            left, right, retried(partial(_compare, left, right, sorters, rtol, reading.threads))
        )
