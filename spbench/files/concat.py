"""What `spbench concat` does: it stacks the inputs' batches, and converts the result."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np

from spbench.core.casts import changed
from spbench.core.errors import InputError
from spbench.core.loss import lose
from spbench.core.matrix import Coo, Shape, checked_shape
from spbench.core.notes import counted, note
from spbench.core.types import Array, type_of
from spbench.files.convert import Conversion, Progress, open_input, write_converted
from spbench.files.flow.batches import Batches, chained, index_dtype
from spbench.files.joining import Side, matched, stacked
from spbench.files.labels import lies_across
from spbench.files.registry import split_name
from spbench.files.samples import Sample, samples_at
from spbench.files.stored import Reading, Stored, listed
from spbench.files.writing import target_of


def _is_table(sample: Sample) -> bool:
    return getattr(split_name(sample.path)[0], "name", "") in ("csv", "tsv")


def _samples(text: str, member: str | None) -> list[Sample]:
    """In a folder with other matrices, a table describes the samples and is none itself."""
    found = samples_at(text, member)
    matrices = [sample for sample in found if not _is_table(sample)] or found
    if len(matrices) < len(found):
        note(f"left out {listed([sample.path for sample in found if sample not in matrices])}")
    return matrices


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
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name}-{k}" for k, name in enumerate(names, 1)]


def _widened(name: str, dtype: np.dtype[Any], values: Array) -> Array:
    """Only a float rounds, and only a 64-bit integer."""
    converted = values.astype(dtype, copy=False)
    may_round = values.dtype.kind in "iu" and values.itemsize == 8 and dtype.kind in "fc"
    may_round = may_round and max(-int(values.min()), int(values.max())) > 2**53
    if may_round and (lost := changed(values, converted)).any():
        cause = f"the value {values[lost.argmax()]} does not fit {type_of(dtype).name}"
        lose(f"{name}: {cause}, which the other inputs need", "give --type")
    return converted


def _moved(source: Batches, shape: Shape, first_row: int, places: Array | None) -> Batches:
    def move(batch: Coo) -> Coo:
        rows = np.add(batch.rows, first_row, dtype=index_dtype(shape))
        moved = Coo(
            shape, rows, batch.cols if places is None else places.take(batch.cols), batch.values
        )
        return moved if keeps_all else moved.take(moved.cols >= 0)

    keeps_all = places is None or bool((places >= 0).all())
    return source.map(move, shape=shape, is_counted=source.is_counted and keeps_all)


def _stack_rows(
    parts: list[Stored], names: list[str], join: str, noun: str, wants_names: bool
) -> Stored:
    named = list(zip(names, parts, strict=True))
    rows = [Side(name, part.batches.shape[0], part.row_labels) for name, part in named]
    cols = [Side(name, part.batches.shape[1], part.col_labels) for name, part in named]
    width, col_labels, places = matched(cols, join, noun)
    *first_rows, height = accumulate((side.size for side in rows), initial=0)
    shape, dtype = (
        checked_shape((height, width)),
        np.result_type(*(part.batches.dtype for part in parts)),
    )
    moved = (
        _moved(
            part.batches.map_values(partial(_widened, name, dtype), dtype), shape, first_row, new
        )
        for (name, part), first_row, new in zip(named, first_rows, places, strict=True)
    )
    has_names = wants_names or any(side.labels for side in rows)
    return Stored(
        chained(*moved),
        pattern=all(part.pattern for part in parts),
        comments=tuple(chain.from_iterable(dict.fromkeys(part.comments for part in parts))),
        row_labels=stacked(rows) if has_names else None,
        col_labels=col_labels,
        left_behind=tuple(dict.fromkeys(item for part in parts for item in part.left_behind)),
        origins=tuple(origin for part in parts for origin in part.origins),
        bipartite=True,
    )


def _sharing_labels(stored: Stored, earlier: list[Stored]) -> Stored:
    """Most samples have the same genes, which are then held once."""
    known = [labels for part in earlier[-1:] for labels in (part.row_labels, part.col_labels)]
    rows, cols = (
        known[known.index(labels)] if labels in known else labels
        for labels in (stored.row_labels, stored.col_labels)
    )
    return replace(stored, row_labels=rows, col_labels=cols)


@contextmanager
def _open_stack(
    samples: list[Sample], axis: str | None, join: str, output_format: str, reading: Reading
) -> Iterator[Stored]:
    names, parts = _names_of(samples), list[Stored]()
    with ExitStack() as files:
        for sample in samples:
            own = replace(reading, member=sample.member, wants_names=True, numbers_nodes=False)
            parts.append(_sharing_labels(files.enter_context(open_input(sample.path, own)), parts))
        model = next((part for part in parts if any(part.kinds)), parts[0])
        parts = [part.transposed() if lies_across(model, part) else part for part in parts]
        by_col = axis == "cols" or (axis is None and model.kinds[1] == "cells")
        lying = [part.transposed() if by_col else part for part in parts]
        noun = model.kinds[not by_col].removesuffix("s") or ("row" if by_col else "column")
        stack = _stack_rows(lying, names, join, noun, reading.wants_names)
        stack = stack.transposed() if by_col else stack
        loses_its_own = any(
            part.left_behind and part.format == output_format and not part.is_chosen
            for part in parts
        )
        m, n = stack.batches.shape
        note(f"stacked {counted(len(parts), 'input')} into a {m:,} by {n:,} matrix")
        yield replace(
            stack,
            format=output_format if loses_its_own else model.format,
            is_turned=False,
            is_chosen=not loses_its_own,
        )


def concat(
    inputs: Sequence[str],
    destination: str,
    axis: str | None,
    join: str,
    options: Conversion,
    progress: Progress,
) -> None:
    if list(inputs).count("-") > 1:
        raise InputError("standard input can be only one of the inputs")
    output_format = target_of(destination, options.writing)[0].name
    samples = [sample for text in inputs for sample in _samples(text, options.reading.member)]
    open_stack = partial(_open_stack, samples, axis, join, output_format)
    write_converted([sample.path for sample in samples], open_stack, destination, options, progress)
