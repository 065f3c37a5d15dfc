"""The counts that `spbench info` takes in one pass over a matrix's sorted entries."""

from bisect import bisect_right
from collections import Counter
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from spbench.core.budget import budget
from spbench.core.matrix import INT32_MAX, Coo
from spbench.core.ordering import blocks, run_starts
from spbench.files.flow.batches import Batches, tuple_bytes
from spbench.files.flow.parallel import ahead
from spbench.files.flow.restart import retried
from spbench.files.flow.sorter import Merging, Sorter
from spbench.kernels.cpu.batches import BLOCK_SIDES, count_new_blocks

_BYTES_PER_COLUMN = 5
"""For the marks of all the sides of blocks."""


class Structure:
    def __init__(self, entries: Batches) -> None:
        self._entries, (m, n) = entries, entries.shape
        self.count = self.zeros = self.diagonal = self.diagonal_zeros = self.lower = self.upper = 0
        self._balance = 0
        """The sum of all `col - row`, which is 0 where each entry has a mirror image."""
        self._lengths = Counter[int]()
        self._last_row, self._last_length = -1, 0
        self._blocks = Counter[int]()
        self._marks = []
        size, batch_bytes = _BYTES_PER_COLUMN * n, entries.size * tuple_bytes((m, n), entries.dtype)
        if max(m, n) < INT32_MAX and (size <= batch_bytes or budget().may_hold(size)):
            self._marks = [np.zeros(n // side + 1, np.uint32) for side in BLOCK_SIDES]
        for batch in ahead(entries):
            self._add(batch)
        self._lengths[self._last_length] += 1
        self._lengths[0] = 0
        self._lengths[0] = m - self._lengths.total()

    def _add(self, batch: Coo) -> None:
        for part in map(batch.take, blocks(batch.count)):
            offsets = part.cols - part.rows
            self.lower = max(self.lower, -int(offsets.min()))
            self.upper = max(self.upper, int(offsets.max()))
            self._balance += int(offsets.sum())
            on_diagonal = part.values[np.flatnonzero(offsets == 0)]
            self.diagonal += len(on_diagonal)
            self.diagonal_zeros += int(np.count_nonzero(on_diagonal == 0))
            self.zeros += int(np.count_nonzero(part.values == 0))
        if self._marks:
            self._blocks.update(
                dict(zip(BLOCK_SIDES, count_new_blocks(batch, self._marks), strict=True))
            )
        self.count += batch.count
        lengths = np.diff(run_starts(batch.rows), append=batch.count)
        if batch.rows[0] == self._last_row:
            lengths[0] += self._last_length
        else:
            self._lengths[self._last_length] += 1
        self._last_row, self._last_length = batch.rows[-1], int(lengths[-1])
        distinct, counts = np.unique(lengths[:-1], return_counts=True)
        self._lengths.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))

    @property
    def may_be_symmetric(self) -> bool:
        """This spares most other matrices a transposition. The sum may have wrapped."""
        return self.lower == self.upper and self._balance % 2**64 == 0

    def row_lengths(self) -> dict[str, Any]:
        """The histogram's classes are 0, 1, 2 to 3, 4 to 7, and so on."""
        rows, lengths = self._entries.shape[0], sorted(+self._lengths) or [0]
        ends = list(accumulate(self._lengths[length] for length in lengths))
        middle = [lengths[bisect_right(ends, k)] for k in ((rows - 1) // 2, rows // 2) if rows]
        classes = [0] * (lengths[-1].bit_length() + 1)
        for length in lengths:
            classes[length.bit_length()] += self._lengths[length]
        return {
            "min": lengths[0],
            "median": sum(middle) / 2,
            "mean": self.count / max(rows, 1),
            "max": lengths[-1],
            "empty": self._lengths[0],
            "histogram": [
                {"from": 2**k // 2, "to": 2**k - 1, "rows": count}
                for k, count in enumerate(classes)
            ],
        }

    def _count_blocks_by_sorting(self, side: int, threads: int | None) -> int:
        """For a matrix too wide to have a mark for each column."""
        m, n = (-(-size // side) for size in self._entries.shape)

        def blocks_of(batch: Coo) -> Coo:
            return replace(batch, rows=batch.rows // side, cols=batch.cols // side).as_structure()

        tuples = self._entries.map(blocks_of, shape=(m, n), dtype=np.dtype(bool))
        tuples = replace(tuples, count=self.count, is_counted=True)
        found = Sorter(tuples, Merging("lor", threads)).entries
        return retried(lambda: sum(batch.count for batch in found))

    def bsr_fill(self, side: int, threads: int | None) -> float | None:
        """The share of the values in BSR's blocks that are entries."""
        if not self.count:
            return None
        count = self._blocks[side] or self._count_blocks_by_sorting(side, threads)
        return self.count / (count * side**2)
