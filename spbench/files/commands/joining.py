"""The names of stacked matrices: end to end along one axis, and matched along the other."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from spbench.core.errors import InputError
from spbench.core.notes import counted, note
from spbench.core.types import Array
from spbench.files.flow.labels import Labels, SourceTable
from spbench.files.formats.tenx.names import GENE_SYMBOLS, id_heading

SAMPLE = "sample"
_NO_ID = frozenset(("", "-", ".", "na", "n/a", "<na>", "nan", "none", "null"))
"""What pipelines write where a gene has no id, in lower case."""


class Side(NamedTuple):
    """The rows or the columns of one input."""

    sample: str
    size: int
    labels: Labels | None
    is_doubtful: bool = False
    """Whether it is a table that lay beside other matrices, and so may only describe them."""


def _described(names: Sequence[str], cells: dict[str, list[str]], parts: list[Labels]) -> Labels:
    """A column is categorical if it was in any part, or if it has cells that are missing."""
    categories, ordered = {}, set()
    for heading, column in cells.items():
        known = [part.categories.get(heading) for part in parts]
        is_partial = any(heading not in part.annotations for part in parts)
        if is_partial or any(found is not None for found in known):
            stated = chain.from_iterable(filter(None, known))
            categories[heading] = list(dict.fromkeys(chain(stated, sorted(set(column) - {""}))))
        if all(heading in part.ordered and part.categories[heading] == known[0] for part in parts):
            ordered.add(heading)
    kind = next((part.kind for part in parts if part.kind), "")
    return Labels(names, kind, cells, parts[0].heading, categories, frozenset(ordered))


def _headings(parts: list[Labels]) -> list[str]:
    return list(dict.fromkeys(heading for part in parts for heading in part.annotations))


def _tables(sides: list[Side], places: Sequence[Array | None]) -> tuple[SourceTable, ...]:
    """The inputs' tables, which now describe the rows at these places."""
    return tuple(
        replace(table.moved(own), sample=side.sample)
        for side, own in zip(sides, places, strict=True)
        for table in (side.labels.tables if side.labels else ())
    )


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
    tables = _tables(
        sides,
        np.split(np.arange(len(names)), np.cumsum([side.size for side in sides[:-1]], dtype=int)),
    )
    headings = {*cells, *(heading for table in tables for heading in table.columns)}
    new_heading = SAMPLE
    while new_heading in headings:
        new_heading += "_original"
    if new_heading != SAMPLE:
        note(f"the inputs' own column {SAMPLE} is now {new_heading}")
    renamed = {heading: new_heading if heading == SAMPLE else heading for heading in headings}
    samples = [side.sample for side in sides for _ in range(side.size)]
    return replace(
        labels,
        annotations={**{renamed[old]: column for old, column in cells.items()}, SAMPLE: samples},
        categories={renamed[old]: found for old, found in labels.categories.items()}
        | {SAMPLE: [side.sample for side in sides]},
        ordered=frozenset(renamed[old] for old in labels.ordered),
        tables=tuple(
            replace(table, columns={renamed[old]: old for old in table.columns}) for table in tables
        ),
    )


def _ids_of(labels: Labels) -> list[str]:
    """A missing one is empty."""
    heading = id_heading(labels.annotations)
    if heading is None:
        return [""] * len(labels.names)
    return ["" if text.lower() in _NO_ID else text for text in labels.annotations[heading]]


def have_names(sides: Sequence[Side]) -> bool:
    """Numbers are names too, unless every input has 0, 1, 2 and so on, as anndata gives them."""
    given = [side.labels for side in sides if side.labels]
    return any(not labels.only_counts or any(_ids_of(labels)) for labels in given)


def shared_count(one: Labels | None, other: Labels | None) -> int:
    """How many of one's rows or columns have a name or an id that the other has too."""
    if not (one and other) or one.only_counts or other.only_counts:
        return 0
    known = {*other.names, *_ids_of(other)} - {""}
    return sum(
        name in known or id_ in known for name, id_ in zip(one.names, _ids_of(one), strict=True)
    )


def shared_name(sides: Sequence[Side]) -> tuple[str, str, str] | None:
    """A name that two inputs have, and those two."""
    owners: dict[str, str] = {}
    for side in sides if have_names(sides) else ():
        for name in side.labels.names if side.labels else ():
            if (owner := owners.setdefault(name, side.sample)) != side.sample:
                return name, owner, side.sample
    return None


def _require_unique_ids(sample: str, ids: list[str], noun: str) -> None:
    repeated = [id_ for id_, count in Counter(ids).items() if id_ and count > 1]
    if repeated:
        raise InputError(
            f"the inputs' {noun}s differ, and cannot be matched, since {sample} has the id "
            f"{repeated[0]!r} more than once; give each an id of its own"
        )


def _keys(parts: dict[str, Labels], noun: str) -> list[list[Hashable]]:
    """For each gene of each input, a key that is equal only for genes that match.

    Genes with ids match by those alone. One without an id matches by its name, if that belongs to
    exactly one gene. The name may be another gene's id, name or symbol.
    """
    ids = {sample: _ids_of(labels) for sample, labels in parts.items()}
    owners: dict[str, str] = {}
    ambiguous = {""}
    for sample, labels in parts.items():
        _require_unique_ids(sample, ids[sample], noun)
        symbols = labels.annotations.get(GENE_SYMBOLS, labels.names)
        seen: set[str] = set()
        for id_, name, symbol in zip(ids[sample], labels.names, symbols, strict=True):
            aliases = {id_, name, symbol}
            ambiguous |= aliases & seen
            seen |= aliases
            if id_:
                ambiguous.update(alias for alias in aliases if owners.setdefault(alias, id_) != id_)

    def key_of(id_: str, name: str) -> Hashable:
        if id_:
            return id_
        if name in ambiguous:
            return object()
        return owners.get(name) or ("name", name)

    keys = []
    for sample, labels in parts.items():
        own = list(map(key_of, ids[sample], labels.names))
        counts = Counter(own)  # Two genes of one input are never the same gene.
        pairs = zip(own, ids[sample], strict=True)
        keys.append([key if id_ or counts[key] == 1 else object() for key, id_ in pairs])
    return keys


def _spread(column: Sequence[str], places: Array, size: int) -> Array:
    """A column of one input, at the places of the result. Any other cell is empty."""
    cells = np.full(size + 1, "", object)  # The last takes what an inner join drops.
    cells[places] = column
    return cells[:size]


def _agreed(columns: list[Array]) -> tuple[list[str], bool]:
    """The first cell that is not empty in each row, and whether all the others agree with it."""
    cells, agree = columns[0].copy(), True
    for column in columns[1:]:
        is_empty = cells == ""
        agree &= bool((is_empty | (column == "") | (column == cells)).all())
        cells[is_empty] = column[is_empty]
    return cells.tolist(), agree


def _with_one_column_of_ids(parts: dict[str, Labels]) -> dict[str, Labels]:
    common = next(filter(None, (id_heading(part.annotations) for part in parts.values())), None)

    def renamed(labels: Labels) -> Labels:
        if (own := id_heading(labels.annotations)) is None or common is None:
            return labels
        columns = {
            common if name == own else name: cells for name, cells in labels.annotations.items()
        }
        categories = {name: found for name, found in labels.categories.items() if name != own}
        return replace(
            labels, annotations=columns | {common: _ids_of(labels)}, categories=categories
        )

    return {sample: renamed(labels) for sample, labels in parts.items()}


def _merged(parts: dict[str, Labels], places: dict[str, Array], size: int, noun: str) -> Labels:
    """A column in which the inputs disagree is kept once for each input."""
    parts, cells = _with_one_column_of_ids(parts), dict[str, list[str]]()

    def keep_each(heading: str, columns: dict[str, Array]) -> None:
        note(
            f"the inputs disagree on the {noun}s' {heading}, so each has a column {heading}-SAMPLE"
        )
        for sample, column in columns.items():
            name = f"{heading}-{sample}"
            while name in cells or any(name in part.annotations for part in parts.values()):
                name += "_"
            cells[name] = column.tolist()

    for heading in _headings(list(parts.values())):
        columns = {
            sample: _spread(part.annotations[heading], places[sample], size)
            for sample, part in parts.items()
            if heading in part.annotations
        }
        column, agree = _agreed(list(columns.values()))
        if agree:
            cells[heading] = column
        else:
            keep_each(heading, columns)
    # A gene without an id was matched by its name, so only those with ids can disagree on it.
    names = {sample: _spread(part.names, places[sample], size) for sample, part in parts.items()}
    with_ids = [
        np.where(_spread(_ids_of(part), places[sample], size) != "", names[sample], "")
        for sample, part in parts.items()
    ]
    if not _agreed(with_ids)[1]:
        keep_each("name", names)
    return _described(_agreed([*with_ids, *names.values()])[0], cells, list(parts.values()))


class Match(NamedTuple):
    """The axis that the inputs share."""

    size: int
    labels: Labels | None
    places: list[Array | None]
    """For each input, the new place of each of its own. -1 drops one, and None changes none."""


def _by_position(sides: list[Side], parts: dict[str, Labels], noun: str) -> Match:
    first = sides[0]
    if other := next((side for side in sides if side.size != first.size), None):
        raise InputError(
            f"{first.sample} has {counted(first.size, noun)} and {other.sample} has "
            f"{other.size:,}; without names to match them by, they must be equally many"
        )
    places = dict.fromkeys(parts, np.arange(first.size if parts else 0))
    distinct = {id(labels.names): labels for labels in parts.values()}
    if len(distinct) > 1:
        return Match(first.size, _merged(parts, places, first.size, noun), [None] * len(sides))
    return Match(first.size, next(iter(distinct.values()), None), [None] * len(sides))


def _not_a_sample(side: Side, noun: str) -> InputError:
    return InputError(
        f"{side.sample} is a table beside other matrices, and few of its {noun}s or none are known "
        "to be theirs; name the samples one by one, with it or without it"
    )


def _require_overlap(side: Side, shared: int, join: str | None, noun: str) -> None:
    if 2 * shared >= side.size:
        return
    if side.is_doubtful:
        raise _not_a_sample(side, noun)
    if join is None:
        raise InputError(
            f"only {shared:,} of the {counted(side.size, noun)} of {side.sample} are in another "
            "input, so their names may be of different kinds; give --join outer to keep all, or "
            "--join inner to keep those that every input has"
        )


def _match(sides: list[Side], join: str | None, noun: str) -> Match:
    parts = {side.sample: side.labels for side in sides if side.labels}
    are_named = have_names(sides)
    doubtful = next((side for side in sides if side.is_doubtful), None)
    if doubtful and (not are_named or len(parts) < len(sides)):
        raise _not_a_sample(doubtful, noun)
    lists = ((list(part.names), _ids_of(part)) for part in parts.values())
    if not are_named or all(one == other for one, other in pairwise(lists)):
        return _by_position(sides, parts, noun)
    keys = _keys(parts, noun)
    if unnamed := next((side for side in sides if not side.labels), None):
        if any(own != keys[0] for own in keys):
            raise InputError(
                f"the inputs' {noun}s differ, and {unnamed.sample} has no names to match by"
            )
        return _by_position(sides, parts, noun)
    counts = Counter(chain.from_iterable(keys))
    for side, own in sorted(
        zip(sides, keys, strict=True), key=lambda pair: not pair[0].is_doubtful
    ):
        _require_overlap(side, sum(counts[key] > 1 for key in own), join, noun)
    chosen = [key for key, count in counts.items() if join != "inner" or count == len(sides)]
    if not chosen:
        raise InputError(f"no {noun} is in all the inputs")
    if partial_count := sum(count < len(sides) for count in counts.values()):
        verb = "dropped" if join == "inner" else "kept"
        note(f"{verb} {counted(partial_count, noun)} that some inputs lack")
    place_of = {key: place for place, key in enumerate(chosen)}
    places = [np.array([place_of.get(key, -1) for key in own], np.int32) for own in keys]
    labels = _merged(parts, dict(zip(parts, places, strict=True)), len(chosen), noun)
    return Match(len(chosen), labels, list(places))


def matched(sides: list[Side], join: str | None, noun: str) -> Match:
    found = _match(sides, join, noun)
    labels = found.labels and replace(found.labels, tables=_tables(sides, found.places))
    return found._replace(labels=labels)
