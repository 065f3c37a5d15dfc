"""A matrix as a sequence of batches of tuples. Readers give one, edits map it, writers take it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from spbench.core.budget import budget
from spbench.core.machine import require_memory
from spbench.core.matrix import Coo, Shape, choose_widths
from spbench.core.notes import share_listener
from spbench.core.ordering import blocks
from spbench.core.types import Array


def index_dtype(shape: Shape) -> np.dtype[Any]:
    """It has room for indices that count from 1, too."""
    return choose_widths(shape, 0, base=1).index_dtype


def tuple_bytes(shape: Shape, dtype: np.dtype[Any]) -> int:
    return 2 * index_dtype(shape).itemsize + dtype.itemsize


def batch_size(shape: Shape, dtype: np.dtype[Any], count: int) -> int:
    return budget().batch_size(count, tuple_bytes(shape, dtype))


def _with_values(edit: Callable[[Array], Array], batch: Coo) -> Coo:
    return replace(batch, values=edit(batch.values))


@dataclass(frozen=True)
class Batches:
    """Iterating gives zero-based tuples in contiguous arrays, which nobody may change. No batch is
    empty, and its indices have the type `index_dtype(shape)`."""

    shape: Shape
    dtype: np.dtype[Any]
    count: int
    read: Callable[[], Iterable[Coo]]
    is_counted: bool = True
    """If not, `count` is only an estimate."""
    is_repeatable: bool = True
    """Whether it can be iterated again, which a pipe cannot."""
    may_be_sorted: bool = True
    """If not, it is out of order however well it begins."""
    were_integers: bool = False
    """Whether the values are floats that were made of a file's integers, and so may be rounded."""

    def __iter__(self) -> Iterator[Coo]:
        index = index_dtype(self.shape)
        for batch in self.read():
            if batch.count:
                yield replace(batch, shape=self.shape).reindexed(index, 0).contiguous()

    @property
    def size(self) -> int:
        """How many tuples a batch should have."""
        return batch_size(self.shape, self.dtype, self.count)

    @property
    def nbytes(self) -> int:
        return self.count * tuple_bytes(self.shape, self.dtype)

    def map(self, edit: Callable[[Coo], Coo], **changes: Any) -> "Batches":
        """`changes` are the fields that the edit makes different."""
        return replace(self, read=partial(map, edit, self), **changes)

    def map_values(self, edit: Callable[[Array], Array], dtype: np.dtype[Any]) -> "Batches":
        return self.map(partial(_with_values, edit), dtype=dtype)

    def where(self, is_kept: Callable[[Coo], Array]) -> "Batches":
        return self.map(lambda batch: batch.take(is_kept(batch)), is_counted=False)

    def transposed(self) -> "Batches":
        return self.map(Coo.transposed, shape=self.shape[::-1])

    def within(self, context: Callable[[], AbstractContextManager[Any]]) -> "Batches":
        """The context sees what reading raises, and can so add a file's name to it."""

        def read() -> Iterator[Coo]:
            with context():
                yield from self

        return replace(self, read=read)

    def watched(self, is_bounded: bool = False) -> "Batches":
        """Tells the user how many of the tuples' bytes each pass has gone through. An
        estimated count serves as the total if it `is_bounded` by that."""

        def read() -> Iterator[Coo]:
            tell_share, done = share_listener(), 0
            for batch in self:
                yield batch
                done += batch.count * tuple_bytes(self.shape, self.dtype)
                if tell_share:
                    tell_share(done, self.nbytes if self.is_counted or is_bounded else None)

        return replace(self, read=read)

    def joined(self, parts: Sequence[Coo]) -> Coo:
        if len(parts) == 1:
            return parts[0]
        no_index = np.empty(0, index_dtype(self.shape))
        rows = np.concatenate([no_index, *(part.rows for part in parts)])
        cols = np.concatenate([no_index, *(part.cols for part in parts)])
        values = np.concatenate([np.empty(0, self.dtype), *(part.values for part in parts)])
        return Coo(self.shape, rows, cols, values)

    def evened(self) -> Iterator[Coo]:
        """The batches, with large ones cut and small ones joined."""
        size, waiting, count = self.size, list[Coo](), 0
        for batch in self:
            for block in blocks(batch.count, size):
                part = batch.take(block)
                if waiting and count + part.count > size:
                    yield self.joined(waiting)
                    waiting, count = [], 0
                waiting.append(part)
                count += part.count
        if waiting:
            yield self.joined(waiting)

    def collected(self) -> Coo:
        if self.is_counted:
            require_memory(self.nbytes, f"its {self.count:,} entries")
        parts, count = [], 0
        for batch in self:
            parts.append(batch)
            count += batch.count
            require_memory(count * tuple_bytes(self.shape, self.dtype), "its entries")
        return self.joined(parts)


def _slices(tuples: Coo) -> Iterator[Coo]:
    size = batch_size(tuples.shape, tuples.values.dtype, tuples.count)
    return map(tuples.take, blocks(tuples.count, size))


def batches_of(tuples: Coo) -> Batches:
    return Batches(tuples.shape, tuples.values.dtype, tuples.count, partial(_slices, tuples))


def chained(*parts: Batches) -> Batches:
    """The tuples of each part in turn. All have one shape and type."""
    return replace(
        parts[0],
        count=sum(part.count for part in parts),
        read=partial(chain, *parts),
        is_counted=all(part.is_counted for part in parts),
        is_repeatable=all(part.is_repeatable for part in parts),
        were_integers=any(part.were_integers for part in parts),
    )


def with_images(tuples: Batches, images: Batches) -> Batches:
    return replace(chained(tuples, images), may_be_sorted=False)


def whole_rows(entries: Batches) -> Iterator[Coo]:
    """Takes sorted entries, and cuts them only between rows."""
    waiting: list[Coo] = []
    for batch in entries:
        last_row = int(batch.rows.searchsorted(batch.rows[-1]))
        if last_row or (waiting and waiting[0].rows[0] != batch.rows[0]):
            yield entries.joined([*waiting, batch.take(slice(last_row))])
            waiting = []
        waiting.append(batch.take(slice(last_row, None)))
    if waiting:
        yield entries.joined(waiting)


def _count_up_to(entries: Coo, row: int, col: int) -> int:
    row = entries.rows.dtype.type(row)  # With any other type, NumPy would first cast the array.
    begin, end = entries.rows.searchsorted(row), entries.rows.searchsorted(row, "right")
    return int(begin + entries.cols[begin:end].searchsorted(col, "right"))


def aligned(left: Batches, right: Batches) -> Iterator[tuple[Coo, Coo]]:
    """Takes two sorted matrices of one shape. Each pair covers the same range of positions."""
    sources = iter(left), iter(right)
    waiting = [left.joined([]), right.joined([])]
    while True:
        waiting = [
            part if part.count else next(source, part)
            for part, source in zip(waiting, sources, strict=True)
        ]
        ends = [(part.rows[-1], part.cols[-1]) for part in waiting if part.count]
        if not ends:
            return
        cuts = [_count_up_to(part, *min(ends)) for part in waiting]
        yield waiting[0].take(slice(cuts[0])), waiting[1].take(slice(cuts[1]))
        waiting = [part.take(slice(cut, None)) for part, cut in zip(waiting, cuts, strict=True)]
