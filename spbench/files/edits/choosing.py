"""--keep-rows and --keep-cols: only the rows or columns that a list names, in its order."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from spbench.core.budget import budget
from spbench.core.matrix import Coo
from spbench.core.notes import counted, note
from spbench.core.types import Array
from spbench.files.edits.renumbering import Renumbering, renumbered, to_places
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError, faults_of
from spbench.files.flow.labels import BYTES_PER_NAME, Labels, NumericIds, labels_at, places_of
from spbench.files.flow.stored import Stored
from spbench.files.formats.nodes import NODES
from spbench.files.formats.registry import format_called
from spbench.files.formats.tenx.names import GENE_SYMBOLS, id_heading
from spbench.files.formats.text.numbers import shown
from spbench.files.read.given_names import file_and_column, read_list

_NOUNS = "row", "column"
_MISSING, _AMBIGUOUS = -1, -2
_MOST_PLACES_PER_ITEM = 1 << 10
"""In a matrix with more rows than this for each item, the items are searched instead."""


class Lists(NamedTuple):
    """Each is FILE[:COLUMN]."""

    rows: str | None = None
    cols: str | None = None

    @property
    def files(self) -> list[str]:
        return [file_and_column(option)[0] for option in self if option]


NO_LISTS = Lists()


def _whole_number(item: str) -> int | None:
    return int(item) if item.removeprefix("-").isdecimal() and len(item) < 40 else None


def _among_numbers(items: Sequence[str], ids: Array) -> Array:
    """The `ids` ascend."""
    numbers, known = list(map(_whole_number, items)), np.iinfo(ids.dtype)
    fits = [number is not None and known.min <= number <= known.max for number in numbers]
    wanted = np.array(
        [number if fit else 0 for number, fit in zip(numbers, fits, strict=True)], ids.dtype
    )
    if not len(ids):
        return np.full(len(items), _MISSING)
    found = ids.searchsorted(wanted).clip(max=len(ids) - 1)
    return np.where(np.array(fits) & (ids[found] == wanted), found, _MISSING)


def _among_names(items: Sequence[str], labels: Labels) -> Array:
    """An id counts before a name, and a name before a gene's symbol."""
    ids = labels.annotations.get(id_heading(labels.annotations) or "")
    columns = labels.annotations.get(GENE_SYMBOLS), labels.names, ids
    places: dict[str, int] = {}
    for column in filter(None, columns):
        own = dict(zip(column, range(len(column)), strict=True))
        if len(own) < len(column):
            own |= {name: _AMBIGUOUS for name, count in Counter(column).items() if count > 1}
        places |= own
    return np.array([places.get(item, _MISSING) if item else _MISSING for item in items], np.int64)


def _indices_of(items: Sequence[str], labels: Labels | None, size: int) -> Array:
    if labels is None:
        numbers = (_whole_number(item) for item in items)
        return np.array([k if k is not None and 0 <= k < size else _MISSING for k in numbers])
    if isinstance(labels.names, NumericIds):
        return _among_numbers(items, labels.names.numbers)
    return _among_names(items, labels)


def _require_usable(items: list[str], indices: Array, noun: str, lacks: str | None) -> None:
    """`lacks` has the words for an item that the matrix must have, and has not."""
    if "" in items:
        raise FormatError(f"item number {items.index('') + 1:,} is empty")
    if (indices == _AMBIGUOUS).any():
        item = items[int((indices == _AMBIGUOUS).argmax())]
        raise FormatError(f"several {noun}s have the name {shown(item)}; list their ids instead")
    if lacks and (indices == _MISSING).any():
        raise FormatError(lacks.format(shown(items[int((indices == _MISSING).argmax())])))
    keys = [
        index if index >= 0 else item for item, index in zip(items, indices.tolist(), strict=True)
    ]
    if len(set(keys)) < len(keys):
        item = items[keys.index(Counter(keys).most_common(1)[0][0])]
        raise FormatError(f"it lists the {noun} {shown(item)} more than once")


def _renumbering(indices: Array, size: int) -> Renumbering:
    if size <= _MOST_PLACES_PER_ITEM * len(indices):
        return to_places(places_of(indices, size), len(indices))
    order = np.argsort(indices)
    ascending = indices[order]

    def new_numbers(old: Array) -> Array:
        found = ascending.searchsorted(old).clip(max=len(indices) - 1)
        return np.where(ascending[found] == old, order[found], -1)

    return Renumbering(len(indices), new_numbers, keeps_all=False, keeps_order=False)


def _chosen_side(stored: Stored, axis: int, option: str) -> tuple[Renumbering, Labels | None]:
    labels, noun = (stored.row_labels, stored.col_labels)[axis], _NOUNS[axis]
    size, source = stored.batches.shape[axis], format_called(stored.origin.format)
    may_lack = labels.kind == NODES if labels else bool(source and source.lists_edges)
    items, looks_headed = read_list(option)
    budget().claim(len(items) * BYTES_PER_NAME, f"the list of {noun}s")
    indices = _indices_of(items, labels, size)
    is_no_number = labels is None and _whole_number(items[0]) is None
    if indices[0] == _MISSING and (
        looks_headed or is_no_number or items[0] in stored.origin.headings
    ):
        if may_lack:
            raise FormatError(
                f"its first line, {shown(items[0])}, may be a heading; if it is, name the column "
                f"as FILE:{items[0]}, and if it is a {noun}, give the list a heading and name that"
            )
        items, indices = items[1:], indices[1:]
    if not (indices != _MISSING).any() and (may_lack or not items):
        raise FormatError(f"it lists none of the matrix's {noun}s")
    lacks = f"the matrix has no {noun} {{}}"
    if labels is None:
        lacks += f"; without names, its {noun}s are numbers from 0 to {size - 1}"
        if source and source.first_index:
            note(f"a list to keep counts from 0, though {source.name} counts from 1")
    _require_usable(items, indices, noun, None if may_lack else lacks)
    kept = Labels(items, NODES) if may_lack and labels else labels_at(labels, indices)
    return _renumbering(indices, size), kept


def _telling_loss(whole: Batches, edit: Callable[[Batches], Batches], kept: str) -> Batches:
    def read() -> Iterator[Coo]:
        left_out = 0

        def counting(batch: Coo) -> Coo:
            nonlocal left_out
            left_out += batch.count
            return batch

        for batch in edit(whole.map(counting)):
            left_out -= batch.count
            yield batch
        entries = "1 entry" if left_out == 1 else f"{left_out:,} entries"
        note(f"kept {kept}, and left out {entries}")

    return replace(edit(whole), read=read)


def chosen(stored: Stored, lists: Lists) -> Stored:
    if not any(lists):
        return stored
    sides = [Renumbering(size) for size in stored.batches.shape]
    labels = [stored.row_labels, stored.col_labels]
    for axis, option in enumerate(lists):
        if option:
            with faults_of(file_and_column(option)[0]):
                sides[axis], labels[axis] = _chosen_side(stored, axis, option)
    edit = partial(renumbered, rows=sides[0], cols=sides[1])
    kept = " and ".join(counted(sides[axis].size, _NOUNS[axis]) for axis in (0, 1) if lists[axis])
    return replace(
        stored.with_each_matrix(edit),
        batches=_telling_loss(stored.batches, edit, kept),
        row_labels=labels[0],
        col_labels=labels[1],
        symmetry="general",
        as_listed=None,
    ).with_origin(is_renumbered=True)
