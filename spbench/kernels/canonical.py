"""The way from tuples to CSR, with no room spent on a huge number of empty rows."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from spbench.core.algebra import builtin_operator
from spbench.core.errors import InputError
from spbench.core.matrix import Coo, Csr, choose_widths, compact_rows
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import Array, type_of
from spbench.kernels.compiler.library import default_threads
from spbench.kernels.cpu.build import Builder
from spbench.kernels.cpu.call import handle_for
from spbench.kernels.cpu.conversion import expand_rows


@dataclass(frozen=True)
class Canonical:
    csr: Csr
    rows: int
    numbers: Array | None = None
    """Which of the matrix's `rows` each row of `csr` is, if it leaves out the empty ones."""
    threads: int | None = None
    first_row: int = 0
    """What to add to each row, where this is a band of a larger matrix."""

    def to_coo(self) -> Coo:
        csr = self.csr
        rows = expand_rows(csr, handle_for(self.threads))
        rows = rows if self.numbers is None else self.numbers[rows]
        if self.first_row:
            rows = rows.astype(choose_widths((self.rows, 0), 0).index_dtype, copy=False)
            rows += self.first_row
        return Coo((self.rows, csr.shape[1]), rows, csr.col_idx, csr.values)


def canonical(
    tuples: Coo, dup: str = "plus", threads: int | None = None, compact: bool = True
) -> Canonical:
    """Without `compact`, every row gets its pointer."""
    value_type, rows = type_of(tuples.values.dtype), tuples.shape[0]
    widths = choose_widths(tuples.shape, tuples.count)
    tuples = tuples.reindexed(widths.index_dtype, 0).contiguous()
    tuples, numbers = compact_rows(tuples) if compact else (tuples, None)
    builder = Builder(
        tuples, builtin_operator(dup, value_type), value_type, widths, threads or default_threads()
    )
    return Canonical(builder.matrix(), rows, numbers, threads)


def count_entries(tuples: Coo, threads: int | None = None) -> int:
    """How many tuples are left when duplicates are merged."""
    return canonical(tuples.as_structure(), threads=threads).csr.nnz


def refuse_duplicates(tuples: Coo) -> NoReturn:
    """What the operator `error` does with tuples that have a duplicate."""
    order = stable_order(tuples.rows, tuples.cols)
    k = np.delete(order, run_starts(tuples.rows[order], tuples.cols[order])).min()
    raise InputError(
        f"tuple {k} is a duplicate, at ({tuples.rows[k]}, {tuples.cols[k]}) with indices "
        f"from {tuples.base}, and the dup operator is error"
    )
