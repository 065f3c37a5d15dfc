"""The oracle of build. It works piece by piece, so that it never holds a sorted copy."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spbench.bench.oracles import defined, oracle
from spbench.bench.oracles.defined import mapped
from spbench.bench.oracles.rounding import rounding_bound
from spbench.core import ordering
from spbench.core.algebra import Operator
from spbench.core.casts import cast
from spbench.core.matrix import Coo, Csr, Widths, require_row_pointers
from spbench.core.ordering import count_rows, pointers_from
from spbench.core.types import Array, ValueType


class _Piece(NamedTuple):
    """Consecutive entries of the result."""

    place: slice
    rows: Array
    cols: Array
    values: Array
    """Those of the entries' tuples, in the operator's type."""
    starts: Array
    """Where each entry begins in `values`."""


@dataclass(frozen=True)
class BuildOracle:
    tuples: Coo
    dup: Operator

    def _whole_entries(self, order: Array, begin: int) -> tuple[Coo, Array]:
        """About a block of the sorted tuples, and where each entry's begin."""
        size = ordering.BLOCK
        while True:
            ordered = self.tuples.take(order[begin : begin + size])
            starts = ordering.run_starts(ordered.rows, ordered.cols)
            if begin + size >= self.tuples.count:
                return ordered, starts
            if len(starts) > 1:  # The last entry may go on, so it is left for the next piece.
                return ordered.take(slice(starts[-1])), starts[:-1]
            size *= 2

    def _pieces(self) -> Iterator[_Piece]:
        order = ordering.stable_order(self.tuples.rows, self.tuples.cols)
        begin = entries = 0
        while begin < self.tuples.count:
            ordered, starts = self._whole_entries(order, begin)
            rows, cols = ordered.rows, ordered.cols
            values = mapped(self.dup, ordered.values, rows, cols)
            if len(starts) < ordered.count:
                rows, cols = rows[starts], cols[starts]
            yield _Piece(slice(entries, entries + len(starts)), rows, cols, values, starts)
            begin += ordered.count
            entries += len(starts)

    def _fold(self, piece: _Piece) -> Array:
        if self.dup.user_defined:
            return defined.fold_in_order(self.dup, piece.values, piece.starts)
        return oracle.fold_in_order(self.dup.name, piece.values, piece.starts)

    def _no_counts(self, widths: Widths) -> Array:
        require_row_pointers(self.tuples.shape, widths)
        return np.zeros(self.tuples.shape[0] + 1, widths.ptr_dtype)

    def csr(self, target: ValueType, widths: Widths) -> Csr:
        tuples, counts, nnz = self.tuples, self._no_counts(widths), 0
        col_idx = np.empty(tuples.count, tuples.cols.dtype)
        values = np.empty(tuples.count, target.dtype)
        for piece in self._pieces():
            count_rows(counts, piece.rows, self.tuples.base)
            col_idx[piece.place] = piece.cols
            values[piece.place] = cast(self._fold(piece), target)
            nnz = piece.place.stop
        row_ptr = pointers_from(counts, tuples.base)
        return Csr(tuples.shape, row_ptr, col_idx[:nnz], values[:nnz], tuples.base)

    def _differences(
        self, piece: _Piece, output: Csr, target: ValueType, strict: bool
    ) -> tuple[oracle.Difference | None, oracle.Difference | None]:
        """Those of the columns, and those of the values."""
        cols, values = output.col_idx[piece.place], output.values[piece.place]
        expected, first = cast(self._fold(piece), target), piece.place.start
        right = oracle.same(values, expected)
        # NumPy may fuse the steps of a complex product, so there the oracle itself is inexact.
        inexact = not strict or (self.dup.name, self.dup.type.kind) == ("times", "c")
        rounds = self.dup.name in ("plus", "times") and self.dup.type.kind in "fc"
        if inexact and rounds and not right.all():
            right |= rounding_bound(self.dup.name, piece.values, piece.starts).admits(values)
        locate = oracle.at_entry(piece.rows, piece.cols)
        return (
            oracle.difference(cols == piece.cols, "col_idx", cols, piece.cols, locate, first),
            oracle.difference(right, "values", values, expected, locate, first),
        )

    def check(self, output: Csr, target: ValueType, widths: Widths, strict: bool) -> None:
        """The pointers come first, since a wrong one shifts every entry after it."""
        counts, nnz, base = self._no_counts(widths), 0, self.tuples.base
        by_piece = []
        for piece in self._pieces():
            count_rows(counts, piece.rows, base)
            nnz = piece.place.stop
            if nnz <= min(len(output.col_idx), len(output.values)):
                by_piece.append(self._differences(piece, output, target, strict))
        row_ptr = pointers_from(counts, base)
        oracle.require_equal("row_ptr", output.row_ptr, row_ptr, oracle.at_pointer("row", base))
        oracle.require_count("col_idx", output.col_idx, nnz)
        oracle.require_count("values", output.values, nnz)
        for in_one_array in zip(*by_piece, strict=True):
            if found := [difference for difference in in_one_array if difference]:
                wrong = sum(difference.wrong for difference in found)
                raise oracle.Difference(found[0].first, wrong).error(nnz)
