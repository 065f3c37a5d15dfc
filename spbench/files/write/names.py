"""Fits the names of rows and columns to a format, and tells what it cannot hold."""

import re
from dataclasses import replace

from spbench.core.budget import budget
from spbench.core.errors import InputError
from spbench.core.notes import listed, note
from spbench.files.flow.labels import BYTES_PER_NAME, Labels
from spbench.files.flow.stored import Stored
from spbench.files.formats.nodes import NODES
from spbench.files.formats.registry import Format, format_called


def transposed_for(stored: Stored, target: Format) -> Stored:
    """Transposes a matrix between AnnData's cells by genes and 10x's genes by cells. Within one of
    those two, only --transpose can have transposed it, and that is what the user asked for."""
    if not target.axes:
        return stored
    source = format_called(stored.origin.format)
    target_kinds = tuple(axis.kind for axis in target.axes)
    wanted = " by ".join(target_kinds)
    is_alike = source and tuple(axis.kind for axis in source.axes) == target_kinds
    if is_alike and (stored.origin.is_transposed or stored.kinds != target_kinds[::-1]):
        return stored
    if stored.kinds == target_kinds[::-1]:
        note(f"transposed the matrix, since {target.name} holds {wanted}")
        return stored.transposed()
    if stored.kinds != target_kinds and not stored.origin.is_transposed:
        note(f"{target.name} holds {wanted}; if the matrix is the other way, give --transpose")
    return stored


def lies_across(model: Stored, stored: Stored) -> bool:
    """Whether it must be transposed to match the model. AnnData holds cells by genes, where
    10x holds the same data as genes by cells."""
    rows, cols = stored.kinds
    return bool(rows) and rows != cols and model.kinds == (cols, rows)


def kept_columns(labels: Labels | None, target: Format, position: int) -> list[str]:
    """The annotations of the rows, or at position 1 of the columns, that the format can hold."""
    if not (labels and target.axes):
        return []
    held = re.compile(target.axes[position].annotations, re.DOTALL)
    return list(filter(held.fullmatch, labels.annotations))


def lost_in(stored: Stored, target: Format, with_names: bool) -> list[str]:
    """What the input holds and the output will not, in words for a message."""
    lost = []
    for position, labels in enumerate((stored.row_labels, stored.col_labels)):
        if not labels or labels.kind == NODES:  # The file of --compact-ids keeps those.
            continue
        owners = labels.kind or ("rows", "columns")[position]
        if not (target.axes or with_names):
            lost.append(f"the names of the {owners}")
        kept = kept_columns(labels, target, position)
        columns = [name for name in labels.annotations if name not in kept]
        if columns:
            lost.append(f"the {owners}' annotations ({listed(columns)})")
    return list(dict.fromkeys([*lost, *stored.origin.left_behind]))


def _numbered(count: int, noun: str, target: Format) -> Labels:
    """Names for a format that needs them. anndata numbers rows without names in the same way."""
    budget().claim(count * BYTES_PER_NAME, f"the names of {count:,} {noun} in {target.name}")
    note("numbered from 0 what has no names")
    return Labels([str(number) for number in range(count)])


def with_needed_names(stored: Stored, target: Format, writes_names: bool) -> Stored:
    if writes_names and not (stored.row_labels or stored.col_labels):
        raise InputError("--write-names needs names; give --row-names FILE or --col-names FILE")
    if not target.axes:
        return stored
    row_count, col_count = stored.batches.shape
    return replace(
        stored,
        row_labels=stored.row_labels or _numbered(row_count, "rows", target),
        col_labels=stored.col_labels or _numbered(col_count, "columns", target),
    )
