"""What `spbench convert` can do to a graph between reading and writing it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.types import TYPES
from spbench.files.edits.compact_ids import NO_IDS, IdsFiles, compacted, has_two_sides
from spbench.files.edits.reordering import reordered
from spbench.files.flow.batches import Batches, with_images
from spbench.files.flow.sorter import Merging, Sorter, counted_entries
from spbench.files.flow.storage import spooled
from spbench.files.flow.stored import Stored
from spbench.files.write.arranging import Writing, sorter_for
from spbench.files.write.outputs import Outputs


@dataclass(frozen=True)
class GraphEdits:
    symmetrize: bool = False
    drop_diagonal: bool = False
    pattern: bool = False
    ids: IdsFiles = NO_IDS
    reorder: str | None = None
    permutation: Path | None = None

    def __post_init__(self) -> None:
        if self.permutation and not self.reorder:
            raise InputError("--permutation needs --reorder rcm or --reorder random")
        if self.reorder and any(self.ids):
            raise InputError(
                "after --reorder the file of ids would be out of order; number the ids in one "
                "command, and reorder its output in another"
            )

    @property
    def lose_something(self) -> bool:
        return self.drop_diagonal or self.pattern or any(self.ids) or bool(self.reorder)

    def writing_of_result(self, writing: Writing) -> Writing:
        if not self.pattern:
            return writing
        return replace(writing, structure_only=True, type=writing.type or TYPES["fp64"])


def _require_one_kind_of_node(stored: Stored, edits: GraphEdits) -> None:
    if not has_two_sides(stored) and not edits.ids.are_apart:
        return
    m, n = stored.batches.shape
    cause = f"the rows and columns of this {m} by {n} matrix are different things"
    if edits.symmetrize:
        raise InputError(f"--symmetrize needs a square matrix of one kind of node, and {cause}")
    if edits.drop_diagonal and any(edits.ids):
        raise InputError(f"with new numbers there is no diagonal to drop, since {cause}")


def _both_ways(tuples: Batches) -> Batches:
    """The mirror images come last, so that the operator `first` prefers what was stored."""
    return with_images(tuples, tuples.transposed())


def _symmetrized(tuples: Batches, writing: Writing) -> Batches:
    entries = counted_entries(sorter_for(tuples, writing).entries)
    return counted_entries(Sorter(_both_ways(entries), Merging("first", writing.threads)).entries)


def _pattern_of(tuples: Batches, symmetrize: bool, writing: Writing) -> Batches:
    """Duplicates stay, so that one sort is enough: the one before writing."""
    tuples = tuples.map(Coo.as_structure, dtype=np.dtype(bool))
    if writing.dup == "error":
        tuples = counted_entries(sorter_for(tuples, writing).entries)
    return _both_ways(spooled(tuples)) if symmetrize else tuples


def edited(stored: Stored, edits: GraphEdits, writing: Writing, outputs: Outputs) -> Stored:
    """Nodes are numbered first, so that one whose only edge is a loop keeps its number."""
    if edits == GraphEdits():
        return stored
    _require_one_kind_of_node(stored, edits)
    if any(edits.ids):
        stored = compacted(stored, edits.ids, outputs, writing.threads)
    tuples = stored.batches
    if edits.drop_diagonal:
        tuples = tuples.where(lambda batch: batch.rows != batch.cols)
    if edits.pattern:
        tuples = _pattern_of(tuples, edits.symmetrize, writing)
    elif edits.symmetrize:
        tuples = _symmetrized(tuples, writing)
    pattern = stored.pattern or edits.pattern
    stored = replace(stored, batches=tuples, pattern=pattern, symmetry="general", as_listed=None)
    if edits.reorder:
        return reordered(stored, edits.reorder, edits.permutation, outputs, writing.threads)
    return stored
