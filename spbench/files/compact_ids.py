"""--compact-ids: numbers the ids in use from 0, and writes the old ones to a file."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from spbench.core.errors import InputError
from spbench.core.notes import counted, note
from spbench.core.types import Array, type_of
from spbench.files.codecs import compressing
from spbench.files.fitting import Writing
from spbench.files.nodes import NODES, Nodes, NumericIds
from spbench.files.outputs import Outputs, is_stream, require_not_an_input, require_writable
from spbench.files.registry import Format, split_name
from spbench.files.stored import Labels, Stored
from spbench.files.text.faults import shown
from spbench.files.text.writing import write_lines, write_records
from spbench.kernels.cpu.text import Grammar

_FORMATS_FROM_ONE = ("mtx", "10x", "hb", "mat", "metis")
_FEW_POINTERS = 1 << 20
_POINTERS_PER_ENTRY = 16
"""An output with more than these two is nearly all empty rows, and large because of them."""


def suggest_compacting(stored: Stored, target: Format, writing: Writing) -> None:
    layout = writing.layout or target.layouts[0]
    if layout == "coo" or target.text:
        return
    m, n = stored.tuples.shape
    size, noun = (n, "columns") if layout == "csc" else (m, "rows")
    if size > max(_FEW_POINTERS, _POINTERS_PER_ENTRY * stored.tuples.count):
        note(
            f"nearly all of the {size:,} {noun} are empty, and each takes room in the output; "
            "--compact-ids FILE numbers only the ids in use"
        )


def require_room_for_ids(path: Path, source: str, destination: str) -> None:
    if str(path) == "-":
        raise InputError("--compact-ids needs the name of a file, and not -")
    require_writable(path)
    # Path.is_dir raises for some bad names, which are the reader's to refuse.
    is_folder = os.path.isdir(source)  # noqa: PTH112
    require_not_an_input(path, list(Path(source).iterdir()) if is_folder else [source])
    output = Path("/dev/stdout" if destination == "-" else destination).resolve()
    if path.resolve().is_relative_to(output) and (destination == "-" or not is_stream(path)):
        raise InputError(f"cannot write the ids to {path}: the matrix goes there")


def _is_numbered(stored: Stored) -> bool:
    """An edge list's reader numbers the nodes itself, since they need not be indices."""
    return stored.row_labels is not None and stored.row_labels.kind == NODES


def has_two_sides(stored: Stored) -> bool:
    """Whether the rows and the columns are different things."""
    if _is_numbered(stored):
        return stored.row_labels is not stored.col_labels
    m, n = stored.tuples.shape
    return m != n or stored.bipartite or stored.row_labels != stored.col_labels


def _chosen(labels: Labels | None, indices: Array) -> Labels | None:
    if labels is None:
        return None
    places = indices.tolist()
    annotations = {name: [cells[k] for k in places] for name, cells in labels.annotations.items()}
    return replace(labels, names=[labels.names[k] for k in places], annotations=annotations)


def _renumbered(stored: Stored, nodes: Nodes) -> tuple[Stored, list[Sequence[str]]]:
    """Returns the matrix without its unused indices, and the old ones of its rows and columns."""
    nodes.add_integers(stored.tuples.rows, stored.tuples.cols)
    numbered = nodes.numbered(lambda numbering: numbering.keys.view(np.int64))
    row_ids, col_ids = numbered.row_labels.names, numbered.col_labels.names
    assert isinstance(row_ids, NumericIds) and isinstance(col_ids, NumericIds)
    first_id = 1 if stored.format in _FORMATS_FROM_ONE else stored.first_id
    smaller = replace(
        stored,
        tuples=numbered.tuples(stored.tuples.values),
        is_renumbered=True,
        row_labels=_chosen(stored.row_labels, row_ids.numbers),
        col_labels=_chosen(stored.col_labels, col_ids.numbers),
    )
    return smaller, [NumericIds(ids.numbers + first_id) for ids in (row_ids, col_ids)]


def _write_ids(stream: IO[bytes], ids: Sequence[str], threads: int | None) -> None:
    if isinstance(ids, NumericIds):
        write_records(stream, Grammar(type=type_of(ids.numbers.dtype)), [], ids.numbers, threads)
    elif broken := next((name for name in ids if "\n" in name or "\r" in name), None):
        raise InputError(f"the name {shown(broken)} holds a line break, so it fits on no one line")
    else:
        write_lines(stream, ids)


def compacted(stored: Stored, path: Path, outputs: Outputs, threads: int | None) -> Stored:
    """With two numberings, the rows' ids are written first, and then the columns'."""
    two_sides = has_two_sides(stored)
    if _is_numbered(stored):
        old_ids = [labels.names for labels in (stored.row_labels, stored.col_labels) if labels]
    else:
        stored, old_ids = _renumbered(stored, Nodes(two_sides, threads))
    with outputs.file(path) as file, compressing(file, split_name(path.name)[1]) as stream:
        for ids in old_ids if two_sides else old_ids[:1]:
            _write_ids(stream, ids, threads)
    m, n = stored.tuples.shape
    if two_sides:
        note(f"the ids' file lists {counted(m, 'row')}, and then {counted(n, 'column')}")
    return stored
