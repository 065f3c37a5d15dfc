"""The headings that an .h5ad allows for the columns of obs and var."""

from dataclasses import replace

from spbench.core.notes import note
from spbench.files.flow.labels import Labels
from spbench.files.flow.stored import Stored


def usable_name(heading: str, taken: set[str]) -> str:
    """HDF5 reads a slash as a path, and anndata keeps some names for itself."""
    usable = heading.replace("/", "_")
    while usable in (".", "", "_index", "__categories") or (usable != heading and usable in taken):
        usable += "_"
    if usable != heading:
        note(f"{heading} is now {usable}, since .h5ad allows no such name")
        taken.add(usable)
    return usable


def _with_usable_headings(labels: Labels | None) -> Labels | None:
    if not labels:
        return None
    taken = set(labels.annotations)
    new = {heading: usable_name(heading, taken) for heading in labels.annotations}
    return replace(
        labels,
        heading=labels.heading if "/" not in (labels.heading or "") else None,
        annotations={new[heading]: cells for heading, cells in labels.annotations.items()},
        categories={new[heading]: found for heading, found in labels.categories.items()},
        ordered=frozenset(new[heading] for heading in labels.ordered),
    )


def fit_labels(stored: Stored) -> Stored:
    rows, cols = map(_with_usable_headings, (stored.row_labels, stored.col_labels))
    return replace(stored, row_labels=rows, col_labels=cols)
