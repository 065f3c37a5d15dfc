"""What an .h5ad takes over from the .h5ad files that it is made of.

An element that still fits the matrix is copied as it is. Layers, annotations and obsm follow
their rows and columns if those have moved. Anything else is left behind.
"""

from typing import Any

from spbench.core.budget import budget
from spbench.files.flow.labels import Labels
from spbench.files.flow.original import Original
from spbench.files.flow.stored import Rest, Stored
from spbench.files.formats.h5ad.annotations import common_arrays, has_annotations
from spbench.files.formats.h5ad.elements import require_anndata
from spbench.files.formats.hdf5.files import copy_attributes, copy_items, reading_hdf5

_TIED_TO_THE_MATRIX = ("X", "layers", "raw", "obs", "obsm", "obsp", "var", "varm", "varp")
OLD_GRAPHS = "uns/neighbors/distances", "uns/neighbors/connectivities"
"""Where scanpy kept these before there was obsp. anndata moves them there as it reads."""
_COPIES = 3
"""An array is held as its pieces, stacked, and in its new order."""


def _unmoved_table(labels: Labels | None) -> str | None:
    """The path of the table that the labels came from, if they still have its rows in order."""
    if labels and len(labels.tables) == 1 and labels.tables[0].places is None:
        return labels.tables[0].path
    return None


def _copies(sides: dict[str, Labels | None]) -> dict[str, str]:
    """Where each of the new file's elements that are tied to the matrix lies in the old file."""
    copies: dict[str, str] = {}
    old = {new: _unmoved_table(labels) for new, labels in sides.items()}
    are_both_copied = all(
        labels and old[new] and not labels.is_given for new, labels in sides.items()
    )
    for new, labels in sides.items():
        if labels and (path := old[new]):
            # A table in obsm has the names too, so new names call for writing it anew.
            # anndata restores the categories of an old table only if the other one is old too.
            is_rewritten = labels.is_given or (labels.tables[0].is_old and not are_both_copied)
            suffixes = ("p",) if is_rewritten else ("", "m", "p")
            copies |= {new + suffix: path + suffix for suffix in suffixes}
    if old["obs"] == "obs":
        copies |= {name: name for name in ("raw", "raw.X", "raw.var", "raw.varm")}
    if (old["obs"], old["var"]) == ("obs", "var"):
        copies["layers"] = "layers"
    return copies


def _is_tied(path: str) -> bool:
    return path.partition("/")[0].partition(".")[0] in _TIED_TO_THE_MATRIX


def _following(labels: Labels) -> set[str]:
    """The paths of the columns and arrays that follow their rows. It sets their memory aside."""
    require_anndata()
    size = _COPIES * sum(table.nbytes for table in labels.tables)
    budget().claim(size, f"the annotations of the {labels.kind}")
    paths, arrays = set(), common_arrays(labels)
    for table in labels.tables:
        paths |= {f"{table.path}/{heading}" for heading in table.columns.values()}
        paths |= {f"{table.path}m/{name}" for name in arrays}
    return paths


def _outdated_in_uns(sides: dict[str, Labels | None], copies: dict[str, str]) -> list[str]:
    """What old files keep in uns about rows that have moved, or about a table that is rewritten."""
    paths = [] if copies.get("obsp") == "obsp" else list(OLD_GRAPHS)
    for new, labels in sides.items():
        if labels and new not in copies and any(table.is_old for table in labels.tables):
            paths += [f"uns/{heading}_categories" for heading in labels.annotations]
    return paths


def rest_of(stored: Stored, original: Original | None) -> Rest:
    """`original` is the input, if that is a single .h5ad."""
    sides = {"obs": stored.row_labels, "var": stored.col_labels}
    copies = _copies(sides) if original else {}
    layers = () if "layers" in copies else tuple(stored.layers)
    following = {f"layers/{name}" for name in layers}
    for new, labels in sides.items():
        if labels and new not in copies and has_annotations(labels):
            following |= _following(labels)

    outdated = _outdated_in_uns(sides, copies)

    def copy(target: Any) -> None:
        if original:
            with original.open() as stream, reading_hdf5(".h5ad", stream) as file:
                copy_attributes(file, target)
                untied = {name: name for name in file if not _is_tied(name)}
                copy_items(file, target, copies | untied)
            for path in outdated:
                target.pop(path, None)

    def is_carried(path: str) -> bool:
        if path in OLD_GRAPHS:
            return path not in outdated
        is_copied = any(f"{path}/".startswith(f"{old}/") for old in copies.values())
        return is_copied or path in following or bool(original and not _is_tied(path))

    left_behind = tuple(path for path in stored.origin.left_behind if not is_carried(path))
    return Rest(copy, left_behind, layers=layers, copied=tuple(copies))
