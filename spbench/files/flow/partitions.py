"""Divides tuples into groups that each fit a batch. The groups ascend by position, and the tuples
of one position stay together and in their order, so that duplicates still fold in input order."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from spbench.core.budget import budget
from spbench.core.matrix import Coo
from spbench.core.types import Array
from spbench.files.flow.batches import Batches, index_dtype, tuple_bytes
from spbench.files.flow.parallel import in_parallel
from spbench.files.flow.storage import SpooledArray, require_room_to_spill
from spbench.kernels.cpu.batches import dealt

Group = Callable[[], Coo]
"""Loads a group, on any thread."""
_BUCKETS_PER_BATCH = 3
_LEAST_BUCKETS, _MOST_BUCKETS = 256, 4096
"""The rows of a graph are so uneven that fewer would often be too large."""


class _Buckets:
    """Each batch is kept as a run that is sorted by bucket, which is a range of rows. A bucket is
    then a piece of each run."""

    def __init__(self, source: Batches, batches: Iterable[Coo], rows: range) -> None:
        self._source, self._size, self._low = source, source.size, rows.start
        self._largest = budget().largest_batch(tuple_bytes(source.shape, source.dtype))
        wanted = max(_BUCKETS_PER_BATCH * source.count // self._size, _LEAST_BUCKETS)
        wanted = min(wanted, _MOST_BUCKETS)
        self._shift = ((len(rows) - 1) // wanted).bit_length()
        self._count = ((len(rows) - 1) >> self._shift) + 1
        index = index_dtype(source.shape)
        self._arrays = SpooledArray(index), SpooledArray(index), SpooledArray(source.dtype)
        require_room_to_spill(source.count if source.is_counted else 0)
        runs = np.array(list(in_parallel(self._keep_run, batches)))
        self._run_starts, self._bucket_starts = runs[:, :3].T, runs[:, 3:].T

    def _keep_run(self, batch: Coo) -> Array:
        """Returns where the run starts in each array, and where each bucket starts in the run."""
        run, ends = dealt(batch, self._low, self._shift, self._count)
        starts = map(SpooledArray.append, self._arrays, (run.rows, run.cols, run.values))
        return np.concatenate([[*starts, 0], ends])

    def _load(self, first: int, end: int, runs: slice = slice(None)) -> Coo:
        begins, ends = self._bucket_starts[first, runs], self._bucket_starts[end, runs]
        rows, cols, values = (
            array.gathered(starts[runs] + begins, starts[runs] + ends)
            for array, starts in zip(self._arrays, self._run_starts, strict=True)
        )
        return Coo(self._source.shape, rows, cols, values)

    def _bucket(self, number: int, count: int) -> Batches:
        def read() -> Iterator[Coo]:
            for run in range(self._run_starts.shape[1]):
                yield self._load(number, number + 1, slice(run, run + 1))

        return replace(self._source, count=count, read=read, is_counted=True, is_repeatable=True)

    @property
    def tuple_count(self) -> int:
        return self._arrays[0].shape[0]

    def __iter__(self) -> Iterator[Group]:
        before = self._bucket_starts.sum(axis=1)
        first = 0
        while first < self._count:
            end = int(before.searchsorted(before[first] + self._size, "right")) - 1
            end = max(end, first + 1)
            count = int(before[end] - before[first])
            if count > max(self._size, self._largest):
                yield from _split(self._bucket(first, count))
            elif count:
                yield partial(self._load, first, end)
            first = end


def _split(source: Batches) -> Iterator[Group]:
    """Divides a bucket that is too large by its rows, or if it has only one, by its columns."""
    extents = np.array(
        [(part.rows.min(), part.cols.min(), part.rows.max(), part.cols.max()) for part in source]
    )
    lows, highs = extents[:, :2].min(axis=0).tolist(), extents[:, 2:].max(axis=0).tolist()
    rows, cols = (range(low, high + 1) for low, high in zip(lows, highs, strict=True))
    if len(rows) > 1:
        yield from _Buckets(source, source.evened(), rows)
    elif len(cols) > 1:
        transposed = source.transposed()
        for group in _Buckets(transposed, transposed.evened(), cols):
            yield partial(lambda load: load().transposed(), group)
    else:
        yield source.collected


def partitions(
    source: Batches, batches: Iterator[Coo] | None = None
) -> tuple[Iterable[Group], int]:
    """Reads the source, or `batches` if that has begun. Returns its groups, which can be iterated
    any number of times, and the count of its tuples. One batch is one group."""
    batches = batches or source.evened()
    first = list(islice(batches, 2))
    if len(first) < 2:
        return [partial(lambda batch: batch, batch) for batch in first], source.joined(first).count
    given = (first.pop(0) for _ in range(2))
    buckets = _Buckets(source, chain(given, batches), range(source.shape[0]))
    return buckets, buckets.tuple_count
