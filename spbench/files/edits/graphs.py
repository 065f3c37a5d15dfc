"""What `spbench convert` can do to a graph between reading and writing it."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.notes import Progress
from spbench.core.types import TYPES
from spbench.files.edits.choosing import NO_LISTS, Lists
from spbench.files.edits.compact_ids import NO_IDS, IdsFiles, compacted, has_two_sides, is_numbered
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
    keep: Lists = NO_LISTS

    def __post_init__(self) -> None:
        if self.permutation and not self.reorder:
            raise InputError("--permutation needs --reorder rcm or --reorder random")
        if any(self.keep) and (self.reorder or self.ids.both):
            flag = "--reorder" if self.reorder else "--compact-ids"
            raise InputError(f"{flag} and a list to keep would both give new numbers; give one")
        if (self.keep.rows and self.ids.rows) or (self.keep.cols and self.ids.cols):
            raise InputError("a side is numbered by a file of ids or by a list to keep, not both")
        if self.reorder and any(self.ids):
            raise InputError(
                "after --reorder the file of ids would be out of order; number the ids in one "
                "command, and reorder its output in another"
            )

    @property
    def lose_something(self) -> bool:
        return any((self.drop_diagonal, self.pattern, self.reorder, *self.ids, *self.keep))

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
    if edits.drop_diagonal and (any(edits.ids) or is_numbered(stored)):
        raise InputError(f"with new numbers there is no diagonal to drop, since {cause}")


def _both_ways(tuples: Batches) -> Batches:
    """The mirror images come last, so that the operator `first` prefers what was stored."""
    return with_images(tuples, tuples.transposed())


def _merged(sorter: Sorter, step: str, progress: Progress) -> Batches:
    progress(step)
    return counted_entries(sorter.entries.watched(is_bounded=True))


def _symmetrized(tuples: Batches, writing: Writing, progress: Progress) -> Batches:
    entries = _merged(sorter_for(tuples, writing), "sorting", progress)
    progress("symmetrizing: adding the transpose")
    sorter = Sorter(_both_ways(entries).watched(), Merging("first", writing.threads))
    return _merged(sorter, "symmetrizing: sorting", progress)


def _pattern_of(tuples: Batches, symmetrize: bool, writing: Writing) -> Batches:
    """Duplicates stay, so that one sort is enough: the one before writing."""
    tuples = tuples.map(Coo.as_structure, dtype=np.dtype(bool))
    if writing.dup == "error":
        tuples = counted_entries(sorter_for(tuples, writing).entries)
    return _both_ways(spooled(tuples)) if symmetrize else tuples


def edited(
    stored: Stored, edits: GraphEdits, writing: Writing, outputs: Outputs, progress: Progress
) -> Stored:
    """All but the lists to keep, which apply to the result. Nodes are numbered first, so that one
    whose only edge is a loop keeps its number."""
    if edits == GraphEdits():
        return stored
    _require_one_kind_of_node(stored, edits)
    keeps_nodes = [bool(option) or writing.with_names for option in edits.keep]
    renumber = partial(
        compacted, ids=edits.ids, keeps_nodes=keeps_nodes, outputs=outputs, threads=writing.threads
    )
    if any(edits.ids):
        progress("numbering the ids")
        stored = renumber(stored)
    tuples = stored.batches
    if edits.drop_diagonal:
        tuples = tuples.where(lambda batch: batch.rows != batch.cols)
    if edits.pattern:
        tuples = _pattern_of(tuples, edits.symmetrize, writing)
    elif edits.symmetrize:
        tuples = _symmetrized(tuples, writing, progress)
    pattern = stored.pattern or edits.pattern
    stored = replace(stored, batches=tuples, pattern=pattern, symmetry="general", as_listed=None)
    if edits.reorder:
        progress("reordering")
        return reordered(stored, edits.reorder, edits.permutation, outputs, writing.threads)
    # An edge list's reader has numbered both sides, though only one may have a list.
    return renumber(stored) if is_numbered(stored) and not any(edits.ids) else stored
