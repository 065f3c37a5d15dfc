"""A matrix as it was read or generated, and the forms in which operations take it."""

from dataclasses import dataclass, field, replace

import numpy as np

from spbench.bench.oracles.building import BuildOracle
from spbench.bench.problems.options import Options
from spbench.core.algebra import builtin_operator
from spbench.core.casts import cast, changed, store_as
from spbench.core.loss import lose
from spbench.core.matrix import (
    Coo,
    Csr,
    choose_widths,
    compact_rows,
    is_hypersparse,
    require_row_pointers,
)
from spbench.core.notes import counted, note
from spbench.core.ordering import has_duplicates, pointers_of, stable_order
from spbench.core.types import Array, ValueType, type_of
from spbench.files.read.generators import uniform
from spbench.kernels.canonical import Canonical, canonical
from spbench.kernels.overflow import overflow_in


def in_order(tuples: Coo, order: str, seed: int) -> Coo:
    if order == "row":
        return tuples.take(stable_order(tuples.rows, tuples.cols))
    if order == "col":
        return tuples.take(stable_order(tuples.cols, tuples.rows))
    if order == "shuffled":
        keys = uniform(seed, "shuffle", 2**32, tuples.count)
        return tuples.take(stable_order(keys, np.zeros(tuples.count, np.int8)))
    return tuples


@dataclass(frozen=True, eq=False)
class Operand:
    tuples: Coo
    name: str
    generated: bool = False
    """Generated integers are meant to wrap when their duplicates are summed."""
    _sums: dict[tuple[bool, bool], Csr] = field(default_factory=dict)

    def coo(self, options: Options) -> Coo:
        """With its duplicates, in the order, type, widths and base that the options say."""
        tuples = in_order(self.tuples, options.order, options.seed)
        if options.stored:
            tuples = replace(tuples, values=store_as(tuples.values, options.stored, self.name))
        widths = options.widths(tuples.shape, tuples.count)
        return tuples.reindexed(widths.index_dtype, options.base)

    def csr(self, options: Options, compact: bool = False) -> Csr:
        """With duplicates summed. A `compact` one may leave out its empty rows."""
        key = compact and is_hypersparse(self.tuples.shape, self.tuples.count), options.verify
        if key not in self._sums:
            self._sums[key] = self._summed(*key)
        matrix = self._sums[key]
        if options.stored:
            matrix = replace(matrix, values=store_as(matrix.values, options.stored, self.name))
        return matrix.reindexed(options.widths(matrix.shape, matrix.nnz), options.base)

    def outline(self, options: Options) -> Csr:
        """Like `csr`, for an operation that reads only the row pointers. Where they can be found
        without sorting the entries, the columns and values are zeros that take no memory."""
        tuples = self.tuples
        is_cast = options.stored and options.stored.dtype != tuples.values.dtype
        if is_cast or has_duplicates(tuples.rows, tuples.cols):
            return self.csr(options)
        widths = options.widths(tuples.shape, tuples.count)
        require_row_pointers(tuples.shape, widths)
        row_ptr = pointers_of(tuples.rows, tuples.shape[0], tuples.base, widths)
        row_ptr += options.base - tuples.base
        col_idx = np.broadcast_to(np.zeros(1, widths.index_dtype), tuples.count)
        values = np.broadcast_to(np.zeros(1, tuples.values.dtype), tuples.count)
        return Csr(tuples.shape, row_ptr, col_idx, values, options.base)

    def note_cast(self, values: Array, target: ValueType) -> None:
        """Tells the user how many values a cast to `target` changes."""
        if values.dtype != target.dtype and (count := changed(values, cast(values, target)).sum()):
            note(f"{self.name}: the cast to {target.name} changed {counted(count, 'value')}")

    def _summed(self, compact: bool, by_oracle: bool) -> Csr:
        """A matrix that results are verified against comes from the oracle, not from a kernel."""
        tuples, numbers = compact_rows(self.tuples) if compact else (self.tuples, None)
        if by_oracle:
            widths = choose_widths(tuples.shape, tuples.count)
            value_type = type_of(tuples.values.dtype)
            plus = builtin_operator("plus", value_type)
            oracle = BuildOracle(tuples.reindexed(widths.index_dtype, 0), plus)
            matrix = oracle.csr(value_type, widths)
        else:
            matrix = canonical(tuples, compact=False).csr
        if matrix.nnz == tuples.count:
            return matrix
        note(f"{self.name}: summed {counted(tuples.count - matrix.nnz, 'duplicate')}")
        if not self.generated:
            merged = Canonical(matrix, self.tuples.shape[0], numbers)
            if cause := overflow_in(tuples, "plus", merged):
                lose(f"{self.name}: {cause}", "give a wider --type")
        return matrix
