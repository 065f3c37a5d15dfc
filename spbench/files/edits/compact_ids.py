"""--compact-ids, --row-ids and --col-ids: they number the ids in use from 0, and write the old
ones to a file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from spbench.core.cells import quoted
from spbench.core.errors import InputError
from spbench.core.matrix import LARGEST_SIZE
from spbench.core.notes import counted, note
from spbench.core.ordering import blocks
from spbench.core.types import Array, type_of
from spbench.files.flow.labels import Labels, NumericIds, labels_at
from spbench.files.flow.stored import Stored
from spbench.files.formats.nodes import NODES, Nodes, Numbered
from spbench.files.formats.registry import Format, format_called, split_name
from spbench.files.formats.text.numbers import shown
from spbench.files.formats.text.writing import write_lines, write_records
from spbench.files.io.codecs import compressing
from spbench.files.write.arranging import Writing
from spbench.files.write.outputs import Outputs, is_stream, require_not_an_input, require_writable
from spbench.kernels.cpu.text import Grammar

_FEW_POINTERS = 1 << 20
_POINTERS_PER_ENTRY = 16
"""An output with more than these two is nearly all empty rows, and large because of them."""


class IdsFiles(NamedTuple):
    both: Path | None = None
    rows: Path | None = None
    cols: Path | None = None

    @property
    def are_apart(self) -> bool:
        return bool(self.rows or self.cols)


NO_IDS = IdsFiles()


def suggest_compacting(stored: Stored, target: Format, writing: Writing) -> None:
    layout = writing.layout or target.layouts[0]
    if layout == "coo" or target.text or stored.origin.is_renumbered:
        return
    m, n = stored.batches.shape
    size, noun = (n, "columns") if layout == "csc" else (m, "rows")
    if size > max(_FEW_POINTERS, _POINTERS_PER_ENTRY * stored.batches.count):
        note(
            f"nearly all of the {size:,} {noun} are empty, and each takes room in the output; "
            "--compact-ids FILE numbers only the ids in use"
        )


def require_room_for_ids(ids: IdsFiles, sources: Sequence[str], destination: str) -> None:
    if ids.both and ids.are_apart:
        raise InputError("give either --compact-ids, or --row-ids and --col-ids")
    if ids.rows and ids.cols and ids.rows.resolve() == ids.cols.resolve():
        raise InputError(
            f"--row-ids and --col-ids both name {ids.rows}; give each a file of its own"
        )
    for flag, path in zip(("--compact-ids", "--row-ids", "--col-ids"), ids, strict=True):
        if path:
            require_room_for(flag, path, sources, destination)


def require_room_for(flag: str, path: Path, sources: Sequence[str], destination: str) -> None:
    """For a file of ids, which is written beside the matrix."""
    if str(path) == "-":
        raise InputError(f"{flag} needs the name of a file, and not -")
    require_writable(path)
    for source in sources:
        # Path.is_dir raises for some bad names, which are the reader's to refuse.
        is_folder = os.path.isdir(source)  # noqa: PTH112
        require_not_an_input(path, list(Path(source).iterdir()) if is_folder else [source])
    output = Path("/dev/stdout" if destination == "-" else destination).resolve()
    if path.resolve().is_relative_to(output) and (destination == "-" or not is_stream(path)):
        raise InputError(f"cannot write the ids to {path}: the matrix goes there")


def is_numbered(stored: Stored) -> bool:
    """An edge list's reader numbers the nodes itself, since they need not be indices."""
    return stored.kinds == (NODES, NODES)


def has_two_sides(stored: Stored) -> bool:
    """Whether the rows and the columns are different things."""
    if is_numbered(stored):
        return stored.row_labels is not stored.col_labels
    m, n = stored.batches.shape
    return m != n or stored.ids.bipartite or stored.row_labels != stored.col_labels


def _numbered(stored: Stored, two_sides: bool) -> Numbered:
    """The labels of the result hold the old indices, or what an edge list's reader found."""
    if is_numbered(stored):
        assert stored.row_labels and stored.col_labels
        return Numbered(stored.batches, stored.row_labels, stored.col_labels)
    nodes = Nodes(two_sides)
    for batch in stored.batches:
        nodes.add_integers(batch.rows, batch.cols, batch.values)
    return nodes.numbered(lambda found: found.keys.view(np.int64), stored.batches.dtype)


def _first_id(stored: Stored) -> int:
    source = format_called(stored.origin.format)
    return (source and source.first_index) or stored.ids.first


def _indices_of(ids: Sequence[str], first_id: int, flag: str) -> Array:
    """For the side of an edge list that is not numbered anew."""
    try:
        numbers = (
            ids.numbers if isinstance(ids, NumericIds) else np.array([int(id_) for id_ in ids])
        )
        if not len(ids) or first_id <= int(numbers.min()) <= int(numbers.max()) < LARGEST_SIZE:
            return numbers.astype(np.int64) - first_id
    except ValueError:
        pass
    raise InputError(
        f"the ids of the other side are no indices from {first_id}; "
        f"give --{flag}-ids FILE or --keep-{flag}s FILE too"
    )


class _Side(NamedTuple):
    """The rows or the columns of the result."""

    size: int
    labels: Labels | None
    old_ids: Sequence[str] = ()
    old_indices: Array | None = None
    """For a side that keeps its numbers, the one that each new number stands for."""

    def indices(self, numbers: Array) -> Array:
        return numbers if self.old_indices is None else self.old_indices[numbers]


def _side(stored: Stored, axis: int, ids: Sequence[str], is_asked: bool) -> _Side:
    labels, first_id = (stored.row_labels, stored.col_labels)[axis], _first_id(stored)
    if not is_numbered(stored):
        assert isinstance(ids, NumericIds)
        if is_asked:
            return _Side(
                len(ids), labels_at(labels, ids.numbers), NumericIds(ids.numbers + first_id)
            )
        return _Side(stored.batches.shape[axis], labels, old_indices=ids.numbers)
    if is_asked:
        return _Side(len(ids), labels, ids)
    indices = _indices_of(ids, first_id, ("row", "col")[axis])
    size = int(indices.max(initial=-1)) + 1
    if stored.ids.given_shape:
        if size > (given := stored.ids.given_shape[axis != stored.origin.is_transposed]):
            raise InputError(f"the index {size - 1 + first_id} is outside what --shape allows")
        size = given
    return _Side(size, None, old_indices=indices)


def _write_list(stream: IO[bytes], ids: Sequence[str], is_table: bool, threads: int | None) -> None:
    if isinstance(ids, NumericIds):
        write_records(stream, Grammar(type=type_of(ids.numbers.dtype)), [[ids.numbers]], threads)
    elif broken := next((name for name in ids if "\n" in name or "\r" in name), None):
        raise InputError(f"the name {shown(broken)} holds a line break, so it fits on no one line")
    else:
        for block in blocks(len(ids)):
            write_lines(stream, map(quoted, ids[block]) if is_table else ids[block])


def write_ids(
    path: Path, lists: Sequence[Sequence[str]], outputs: Outputs, threads: int | None
) -> None:
    named, codec = split_name(path.name)
    with outputs.file(path) as file, compressing(file, codec) as stream:
        for ids in lists:
            _write_list(stream, ids, bool(named and named.is_spreadsheet), threads)


def compacted(
    stored: Stored,
    ids: IdsFiles,
    keeps_nodes: Sequence[bool],
    outputs: Outputs,
    threads: int | None,
) -> Stored:
    """With two numberings in one file, the rows' ids are written first, and then the columns'.

    A side without a file gets its old numbers back. In an edge list, `keeps_nodes` prevents that.
    """
    two_sides = ids.are_apart or has_two_sides(stored)
    numbered = _numbered(stored, two_sides)
    stay = [is_kept and is_numbered(stored) for is_kept in keeps_nodes]
    rows = _side(stored, 0, numbered.row_labels.names, bool(ids.both or ids.rows or stay[0]))
    cols = _side(stored, 1, numbered.col_labels.names, bool(ids.both or ids.cols or stay[1]))
    contents = [rows, cols] if two_sides else [rows], [rows], [cols]
    for path, sides in zip(ids, contents, strict=True):
        if path:
            write_ids(path, [side.old_ids for side in sides], outputs, threads)
    if two_sides and ids.both:
        note(
            f"the ids' file lists {counted(rows.size, 'row')}, "
            f"and then {counted(cols.size, 'column')}"
        )
    batches = numbered.batches.map(
        lambda batch: replace(batch, rows=rows.indices(batch.rows), cols=cols.indices(batch.cols)),
        shape=(rows.size, cols.size),
    )
    return replace(
        stored, batches=batches, row_labels=rows.labels, col_labels=cols.labels, layers={}
    ).with_origin(is_renumbered=True)
