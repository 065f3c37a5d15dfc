"""What `spbench concat` does: it stacks the inputs' batches, and converts the result."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np

from spbench.core.budget import budget, one_thread
from spbench.core.casts import changed, may_round
from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.matrix import Coo, Shape, checked_shape
from spbench.core.notes import Progress, counted, note
from spbench.core.types import Array, type_of
from spbench.files.commands.convert import convert, open_input
from spbench.files.commands.joining import Side, matched, shared_count, shared_name, stacked
from spbench.files.commands.options import Conversion
from spbench.files.commands.stacked_samples import samples_to_stack
from spbench.files.edits.renumbering import Renumbering, renumbered, to_places
from spbench.files.flow.batches import Batches, chained, index_dtype
from spbench.files.flow.labels import Labels
from spbench.files.flow.parallel import in_parallel
from spbench.files.flow.storage import spooled
from spbench.files.flow.stored import NodeIds, Origin, Stored, Trailer
from spbench.files.formats.options import Reading
from spbench.files.formats.registry import split_name
from spbench.files.read.samples import Sample
from spbench.files.write.names import lies_across
from spbench.files.write.target import checked_target

_BYTES_PER_INPUT = 640 << 10
"""For the buffers of a compressed file."""
_BYTES_PER_TEXT, _BYTES_PER_CELL = 120, 24
"""A string with its place in a dictionary, and its place in the lists that matching makes."""


def _own_name(sample: Sample) -> str:
    """GSM1_matrix.mtx.gz is GSM1, and so is GSM1/matrix.mtx.gz."""
    if "matrix.mtx" not in Path(sample.path).name:
        return sample.name.name
    prefix = sample.name.name.removesuffix("matrix").rstrip("_.-")
    return prefix or Path(sample.path).absolute().parent.name


def _names_of(samples: list[Sample]) -> list[str]:
    """Where the files' names repeat, as a pipeline's do, their folders name the samples."""
    names = [_own_name(sample) for sample in samples]
    if len(set(names)) < len(names):
        paths = [(*Path(os.path.abspath(s.path)).parent.parts[1:], *s.name.parts) for s in samples]  # noqa: PTH100
        common = set(paths[0]).intersection(*paths)
        distinct = [
            "_".join(dict.fromkeys(part for part in path if part not in common)) for path in paths
        ]
        names = [new or old for new, old in zip(distinct, names, strict=True)]
    if len(set(names)) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, 1)]
    return names


def _widened(name: str, dtype: np.dtype[Any], values: Array) -> Array:
    """Only a float rounds, and only a 64-bit integer."""
    converted = values.astype(dtype, copy=False)
    if dtype.kind in "fc" and may_round(values) and (lost := changed(values, converted)).any():
        cause = f"the value {values[lost.argmax()]} does not fit {type_of(dtype).name}"
        lose(f"{name}: {cause}, which the other inputs need", "give --type fp64")
    return converted


def _below(first_row: int, shape: Shape) -> Renumbering:
    return Renumbering(shape[0], lambda rows: np.add(rows, first_row, dtype=index_dtype(shape)))


def _is_compressed(origin: Origin) -> bool:
    return any(split_name(name)[1] for name in origin.files)


def _side_by_side(*parts: Batches) -> Batches:
    """Like `chained`. Only one thread can inflate a file, so each takes an input of its own."""

    def whole(part: Batches) -> Batches:
        with one_thread():
            return spooled(part)

    def read() -> Iterator[Coo]:
        is_shared = budget().threads_within(budget().threads) > 2  # Two can share one input.
        return chain.from_iterable(in_parallel(whole, parts) if is_shared else parts)

    return replace(chained(*parts), read=read)


def _trailer(parts: list[Stored]) -> Trailer:
    distinct = dict.fromkeys(part.all_comments for part in parts)
    return Trailer(tuple(chain.from_iterable(distinct)))


def _stack_rows(
    parts: dict[str, Stored], doubtful: set[str], join: str | None, noun: str, wants_names: bool
) -> Stored:
    rows = [Side(name, part.batches.shape[0], part.row_labels) for name, part in parts.items()]
    cols = [
        Side(name, part.batches.shape[1], part.col_labels, name in doubtful)
        for name, part in parts.items()
    ]
    width, col_labels, places = matched(cols, join, noun)
    *first_rows, height = accumulate((side.size for side in rows), initial=0)
    shape = checked_shape((height, width))
    origins = [part.origin for part in parts.values()]
    join_parts = _side_by_side if all(map(_is_compressed, origins)) else chained

    def stack(matrices: list[Batches]) -> Batches:
        dtype, moved = np.result_type(*(matrix.dtype for matrix in matrices)), []
        for name, matrix, first, own in zip(parts, matrices, first_rows, places, strict=True):
            widened = matrix.map_values(partial(_widened, name, dtype), dtype)
            moved.append(renumbered(widened, _below(first, shape), to_places(own, width)))
        return join_parts(*moved).watched()

    layers = [part.layers for part in parts.values()]
    common = [name for name in layers[0] if all(name in own for own in layers)]
    has_names = wants_names or any(side.labels for side in rows)
    return Stored(
        stack([part.batches for part in parts.values()]),
        layers={name: stack([own[name] for own in layers]) for name in common},
        trailer=partial(_trailer, list(parts.values())),
        pattern=all(part.pattern for part in parts.values()),
        row_labels=stacked(rows) if has_names else None,
        col_labels=col_labels,
        ids=NodeIds(bipartite=any(part.ids.bipartite for part in parts.values())),
        origin=Origin(
            files=tuple(chain(*(origin.files for origin in origins))),
            left_behind=tuple(dict.fromkeys(chain(*(origin.left_behind for origin in origins)))),
        ),
    )


def _lying_like(model: Stored, part: Stored) -> Stored:
    """Where a file does not say what its rows are, its names may show it is transposed. Most of
    those on one side must then be on the model's other side, and none on the same."""
    if any(part.kinds):
        return part.transposed() if lies_across(model, part) else part
    sides, models = (part.row_labels, part.col_labels), (model.row_labels, model.col_labels)
    is_alike = any(map(shared_count, sides, models))
    across = zip(part.batches.shape, map(shared_count, sides, models[::-1]), strict=True)
    if not is_alike and any(2 * count > size for size, count in across):
        note("transposed an input whose names show that its rows and columns are swapped")
        return part.transposed()
    return part


def _is_by_col(axis: str | None, model: Stored, parts: dict[str, Stored]) -> bool:
    if axis or "cells" in model.kinds:
        return axis == "cols" if axis else model.kinds[1] == "cells"
    rows = [Side(name, part.batches.shape[0], part.row_labels) for name, part in parts.items()]
    if shared := shared_name(rows):
        name, one, other = shared
        raise InputError(
            f"{one} and {other} both have a row {name!r}; give --axis cols to put the inputs side "
            "by side, or --axis rows to put them one below the other"
        )
    return False


class _SharedTexts:
    """Most samples have the same genes, or nearly so. Each text is then held once."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._latest: list[Labels | None] = []

    def _column(self, cells: Sequence[str]) -> list[str]:
        known = len(self._texts)
        shared = list(map(self._texts.setdefault, cells, cells))
        size = (len(self._texts) - known) * _BYTES_PER_TEXT + len(cells) * _BYTES_PER_CELL
        budget().add_claim(size, "the inputs' names")
        return shared

    def _labels(self, labels: Labels | None) -> Labels | None:
        if labels is None:
            return None
        if labels in self._latest:
            return replace(self._latest[self._latest.index(labels)] or labels, tables=labels.tables)
        annotations = {name: self._column(cells) for name, cells in labels.annotations.items()}
        return replace(labels, names=self._column(labels.names), annotations=annotations)

    def of(self, stored: Stored) -> Stored:
        rows, cols = self._latest = [*map(self._labels, (stored.row_labels, stored.col_labels))]
        return replace(stored, row_labels=rows, col_labels=cols)


def _open_stack(
    samples: list[Sample],
    axis: str | None,
    join: str | None,
    output_format: str,
    progress: Progress,
    reading: Reading,
    files: ExitStack,
) -> Stored:
    parts, texts = list[Stored](), _SharedTexts()
    budget().claim(len(samples) * _BYTES_PER_INPUT, counted(len(samples), "open input"))
    for number, sample in enumerate(samples, 1):
        progress(f"opening input {number} of {len(samples)}")
        own = replace(reading, member=sample.member, wants_names=True)
        own = replace(own, numbers_nodes=False, is_edge_list=False)
        parts.append(texts.of(open_input(sample.path, own, files)))
    progress("matching the inputs")
    sure = (part for part, sample in zip(parts, samples, strict=True) if not sample.is_doubtful)
    model = next((part for part in parts if any(part.kinds)), None) or next(sure)
    names = _names_of(samples)
    named = {name: _lying_like(model, part) for name, part in zip(names, parts, strict=True)}
    doubtful = {name for name, sample in zip(names, samples, strict=True) if sample.is_doubtful}
    by_col = _is_by_col(axis, model, named)
    lying = {name: part.transposed() if by_col else part for name, part in named.items()}
    noun = model.kinds[not by_col].removesuffix("s") or ("row" if by_col else "column")
    stack = _stack_rows(lying, doubtful, join, noun, reading.wants_names)
    stack = stack.transposed().with_origin(is_transposed=False) if by_col else stack
    m, n = stack.batches.shape
    progress("reading the inputs")
    note(f"stacked {counted(len(parts), 'input')} into a {m:,} by {n:,} matrix")
    # What an input of the output's format holds beside its matrix then needs --lossy.
    losers = (part for part in parts if part.origin.left_behind and not part.origin.is_chosen)
    if any(part.origin.format == output_format for part in losers):
        return stack.with_origin(format=output_format)
    return stack.with_origin(format=model.origin.format, is_chosen=True)


def concat(
    inputs: Sequence[str],
    destination: str,
    axis: str | None,
    join: str | None,
    options: Conversion,
    progress: Progress,
) -> None:
    if list(inputs).count("-") > 1:
        raise InputError("standard input can be only one of the inputs")
    target = checked_target(destination, options.writing)
    progress("looking for samples")
    samples = samples_to_stack(inputs, options.reading.member)
    open_stack = partial(_open_stack, samples, axis, join, target.format.name, progress)
    convert([sample.path for sample in samples], open_stack, target, options, progress)
