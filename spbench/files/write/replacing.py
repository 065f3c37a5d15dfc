"""An output may take the place of an older file only if nothing but a matrix is lost with that."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from spbench.core.errors import InputError
from spbench.core.loss import is_lossy, lose
from spbench.core.notes import held_notes, listed
from spbench.files.flow.faults import FormatError
from spbench.files.flow.labels import Labels
from spbench.files.flow.stored import Stored
from spbench.files.formats.options import Reading
from spbench.files.formats.recognition import by_content
from spbench.files.formats.registry import Format
from spbench.files.formats.tenx.names import GENE_SYMBOLS
from spbench.files.io.codecs import opened
from spbench.files.read.opening import open_stored, read_outline
from spbench.files.write.names import kept_columns


def _have_the_same_names(old: Labels, new: Labels | None) -> bool:
    """An .h5ad numbers a repeated gene name, and keeps the name as it was in a column."""
    if new is None:
        return False
    spellings = (
        {tuple(labels.names), tuple(labels.annotations.get(GENE_SYMBOLS, labels.names))}
        for labels in (old, new)
    )
    return bool(set.intersection(*spellings))


def _lost_labels(path: Path, new: Stored, target: Format) -> tuple[list[str], Collection[str]]:
    """For an old file of a format that holds names. Returns its other parts too."""
    with open_stored(path, Reading()) as old:
        lost = []
        sides = zip((old.row_labels, old.col_labels), (new.row_labels, new.col_labels), strict=True)
        for position, (own, other) in enumerate(sides):
            if own is None:
                continue
            if not own.only_counts and not _have_the_same_names(own, other):
                lost.append(f"other names of {own.kind}")
            kept = {*kept_columns(other, target, position), *target.axes[position].made_up}
            if columns := [name for name in own.annotations if name not in kept]:
                lost.append(f"annotations of {own.kind} ({listed(columns)})")
        return lost, old.origin.left_behind


def _lost_parts(path: Path, new: Stored, target: Format, carried: Collection[str]) -> list[str]:
    outline = read_outline(path)
    if target.axes and outline.format == target.name:
        lost, parts = _lost_labels(path, new, target)
    else:
        lost, parts = [], outline.left_behind
    return lost + [part for part in parts if part not in carried]


def _has_magic(path: Path) -> bool:
    """Whether the file begins as one of our binary formats does, perhaps under compression."""
    with suppress(OSError, FormatError), opened(path, is_watched=False) as source:
        found = by_content(source.head())
        return bool(found and found.magic)
    return False


def require_nothing_lost_at(
    path: Path, new: Stored, target: Format, carried: Collection[str]
) -> None:
    """`carried` names what the new file will hold beside its matrix and its labels. A file in no
    format that we know is not looked into."""
    if is_lossy() or not (path.is_file() or (path.is_dir() and any(path.iterdir()))):
        return
    is_binary = _has_magic(path)
    if target.magic and not is_binary:
        return
    try:
        with held_notes():
            lost = listed(_lost_parts(path, new, target, carried))
    except InputError:
        lost = "something other than one matrix" if is_binary else ""
    if lost:
        lose(f"cannot write {path}: it holds {lost}, which would be lost", "give another name")
