"""Copies from one .h5ad to another all that still fits the matrix, as it lies."""

from typing import Any

from spbench.files.formats.h5ad.reader import tables_of
from spbench.files.hdf5 import copy_attributes, copy_item, is_group, reading_hdf5
from spbench.files.stored import Original, Rest, Stored

_TIED_TO_THE_MATRIX = ("X", "layers", "raw", "obs", "obsm", "obsp", "var", "varm", "varp")


def _moves(stored: Stored, original: Original) -> dict[str, str]:
    """Where each of the new file's elements that are tied to the matrix lies in the old file."""
    if stored.is_renumbered:
        return {}
    rows, cols = tables_of(original.place)[:: -1 if stored.is_turned else 1]
    moves = {f"obs{suffix}": rows + suffix for suffix in ("", "m", "p")}
    moves |= {f"var{suffix}": cols + suffix for suffix in ("", "m", "p")}
    if rows == "obs":
        moves |= {name: name for name in ("raw", "raw.X", "raw.var", "raw.varm")}
    if (rows, cols) == ("obs", "var"):
        moves["layers"] = "layers"
    return moves


def _is_tied(path: str) -> bool:
    return path.partition("/")[0].partition(".")[0] in _TIED_TO_THE_MATRIX


def _point_to_own_categories(table: Any) -> None:
    """anndata 0.7 refers to a column's categories by their address, which a copy does not keep."""
    if is_group(table):
        for name, categories in table.get("__categories", {}).items():
            table[name].attrs["categories"] = categories.ref


def rest_of(stored: Stored, original: Original) -> Rest:
    moves = _moves(stored, original)

    def copy(target: Any) -> None:
        with original.open() as stream, reading_hdf5(".h5ad", stream) as file:
            copy_attributes(file, target)
            for new, old in (moves | {name: name for name in file if not _is_tied(name)}).items():
                if old in file:
                    copy_item(file, old, target, new)
            for path in ("obs", "var", "raw/var"):
                _point_to_own_categories(target.get(path))

    def is_copied(path: str) -> bool:
        is_moved = any(f"{path}/".startswith(f"{old}/") for old in moves.values())
        return is_moved or not _is_tied(path)

    return Rest(copy, tuple(path for path in stored.left_behind if not is_copied(path)))
