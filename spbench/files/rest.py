"""What becomes of all that a file holds beside its matrix, when a matrix is written."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.notes import held_notes, note
from spbench.files.labels import lost_in
from spbench.files.outputs import input_at, require_not_an_input
from spbench.files.reading import read_outline
from spbench.files.registry import Format, by_content
from spbench.files.stored import FilePath, Rest, Stored, listed


def _rest_to_copy(stored: Stored, target: Format) -> Rest | None:
    if not (stored.original and target.has("rest_of") and stored.format == target.name):
        return None
    # Only a format that names its rows and columns says what else is tied to them.
    is_rearranged = stored.is_turned or stored.is_renumbered
    if not target.axes and is_rearranged:
        return None
    rest: Rest = target.code.rest_of(stored, stored.original)
    return rest


def account_for_rest(stored: Stored, target: Format, path: FilePath) -> tuple[Stored, Rest | None]:
    """The rest is copied where it can be. What the output could have held is dropped only with
    --lossy, and what it cannot hold is named in a note. An input never gives way to less than it
    held, unless --lossy has accepted that very loss."""
    files = [Path(path, name) for name in target.files] or [Path(path)]
    is_file = os.fspath(path) != "-"
    replaced = next((file for file in files if is_file and input_at(file, stored.origins)), None)
    is_extract = stored.is_chosen and not replaced
    rest = _rest_to_copy(stored, target) if target.axes or not is_extract else None
    if rest:
        stored = replace(stored, left_behind=rest.left_behind)
    could_hold = stored.format == target.name and (target.has("rest_of") or target.describes_nodes)
    if could_hold and stored.left_behind and not stored.is_chosen:
        lose(f"cannot carry {listed(stored.left_behind)} over to {path}")
        stored = replace(stored, left_behind=())
    lost = lost_in(stored, target)
    if replaced:
        if target.files and stored.format != target.name:
            lost.append("what the folder's other files hold")
        if lost:
            advice = f" and lose {listed(lost)}; give another name"
            require_not_an_input(replaced, stored.origins, advice)
        return stored, rest
    if lost:
        note(f"left out {listed(lost)}")
    return replace(stored, headings=()), rest


def require_only_a_matrix_at(path: Path) -> None:
    """For a file that is about to be replaced. One in no format that we know is not looked into."""
    if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        return
    try:
        with held_notes():
            held = listed(read_outline(path).left_behind)
    except InputError:
        held = ""
        with suppress(OSError), path.open("rb") as file:
            found = by_content(file.read(64))
            held = "something other than one matrix" if found and found.magic else ""
    if held:
        lose(f"cannot write {path}: it holds {held}, which would be lost", "give another name")
