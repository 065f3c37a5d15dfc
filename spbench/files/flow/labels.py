"""The names of rows and columns on their way from a reader to a writer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from spbench.core.types import Array

BYTES_PER_NAME = 200
"""A short string, with its copies on the way into a file."""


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


def labels_at(labels: Labels | None, indices: Array) -> Labels | None:
    if labels is None:
        return None
    places = indices.tolist()
    annotations = {name: [cells[k] for k in places] for name, cells in labels.annotations.items()}
    return replace(labels, names=[labels.names[k] for k in places], annotations=annotations)
