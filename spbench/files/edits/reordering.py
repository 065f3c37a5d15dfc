"""`convert --reorder`: new numbers for the rows and the columns alike."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from spbench.core.budget import budget
from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.types import TYPES
from spbench.files.edits.compact_ids import write_ids
from spbench.files.edits.renumbering import renumbered, to_places
from spbench.files.flow.batches import index_dtype
from spbench.files.flow.labels import NumericIds, labels_at
from spbench.files.flow.storage import spooled
from spbench.files.flow.stored import Stored
from spbench.files.write.outputs import Outputs
from spbench.kernels.canonical import canonical
from spbench.ops.orderings import new_places, ordering

_INDICES_PER_ENTRY, _BYTES_PER_ROW = 8, 48
"""The pattern as tuples and as CSR, and SciPy's sum of that and its transpose."""


def reordered(
    stored: Stored, name: str, path: Path | None, outputs: Outputs, threads: int | None
) -> Stored:
    """The pattern is held in memory. `path` gets the old place of each new row."""
    size, cols = shape = stored.batches.shape
    if size != cols:
        raise InputError(f"--reorder needs a square matrix, and this is {size:,} by {cols:,}")
    tuples, index, purpose = (
        spooled(stored.batches),
        index_dtype(shape),
        "the pattern to be reordered",
    )
    needed = tuples.count * _INDICES_PER_ENTRY * index.itemsize + size * _BYTES_PER_ROW
    budget().claim(needed, purpose)
    pattern = tuples.map(Coo.as_structure, dtype=TYPES["bool"].dtype).collected()
    permutation = ordering(name, canonical(pattern, "lor", threads, compact=False).csr)
    places = new_places(permutation, index)
    budget().claim(permutation.nbytes + places.nbytes, purpose)
    if path:
        write_ids(path, [NumericIds(permutation)], outputs, threads)

    both = to_places(places, size)
    return replace(
        replace(stored, batches=tuples).with_each_matrix(partial(renumbered, rows=both, cols=both)),
        row_labels=labels_at(stored.row_labels, permutation),
        col_labels=labels_at(stored.col_labels, permutation),
        as_listed=None,
    ).with_origin(is_renumbered=True)
