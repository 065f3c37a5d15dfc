"""The names of stacked matrices: end to end along one axis, and matched along the other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from spbench.core.errors import InputError
from spbench.core.notes import counted, note, warn
from spbench.core.types import Array
from spbench.files.formats.tenx.names import GENE_IDS, GENE_SYMBOLS
from spbench.files.stored import Labels

SAMPLE = "sample"


class Side(NamedTuple):
    """The rows or the columns of one input."""

    sample: str
    size: int
    labels: Labels | None


def _described(names: Sequence[str], cells: dict[str, list[str]], parts: list[Labels]) -> Labels:
    """A column is categorical if it was in any part, or if a part lacks it. Its cells are then
    missing there."""
    categories, ordered = {}, set()
    for heading, column in cells.items():
        known = [part.categories.get(heading) for part in parts]
        if any(found is not None for found in known) or any(
            heading not in part.annotations for part in parts
        ):
            stated = chain.from_iterable(filter(None, known))
            categories[heading] = list(dict.fromkeys(chain(stated, sorted(set(column) - {""}))))
        if all(heading in part.ordered and part.categories[heading] == known[0] for part in parts):
            ordered.add(heading)
    kind = next((part.kind for part in parts if part.kind), "")
    return Labels(names, kind, cells, parts[0].heading, categories, frozenset(ordered))


def _headings(parts: list[Labels]) -> list[str]:
    return list(dict.fromkeys(heading for part in parts for heading in part.annotations))


def stacked(sides: list[Side]) -> Labels:
    parts = [side.labels or Labels([str(k) for k in range(side.size)]) for side in sides]
    names = [name for part in parts for name in part.names]
    if len(set(names)) < len(names):
        note("some names repeat, so each begins with that of its sample")
        pairs = zip(sides, parts, strict=True)
        names = [f"{side.sample}_{name}" for side, part in pairs for name in part.names]
    cells = {
        heading: [
            cell for part in parts for cell in part.annotations.get(heading, [""] * len(part.names))
        ]
        for heading in _headings(parts)
    }
    labels = _described(names, cells, parts)
    new_heading = SAMPLE
    while new_heading in cells:
        new_heading += "_original"
    if new_heading != SAMPLE:
        note(f"the inputs' own column {SAMPLE} is now {new_heading}")
    renamed = {heading: new_heading if heading == SAMPLE else heading for heading in cells}
    samples = [side.sample for side in sides for _ in range(side.size)]
    return replace(
        labels,
        annotations={**{renamed[old]: column for old, column in cells.items()}, SAMPLE: samples},
        categories={renamed[old]: found for old, found in labels.categories.items()}
        | {SAMPLE: [side.sample for side in sides]},
        ordered=frozenset(renamed[old] for old in labels.ordered),
    )


def _has_names(labels: Labels | None) -> bool:
    """anndata numbers what has no names."""
    return any(name != str(k) for k, name in enumerate(labels.names if labels else ()))


def share_a_name(one: Labels | None, other: Labels | None) -> bool:
    if not (one and other and _has_names(one) and _has_names(other)):
        return False
    own, others = (
        chain(found.names, found.annotations.get(GENE_IDS, ())) for found in (one, other)
    )
    return not set(own).isdisjoint(others)


def _keys(parts: list[Labels]) -> list[Sequence[str]]:
    """Genes go by their ids. Where some input has only names, the others use whichever of their
    columns shares the most with it."""
    plain = {name for part in parts if GENE_IDS not in part.annotations for name in part.names}

    def keys_of(part: Labels) -> Sequence[str]:
        if GENE_IDS not in part.annotations:
            return part.names
        choices = part.annotations[GENE_IDS], part.names, part.annotations.get(GENE_SYMBOLS, ())
        return max(choices, key=lambda keys: len(plain.intersection(keys)))

    return [keys_of(part) for part in parts]


def _require_unique(side: Side, keys: Sequence[str], noun: str) -> None:
    if len(set(keys)) < len(keys):
        name = Counter(keys).most_common(1)[0][0]
        raise InputError(
            f"the inputs' {noun}s differ, and cannot be matched, since {side.sample} has {name!r} "
            "more than once; give each a name of its own"
        )


def _merged(parts: list[Labels], places: list[Array], size: int) -> Labels:
    """Each cell comes from the first input that has it."""

    def merged(columns: list[Sequence[str] | None]) -> list[str]:
        cells = np.full(size + 1, "", object)  # The last takes what an inner join drops.
        for column, new in reversed(list(zip(columns, places, strict=True))):
            if column is not None:
                given = np.array(column, object)
                cells[new[given != ""]] = given[given != ""]
        return list(cells[:size])

    cells = {
        name: merged([part.annotations.get(name) for part in parts]) for name in _headings(parts)
    }
    return _described(merged([part.names for part in parts]), cells, parts)


def matched(
    sides: list[Side], join: str, noun: str
) -> tuple[int, Labels | None, list[Array | None]]:
    """Returns the length of the shared axis, its labels, and for each input the new place of each
    of its own. -1 stands for one that is dropped, and None for no change."""
    parts = [side.labels for side in sides if side.labels and _has_names(side.labels)]
    keys, first = _keys(parts), sides[0]
    are_alike = all(list(other) == list(keys[0]) for other in keys)
    if are_alike or len(parts) < len(sides):
        unnamed = next((side for side in sides if not _has_names(side.labels)), first)
        if not are_alike:
            raise InputError(
                f"the inputs' {noun}s differ, and {unnamed.sample} has no names to match by"
            )
        if other := next((side for side in sides if side.size != first.size), None):
            raise InputError(
                f"{first.sample} has {counted(first.size, noun)} and {other.sample} has "
                f"{other.size:,}; without names to match them by, they must be equally many"
            )
        labels = (
            _merged(parts, [np.arange(first.size)] * len(parts), first.size)
            if parts
            else first.labels
        )
        return first.size, labels, [None] * len(sides)
    for side, own in zip(sides, keys, strict=True):
        _require_unique(side, own, noun)
    counts = Counter(chain.from_iterable(keys))
    chosen = [key for key, count in counts.items() if join == "outer" or count == len(sides)]
    if not chosen:
        raise InputError(f"no {noun} is in all the inputs")
    for side, own in zip(sides, keys, strict=True):
        if all(counts[key] == 1 for key in own):
            warn(
                f"{side.sample} shares no {noun} with another input; "
                "their names may be of different kinds"
            )
    if partial_count := sum(count < len(sides) for count in counts.values()):
        verb = "kept" if join == "outer" else "dropped"
        note(f"{verb} {counted(partial_count, noun)} that some inputs lack")
    place_of = {key: place for place, key in enumerate(chosen)}
    places = [np.array([place_of.get(key, -1) for key in own], np.int32) for own in keys]
    return len(chosen), _merged(parts, places, len(chosen)), list(places)
