"""What the formats' readers return and their writers take, and the options of reading."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from spbench.core.casts import store_as
from spbench.core.errors import InputError
from spbench.core.matrix import Coo, Shape, checked_shape
from spbench.core.types import TYPES, Array, ValueType, type_of
from spbench.files.flow.batches import Batches, batches_of

FilePath = str | os.PathLike[str]
LAYOUTS = ("csr", "csc", "coo")
Columns = tuple[str | int, ...]
"""An edge list's row, column and perhaps value, each by its heading or by its number from 1."""


class FormatError(Exception):
    """A fault in a file. `within` adds the file's name, which a reader does not know."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line

    def within(self, name: str) -> InputError:
        place = name if self.line is None else f"{name}, line {self.line}"
        return InputError(f"{place}: {self}")


@contextmanager
def faults_of(name: str) -> Iterator[None]:
    """Whatever goes wrong in reading a file becomes an InputError that names the file."""
    try:
        yield
    except FormatError as error:
        raise error.within(name) from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from error


def _parts(argument: Any) -> list[Any]:
    """Returns the items of a sequence, or of a text with commas. Digits become an int."""
    if isinstance(argument, str):
        words = [word.strip() for word in argument.split(",")]
        return [int(word) if re.fullmatch("-?[0-9]{1,30}", word) else word for word in words]
    parts = argument if isinstance(argument, Iterable) else []
    return [int(part) if isinstance(part, Integral) else part for part in parts]


def checked_columns(argument: Any) -> Columns:
    parts = _parts(argument)
    named_well = (part >= 1 if isinstance(part, int) else isinstance(part, str) for part in parts)
    if len(parts) not in (2, 3) or not all(named_well):
        raise InputError(
            "columns must be those of the row, the column and perhaps the value, "
            f"each a heading or a number from 1, and not {argument!r}"
        )
    return tuple(parts)


def checked_sizes(shape: Any) -> Shape:
    """Like `checked_shape`, and also takes the text M,N."""
    try:
        return checked_shape(_parts(shape))
    except InputError:
        raise InputError(
            f"shape must be two whole numbers from 0 to 2^63 - 2, and not {shape!r}"
        ) from None


@dataclass(frozen=True)
class Reading:
    wanted: ValueType | None = None
    """The type that the values will be stored as."""
    narrow: bool = False
    """Whether to parse straight into the wanted type, and refuse a value that does not fit."""
    casts_later: bool = False
    """Whether duplicates are merged before the cast. A text is then parsed into the widest type of
    the wanted one's kind."""
    advice: str = ""
    """What to tell the user when a value is refused."""
    format: str | None = None
    base: int | None = None
    """The first index of an edge list."""
    threads: int | None = None
    shape: Shape | None = None
    """The shape of an edge list that does not state one."""
    columns: Columns | None = None
    heading: bool | None = None
    """Whether the first line of a table or an edge list is a heading, if the user has said."""
    member: str | None = None
    """Which matrix to read, of a container that holds several."""
    header_only: bool = False
    """Whether reading stops after the header, so that no checksum further on is verified."""
    numbers_nodes: bool = False
    """Whether an edge list's nodes may be names or ids of any size, and are numbered anew."""
    numbers_sides_apart: bool = False
    """Whether its rows and its columns then get a numbering each."""
    row_names: str | None = None
    """FILE or FILE:COLUMN, which names the rows."""
    col_names: str | None = None
    wants_names: bool = False
    """Whether the names of the rows and columns will be used, so that a file beside the matrix
    that gives them must be read."""

    @property
    def _parsed_type(self) -> ValueType | None:
        wanted = self.wanted
        if not (wanted and self.casts_later) or wanted.name in ("bool", "uint64"):
            return wanted
        return TYPES[{"i": "int64", "u": "int64", "f": "fp64", "c": "fc64"}[wanted.kind]]

    def type_for(self, declared: ValueType, signed: bool = False) -> ValueType:
        """Returns the type to parse values into, when the file declares them as `declared`."""
        wanted = self._parsed_type
        if not wanted or wanted.kind == "b" or (signed and wanted.kind == "u"):
            return declared
        if declared.kind == "c":
            return wanted if self.narrow and wanted.kind == "c" else declared
        if wanted.kind == "c":
            wanted = wanted.real
        if self.narrow:
            return wanted
        if declared.kind in "iu" and wanted.kind == "f":
            return TYPES["fp64"]  # A fraction in an integer file can then be read.
        return wanted if declared.kind == "i" and wanted.name == "uint64" else declared

    def advice_for(self, value_type: ValueType) -> str:
        if self.narrow and value_type == self._parsed_type:
            return self.advice
        return "to read it as real, give --type fp64" if value_type.kind in "biu" else ""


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


@dataclass(frozen=True)
class Original:
    """A file that holds more than its matrix. A writer of the same format copies the rest."""

    content: str | IO[bytes]
    """Its path, or a copy if it came from a pipe or was unpacked."""
    place: str = ""
    """Where in it the matrix lies."""

    def open(self) -> AbstractContextManager[IO[bytes]]:
        if isinstance(self.content, str):
            return Path(self.content).open("rb")
        return nullcontext(self.content)


@dataclass(frozen=True)
class Stored:
    """A file's content."""

    batches: Batches
    """With duplicates as in the file."""
    symmetry: str = "general"
    as_listed: Batches | None = None
    """The file's own tuples, once mirror images have been added to `batches`."""
    line_of: Callable[[int], int | None] | None = None
    """Finds the line of a tuple that has been read, by its number."""
    later: Callable[[], dict[str, Any]] = dict
    """Gives the fields that are known only once all the batches have been read."""
    pattern: bool = False
    """Whether the file holds no values, so that each is one."""
    comments: tuple[str, ...] = ()
    format: str = ""
    plain: bool = False
    """Whether this is strictly standard Matrix Market, which other programs read as we do."""
    row_labels: Labels | None = None
    col_labels: Labels | None = None
    left_behind: tuple[str, ...] = ()
    """What else the file holds that was not read, in words for a note."""
    origins: tuple[str, ...] = ()
    """The files that it was read from. `-` is standard input."""
    first_id: int = 0
    """What an edge list calls its first row and column."""
    given_shape: Shape | None = None
    """What --shape said, of an edge list whose nodes have been numbered."""
    bipartite: bool = False
    """Whether the file says that its rows and columns are different things."""
    original: Original | None = None
    headings: tuple[str, ...] = ()
    """What the file calls the matrix, or an edge list's columns. Rewriting it keeps these."""
    is_chosen: bool = False
    """Whether --member asked for this matrix, and so for leaving the file's others."""
    is_turned: bool = False
    is_renumbered: bool = False

    @cached_property
    def tuples(self) -> Coo:
        """The whole matrix in memory."""
        return self.batches.collected()

    def completed(self) -> "Stored":
        return replace(self, **self.later())

    @property
    def kinds(self) -> tuple[str, ...]:
        """What the rows and the columns stand for. It is empty where the file does not say."""
        return tuple(labels.kind if labels else "" for labels in (self.row_labels, self.col_labels))

    def transposed(self) -> "Stored":
        return replace(
            self,
            batches=self.batches.transposed(),
            row_labels=self.col_labels,
            col_labels=self.row_labels,
            is_turned=not self.is_turned,
        )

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
    return replace(found, left_behind=stored.left_behind)


Content = TypeVar("Content", Stored, Outline)


class Rest(NamedTuple):
    """How an output takes over what else its input holds."""

    copy: Callable[[Any], None]
    """Takes the open container, such as an HDF5 file."""
    left_behind: tuple[str, ...] = ()
    """What no longer fits the matrix, and so is not copied."""
    place: str = ""
    """Where the matrix must lie beside it."""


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
    separator: str = " "
    is_plain_file: bool = False
    """Whether it goes to a new regular file, which can be written in any order."""

    @property
    def shape(self) -> tuple[int, int]:
        m, n = self.matrix.shape
        return (n, m) if self.layout == "csc" else (m, n)


_MOST_LISTED = 20


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def unknown_member(wanted: str, names: Sequence[str]) -> FormatError:
    return FormatError(f"it holds no matrix named {wanted!r}; it holds {listed(names) or 'none'}")


def several_members(names: Sequence[str]) -> FormatError:
    return FormatError(
        f"it holds {len(names):,} matrices: {listed(names)}; choose one with --member"
    )


def choose_member(names: Sequence[str], wanted: str | None, default: str | None = None) -> str:
    """Returns the name that --member asks for, or else the format's default, or the only name."""
    if wanted is not None:
        if wanted not in names:
            raise unknown_member(wanted, names)
        return wanted
    if default is not None and default in names:
        return default
    if not names:
        raise FormatError("it holds no matrix")
    if len(names) > 1:
        raise several_members(names)
    return names[0]
