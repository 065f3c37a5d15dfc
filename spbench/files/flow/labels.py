"""The names of rows and columns on their way from a reader to a writer."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spbench.core.matrix import INT32_MAX
from spbench.core.types import Array
from spbench.files.flow.original import Original

BYTES_PER_NAME = 200
"""A short string, with its copies on the way into a file."""


@dataclass(frozen=True, eq=False)
class SourceTable:
    """A table of an .h5ad that says more of some rows than their Labels hold. What is not text
    stays in the file, until a writer fetches it for the rows that are left."""

    file: Original
    path: str
    size: int
    headings: tuple[str, ...]
    """Those of all its columns, in their order."""
    columns: Mapping[str, str]
    """For each column that is not text, its heading in an output and its heading in the file."""
    arrays: Mapping[str, Hashable]
    """The arrays that have a row for each of its rows, as in obsm. Those of different tables can
    be stacked if their values here are equal."""
    nbytes: int
    """About what those columns and arrays take in memory."""
    places: Array | None = None
    """The present place of each of its rows, or -1 for one that is gone. None if none has moved."""
    sample: str = ""
    is_old: bool = False
    """Whether it is an array of records, whose categories are in uns, as before anndata 0.7."""

    def moved(self, new_places: Array | None) -> "SourceTable":
        if new_places is None or self.places is None:
            return self if new_places is None else replace(self, places=new_places)
        return replace(self, places=np.append(new_places, np.int64(-1))[self.places])


@dataclass(frozen=True)
class Labels:
    """What a file says of its rows, or of its columns."""

    names: Sequence[str]
    kind: str = ""
    """What they stand for, if the format says: "cells", "genes" or "nodes"."""
    annotations: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Further columns of text with a cell for each name, such as the ids of genes."""
    heading: str | None = None
    """What the file calls the column of names."""
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each annotation that is categorical, its categories in their order, used or not. A
    cell that is none of them is missing, and empty."""
    ordered: frozenset[str] = frozenset()
    """The categorical annotations whose categories have a rank."""
    is_given: bool = False
    """Whether the user gave the names, in place of the file's own."""
    tables: tuple[SourceTable, ...] = field(default=(), compare=False)

    @property
    def only_counts(self) -> bool:
        """Whether the names are 0, 1, 2 and so on, which is what anndata has in place of none."""
        return all(name == str(place) for place, name in enumerate(self.names))


@dataclass(frozen=True, eq=False)
class NumericIds(Sequence[str]):
    """Ids that become text only when they are asked for, since there may be millions."""

    numbers: Array

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Any) -> Any:
        found = self.numbers[index]
        return NumericIds(found) if isinstance(index, slice) else str(found)

    def __iter__(self) -> Iterator[str]:
        return map(str, self.numbers.tolist())


def places_of(indices: Array, size: int) -> Array:
    """For each of `size` items, where it stands in `indices`, or -1. An index of -1 is no item."""
    places = np.full(size + 1, -1, np.int32 if len(indices) <= INT32_MAX else np.int64)
    places[indices] = np.arange(len(indices))
    return places[:size]


def labels_at(labels: Labels | None, indices: Array) -> Labels | None:
    if labels is None:
        return None
    picked = indices.tolist()
    places = places_of(indices, len(labels.names)) if labels.tables else None
    return replace(
        labels,
        names=[labels.names[k] for k in picked],
        annotations={
            name: [cells[k] for k in picked] for name, cells in labels.annotations.items()
        },
        tables=tuple(table.moved(places) for table in labels.tables),
    )
