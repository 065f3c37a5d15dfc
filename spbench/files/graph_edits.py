"""What `spbench convert` can do to a graph between reading and writing it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.types import TYPES
from spbench.files.compact_ids import compacted, has_two_sides
from spbench.files.fitting import Writing, merged_entries
from spbench.files.outputs import Outputs
from spbench.files.stored import Stored
from spbench.kernels.canonical import canonical


@dataclass(frozen=True)
class GraphEdits:
    symmetrize: bool = False
    drop_diagonal: bool = False
    pattern: bool = False
    ids_file: Path | None = None
    """Where --compact-ids writes the old ids."""

    @property
    def lose_something(self) -> bool:
        return self.drop_diagonal or self.pattern or self.ids_file is not None

    def writing_of_result(self, writing: Writing) -> Writing:
        if not self.pattern:
            return writing
        return replace(writing, structure_only=True, type=writing.type or TYPES["fp64"])


def _require_one_kind_of_node(stored: Stored, edits: GraphEdits) -> None:
    if not has_two_sides(stored):
        return
    m, n = stored.tuples.shape
    cause = f"the rows and columns of this {m} by {n} matrix are different things"
    if edits.symmetrize:
        raise InputError(f"--symmetrize needs a square matrix of one kind of node, and {cause}")
    if edits.drop_diagonal and edits.ids_file:
        raise InputError(f"with --compact-ids there is no diagonal to drop, since {cause}")


def _without_diagonal(tuples: Coo) -> Coo:
    is_kept = tuples.rows != tuples.cols
    return tuples if is_kept.all() else tuples.take(is_kept)


def _with_images(tuples: Coo) -> Coo:
    """The mirror images come last, so that the operator `first` prefers what was stored."""
    # The new rows and the new columns overlap in one array, which saves a quarter of the memory.
    indices = np.concatenate([tuples.rows, tuples.cols, tuples.rows])
    rows, cols = indices[: 2 * tuples.count], indices[tuples.count :]
    return Coo(tuples.shape, rows, cols, np.concatenate([tuples.values, tuples.values]))


def _symmetrized(tuples: Coo, writing: Writing) -> Coo:
    entries = merged_entries(tuples, writing)
    return canonical(_with_images(entries), "first", writing.threads).to_coo()


def _pattern_of(tuples: Coo, symmetrize: bool, writing: Writing) -> Coo:
    """Duplicates stay, so that one sort is enough: the one before writing."""
    tuples = tuples.as_structure()
    if writing.dup == "error":
        tuples = merged_entries(tuples, writing)
    return _with_images(tuples) if symmetrize else tuples


def edited(stored: Stored, edits: GraphEdits, writing: Writing, outputs: Outputs) -> Stored:
    """Nodes are numbered first, so that one whose only edge is a loop keeps its number."""
    if edits == GraphEdits():
        return stored
    _require_one_kind_of_node(stored, edits)
    if edits.ids_file:
        stored = compacted(stored, edits.ids_file, outputs, writing.threads)
    tuples = stored.tuples
    if edits.drop_diagonal:
        tuples = _without_diagonal(tuples)
    if edits.pattern:
        tuples = _pattern_of(tuples, edits.symmetrize, writing)
    elif edits.symmetrize:
        tuples = _symmetrized(tuples, writing)
    pattern = stored.pattern or edits.pattern
    return replace(stored, tuples=tuples, pattern=pattern, symmetry="general", mirrored=0)
