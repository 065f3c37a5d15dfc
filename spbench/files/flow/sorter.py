"""Sorts a matrix by row and merges its duplicates, within the budget.

Tuples whose rows ascend pass through, and any others are partitioned. Whether rows ascend, and
whether there are duplicates, is certain only at the end. So a job goes by the first batch, and
starts over if that misled it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import NoReturn

import numpy as np

from spbench.core.budget import budget
from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.files.flow.batches import Batches
from spbench.files.flow.parallel import in_parallel
from spbench.files.flow.partitions import Group, partitions
from spbench.files.flow.restart import retried, start_over
from spbench.files.flow.storage import spooled
from spbench.kernels.canonical import Canonical, canonical
from spbench.kernels.cpu.batches import Disorder, disorder
from spbench.kernels.overflow import overflow_in

_ROWS_PER_TUPLE = 2
"""A group that spans more rows than this for each tuple of a batch has its empty ones left out."""


def refuse_overflow(advice: str, cause: str) -> NoReturn:
    raise InputError(f"{cause}; {advice}")


@dataclass(frozen=True)
class Merging:
    dup: str = "plus"
    threads: int | None = None
    on_overflow: Callable[[str], None] = lambda _: None
    """Gets words for the first entry whose duplicates combine to more than its type holds."""
    on_duplicates: Callable[[int], None] = lambda _: None
    """Gets their number at the end, if there were any."""
    is_transposed: bool = False
    """Whether the user knows the matrix the other way round."""


def _band(group: Coo, dup: str, threads: int | None, most_rows: int) -> tuple[Coo, Canonical]:
    """Builds only the rows that the group spans. Returns the tuples that were built, too."""
    (m, n), low = group.shape, int(group.rows.min())
    height = int(group.rows.max()) + 1 - low
    if height <= most_rows:
        tuples = replace(group, shape=(height, n), rows=group.rows - low if low else group.rows)
        return tuples, replace(canonical(tuples, dup, threads), rows=m, first_row=low)
    numbers, ranks = np.unique(group.rows, return_inverse=True)
    tuples = replace(group, shape=(len(numbers), n), rows=ranks)
    return tuples, replace(canonical(tuples, dup, threads), rows=m, numbers=numbers)


class Sorter:
    def __init__(self, source: Batches, merging: Merging) -> None:
        """This reads the first batch, and all the others unless they can pass through."""
        self._source, self._merging = source, merging
        self._groups: Iterable[Group] | None = None
        self.tuple_count, self.duplicates = source.count, 0
        batches = source.evened()
        first = list(islice(batches, 1))
        may_pass = source.is_repeatable and source.is_counted and source.count > source.size
        is_in_order = (
            source.may_be_sorted and bool(first) and disorder(first[0]) != Disorder.ROWS_DESCEND
        )
        self._begun: Iterator[Coo] | None = chain((first.pop() for _ in range(len(first))), batches)
        if not (may_pass and is_in_order):
            self._partition()

    def _partition(self) -> None:
        begun, self._begun = self._begun, None
        self._groups, self.tuple_count = partitions(self._source, begun)

    @property
    def is_one_group(self) -> bool:
        return isinstance(self._groups, list)

    def _passing_groups(self) -> Iterator[Group | Coo]:
        """Cuts the batches between rows. A row that two of them share is a group of its own.
        Tuples that are sorted and unique come as they are."""
        source = self._source
        batches, self._begun = self._begun or source.evened(), None
        open_row = source.joined([])
        for batch in batches:
            rows, last = batch.rows, open_row.rows[0] if open_row.count else batch.rows[0]
            found = disorder(batch)
            if rows[0] < last or found == Disorder.ROWS_DESCEND or open_row.count > source.size:
                break
            begin = int(rows.searchsorted(last, "right"))
            open_row = source.joined([open_row, batch.take(slice(begin))])
            if begin < batch.count:
                end = int(rows.searchsorted(rows[-1]))
                yield partial(open_row.take, slice(None))
                if begin < end:
                    inner = batch.take(slice(begin, end))
                    yield inner if found == Disorder.NONE else partial(inner.take, slice(None))
                open_row = batch.take(slice(end, None))
        else:
            yield partial(open_row.take, slice(None))
            return
        del batches
        self._partition()
        start_over()

    def _merged(self, load: Group | Coo) -> tuple[Coo, int, str | None]:
        """Returns a group's entries, the number of its duplicates, and words for an overflow."""
        if isinstance(load, Coo):
            return load, 0, None
        group, merging = load(), self._merging
        if disorder(group) == Disorder.NONE:
            return group, 0, None
        threads = merging.threads if self.is_one_group or budget().threads == 1 else 1
        tuples, band = _band(group, merging.dup, threads, _ROWS_PER_TUPLE * self._source.size)
        overflow = overflow_in(tuples, merging.dup, band, merging.is_transposed)
        return band.to_coo(), group.count - band.csr.nnz, overflow

    def _read(self) -> Iterator[Coo]:
        self.duplicates, has_overflowed = 0, False
        groups = self._passing_groups() if self._groups is None else self._groups
        merged = (map if self.is_one_group else in_parallel)(self._merged, groups)
        for entries, duplicates, overflow in merged:
            self.duplicates += duplicates
            if overflow and not has_overflowed:
                has_overflowed = True
                self._merging.on_overflow(overflow)
            yield entries
        if self.duplicates:
            self._merging.on_duplicates(self.duplicates)

    @property
    def entries(self) -> Batches:
        """Reading them may start over."""
        source = self._source
        return Batches(source.shape, source.dtype, self.tuple_count, self._read, is_counted=False)

    def expecting_no_duplicates(self) -> Batches:
        """The entries, counted as if there were no duplicates. At the first one, it starts over."""

        def checked(batch: Coo) -> Coo:
            if self.duplicates:
                start_over()
            return batch

        return self.entries.map(checked, is_counted=True)


def counted_entries(entries: Batches) -> Batches:
    """Goes through a sorter's entries, so that they are counted and never start over."""
    return retried(lambda: spooled(entries))
