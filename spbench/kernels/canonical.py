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
from spbench.kernels.cpu.call import handle_of
from spbench.kernels.cpu.conversion import expand_rows


@dataclass(frozen=True)
class Canonical:
    csr: Csr
    rows: int
    numbers: Array | None = None
    """Which of the matrix's `rows` each row of `csr` is, if it leaves out the empty ones."""
    threads: int | None = None

    def to_coo(self) -> Coo:
        csr = self.csr
        rows = expand_rows(csr, handle_of(self.threads))
        rows = rows if self.numbers is None else self.numbers[rows]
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


def first_asymmetry(entries: Coo, threads: int | None = None) -> int | None:
    """Finds an entry whose mirror image is missing or has another value. The tuples are those of a
    square matrix, sorted by row and unique."""
    image = canonical(entries.transposed(), threads=threads).to_coo()
    values_differ = image.values != entries.values
    if entries.values.dtype.kind in "fc":
        values_differ &= ~(np.isnan(image.values) & np.isnan(entries.values))
    differs = (image.rows != entries.rows) | (image.cols != entries.cols) | values_differ
    if not differs.any():
        return None
    k = int(differs.argmax())
    if (entries.rows[k], entries.cols[k]) <= (image.rows[k], image.cols[k]):
        return k
    # The image has a position that the matrix lacks, so its original is the entry at fault.
    return int(((entries.rows == image.cols[k]) & (entries.cols == image.rows[k])).argmax())


def symmetry_of(entries: Coo, threads: int | None = None) -> str:
    """Of a matrix whose tuples are sorted by row and unique."""
    if entries.shape[0] != entries.shape[1]:
        return "general"
    image, values = canonical(entries.transposed(), threads=threads).to_coo(), entries.values
    if not (np.array_equal(image.rows, entries.rows) and np.array_equal(image.cols, entries.cols)):
        return "general"

    def equals(other: Array) -> bool:
        return all(
            np.array_equal(part(values), part(other), values.dtype.kind in "fc")
            for part in (np.real, np.imag)
        )

    kind = values.dtype.kind
    if equals(image.values):
        return "symmetric"
    if kind == "c" and equals(image.values.conj()):
        return "hermitian"
    wraps = kind in "bu" or (kind == "i" and values.min() == np.iinfo(values.dtype).min)
    if not wraps and equals(-image.values) and not values[entries.rows == entries.cols].any():
        return "skew-symmetric"
    return "general"
