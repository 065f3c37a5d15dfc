"""What becomes of all that a file holds beside its matrix, when a matrix is written."""

from pathlib import Path

from spbench.core.loss import lose
from spbench.core.notes import listed, note
from spbench.files.flow.stored import Rest, Stored
from spbench.files.formats.registry import Format
from spbench.files.write.names import lost_in
from spbench.files.write.outputs import input_at, require_not_an_input
from spbench.files.write.replacing import require_nothing_lost_at
from spbench.files.write.target import Target


def _rest_to_copy(stored: Stored, target: Format) -> Rest | None:
    origin = stored.origin
    original = origin.original if origin.format == target.name else None
    # Only a format that names its rows and columns says what else is tied to them.
    is_as_it_was = original and not (origin.is_transposed or origin.is_renumbered)
    if not (target.has("rest_of") and (target.axes or is_as_it_was)):
        return None
    rest: Rest = target.code.rest_of(stored, original)
    return rest


def replaced_input(stored: Stored, output: Target) -> Path | None:
    """The file of the output that the matrix was read from, if there is one."""
    if output.name == "-":
        return None
    files = [Path(output.name, name) for name in output.format.files] or [Path(output.name)]
    return next((file for file in files if input_at(file, stored.origin.files)), None)


def account_for_rest(
    stored: Stored, output: Target, with_names: bool
) -> tuple[Stored, Rest | None]:
    """The rest is copied where it can be. What the output could have held is dropped only with
    --lossy, and what it cannot hold is named in a note. An input never gives way to less than it
    held, unless --lossy has accepted that very loss."""
    path, target, replaced = output.name, output.format, replaced_input(stored, output)
    is_extract = stored.origin.is_chosen and not replaced
    rest = _rest_to_copy(stored, target) if target.axes or not is_extract else None
    carried = set(stored.origin.left_behind) - set(rest.left_behind) if rest else set()
    if output.is_draft and not replaced:
        require_nothing_lost_at(Path(path), stored, target, carried)
    if rest:
        stored = stored.with_origin(left_behind=rest.left_behind)
    could_hold = stored.origin.format == target.name and (
        target.has("rest_of") or target.describes_nodes
    )
    if could_hold and stored.origin.left_behind and not stored.origin.is_chosen:
        lose(f"cannot carry {listed(stored.origin.left_behind)} over to {path}")
        stored = stored.with_origin(left_behind=())
    lost = lost_in(stored, target, with_names)
    if replaced:
        if target.files and stored.origin.format != target.name:
            lost.append("what the folder's other files hold")
        if lost:
            advice = f" and lose {listed(lost)}; give another name"
            require_not_an_input(replaced, stored.origin.files, advice)
        return stored, rest
    if lost:
        note(f"left out {listed(lost)}")
    return stored.with_origin(headings=()), rest
