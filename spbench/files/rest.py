"""What becomes of all that a file holds beside its matrix, when a matrix is written."""

import os
from dataclasses import replace
from pathlib import Path

from spbench.core.loss import lose
from spbench.core.notes import note
from spbench.files.labels import lost_in
from spbench.files.outputs import input_at, is_stream, require_not_an_input
from spbench.files.registry import Format
from spbench.files.replacing import require_nothing_lost_at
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


def replaced_input(stored: Stored, target: Format, path: FilePath) -> Path | None:
    """The file of the output that the matrix was read from, if there is one."""
    files = [Path(path, name) for name in target.files] or [Path(path)]
    is_file = os.fspath(path) != "-"
    return next((file for file in files if is_file and input_at(file, stored.origins)), None)


def account_for_rest(stored: Stored, target: Format, path: FilePath) -> tuple[Stored, Rest | None]:
    """The rest is copied where it can be. What the output could have held is dropped only with
    --lossy, and what it cannot hold is named in a note. An input never gives way to less than it
    held, unless --lossy has accepted that very loss."""
    is_file, replaced = os.fspath(path) != "-", replaced_input(stored, target, path)
    is_extract = stored.is_chosen and not replaced
    rest = _rest_to_copy(stored, target) if target.axes or not is_extract else None
    carried = set(stored.left_behind) - set(rest.left_behind) if rest else set()
    if is_file and not replaced and (target.files or not is_stream(Path(path))):
        require_nothing_lost_at(Path(path), stored, target, carried)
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
