"""What the formats' readers return and their writers take."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from spbench.core.budget import budget
from spbench.core.casts import store_as
from spbench.core.matrix import Coo, Shape
from spbench.core.types import Array, ValueType, type_of
from spbench.files.flow.batches import Batches, batches_of
from spbench.files.flow.labels import BYTES_PER_NAME, Labels, NumericIds
from spbench.files.flow.original import Original

FilePath = str | os.PathLike[str]
LAYOUTS = ("csr", "csc", "coo")


@dataclass(frozen=True)
class Origin:
    """Where a matrix comes from, and what else is there."""

    format: str = ""
    files: tuple[str, ...] = ()
    """The files that it was read from. `-` is standard input."""
    left_behind: tuple[str, ...] = ()
    """What else the file holds that was not read, in words for a note."""
    original: Original | None = None
    headings: tuple[str, ...] = ()
    """What the file calls the matrix, or an edge list's columns. Rewriting it keeps these."""
    is_chosen: bool = False
    """Whether --member asked for this matrix, and so for leaving the file's others."""
    is_transposed: bool = False
    is_renumbered: bool = False
    """These two tell whether the rest of the file still fits the matrix."""


class NodeIds(NamedTuple):
    """How an edge list counts its rows and columns."""

    first: int = 0
    given_shape: Shape | None = None
    """What --shape said, if the nodes have been numbered anew."""
    bipartite: bool = False
    """Whether the file says that its rows and columns are different things."""


class Trailer(NamedTuple):
    """What is known of a text only once all its batches have been read."""

    comments: tuple[str, ...] = ()
    """Those that stand among the entries."""
    is_plain: bool = False
    """Whether it is strictly standard Matrix Market, which other programs read as we do."""
    line_of: Callable[[int], int | None] | None = None
    """Finds the line of a tuple by its number."""


@dataclass(frozen=True)
class Stored:
    """A file's content."""

    batches: Batches
    """With duplicates as in the file."""
    symmetry: str = "general"
    as_listed: Batches | None = None
    """The file's own tuples, once mirror images have been added to `batches`."""
    pattern: bool = False
    """Whether the file holds no values, so that each is one."""
    comments: tuple[str, ...] = ()
    trailer: Callable[[], Trailer] = Trailer
    row_labels: Labels | None = None
    col_labels: Labels | None = None
    layers: Mapping[str, Batches] = field(default_factory=dict)
    """Further matrices with the same rows and columns. An edit that renumbers those must renumber
    or remove these."""
    ids: NodeIds = field(default_factory=NodeIds)
    origin: Origin = Origin()

    @cached_property
    def tuples(self) -> Coo:
        """The whole matrix in memory."""
        return self.batches.collected()

    @property
    def all_comments(self) -> tuple[str, ...]:
        """With those among the entries, once the batches have been read."""
        return self.comments + self.trailer().comments

    @property
    def kinds(self) -> tuple[str, ...]:
        """What the rows and the columns stand for. It is empty where the file does not say."""
        return tuple(labels.kind if labels else "" for labels in (self.row_labels, self.col_labels))

    def with_origin(self, **changes: Any) -> "Stored":
        return replace(self, origin=replace(self.origin, **changes))

    def with_each_matrix(self, edit: Callable[[Batches], Batches]) -> "Stored":
        """Edits the matrix and its layers alike."""
        layers = {name: edit(layer) for name, layer in self.layers.items()}
        return replace(self, batches=edit(self.batches), layers=layers)

    def transposed(self) -> "Stored":
        swapped = replace(self, row_labels=self.col_labels, col_labels=self.row_labels)
        transposed = swapped.with_each_matrix(Batches.transposed)
        return transposed.with_origin(is_transposed=not self.origin.is_transposed)

    def with_values(self, values: Array) -> "Stored":
        return replace(self, batches=batches_of(replace(self.tuples, values=values)))

    def stored_as(self, target: ValueType, name: str, advice: str) -> "Stored":
        """Refuses a value that does not fit, once it is read."""
        cast = partial(store_as, target=target, name=name, advice=advice)
        rounds = self.batches.dtype.kind in "iu" and target.kind in "fc"
        batches = self.batches.map_values(cast, target.dtype)
        return replace(
            self, batches=replace(batches, were_integers=batches.were_integers or rounds)
        )


@dataclass(frozen=True)
class Outline:
    """What a file's header says of its matrix. None stands for what it does not say."""

    shape: Shape | None = None
    count: int | None = None
    """The entries in the file. A dense matrix does not state it, since its zeros are none."""
    type: ValueType | None = None
    symmetry: str = "general"
    pattern: bool = False
    format: str = ""
    room: int | None = None
    """How many entries the file has room for, where that is all that it says of their number."""
    left_behind: tuple[str, ...] = ()
    """What the file holds beside the matrix, in words for a message."""
    is_unreadable: bool = False
    """Whether it was taken for an edge list, and has no edge."""


def outline_of(stored: Stored) -> Outline:
    """Of a matrix whose batches have not been read."""
    batches = stored.batches
    count, value_type = batches.count if batches.is_counted else None, type_of(batches.dtype)
    found = Outline(batches.shape, count, value_type, stored.symmetry, stored.pattern)
    return replace(found, left_behind=stored.origin.left_behind)


Content = TypeVar("Content", Stored, Outline)


class Rest(NamedTuple):
    """How an output takes over what else its input holds."""

    copy: Callable[[Any], None]
    """Takes the open container, such as an HDF5 file."""
    left_behind: tuple[str, ...] = ()
    """What no longer fits the matrix, and so is not copied."""
    place: str = ""
    """Where the matrix must lie beside it."""
    layers: tuple[str, ...] = ()
    """Those that cannot be copied as they are, and so must be arranged like the matrix."""
    copied: tuple[str, ...] = ()
    """The elements that `copy` provides, which a writer would otherwise make."""


@dataclass(frozen=True)
class Output:
    """A zero-based matrix, arranged as a format holds it."""

    matrix: Batches
    """They are counted. For the layout csc, they are those of the transpose."""
    layout: str = "coo"
    symmetry: str = "general"
    """If it is not general, the matrix holds the lower triangle only."""
    pattern: bool = False
    comments: tuple[str, ...] = ()
    compress: bool = False
    threads: int | None = None
    row_labels: Labels | None = None
    col_labels: Labels | None = None
    headings: tuple[str, ...] = ()
    """What to call the matrix, or an edge list's columns, if not as the format does by default."""
    rest: Rest | None = None
    layers: Mapping[str, Batches] = field(default_factory=dict)
    """They are arranged as `matrix` is."""
    with_names: bool = False
    """Whether an edge list has the names of the rows and columns in place of their numbers."""
    separator: str = " "
    is_plain_file: bool = False
    """Whether it goes to a new regular file, which can be written in any order."""

    @property
    def shape(self) -> tuple[int, int]:
        m, n = self.matrix.shape
        return (n, m) if self.layout == "csc" else (m, n)


def claim_names(stored: Stored, purpose: str = "the names") -> None:
    size = 0
    for labels in filter(None, (stored.row_labels, stored.col_labels)):
        if isinstance(labels.names, NumericIds):
            size += labels.names.numbers.nbytes
            continue
        size += len(labels.names) * BYTES_PER_NAME
        for name, cells in labels.annotations.items():  # Categorical cells share their texts.
            size += len(cells) * (8 if name in labels.categories else BYTES_PER_NAME // 2)
    budget().claim(size, purpose)
