"""Arranges a matrix as a format holds it, and refuses to lose a value without --lossy."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spbench.core.casts import cast, changed, store_as
from spbench.core.errors import InputError
from spbench.core.loss import is_lossy, lose, way_to_accept
from spbench.core.matrix import Coo, is_hypersparse
from spbench.core.notes import counted, note
from spbench.core.types import TYPES, Array, ValueType, type_of
from spbench.files.flow.arrays import claim_pointers
from spbench.files.flow.batches import Batches
from spbench.files.flow.restart import start_over
from spbench.files.flow.sorter import Merging, Sorter, counted_entries
from spbench.files.flow.stored import Output, Rest, Stored
from spbench.files.flow.symmetry import count_sides, symmetry_of
from spbench.files.formats.registry import Format
from spbench.files.write.names import with_needed_names


@dataclass(frozen=True)
class Writing:
    """The options of writing. The defaults write a matrix as it is."""

    dup: str | None = None
    """The operator that merges duplicates. Without one they stay, if the format can hold them."""
    type: ValueType | None = None
    """The values are cast to this type after duplicates have been merged."""
    layout: str | None = None
    symmetric: bool = False
    compress: bool = False
    threads: int | None = None
    format: str | None = None
    """What --to says: an ending such as mtx.gz, or the name of a format that is a folder."""
    with_names: bool = False
    """Whether an edge list has names in place of numbers."""
    structure_only: bool = False
    """Whether every value is true, and only the positions count. Duplicates then mean nothing."""
    replaces_input: bool = False
    """If so, even a change that an option asks for is a loss, since the old values are gone."""


def _lose_in_place(change: str) -> None:
    lose(f"{change}, and the output would replace the input", "give another name")


def _dtype_before(entries: Batches, writing: Writing) -> np.dtype[Any]:
    return writing.type.dtype if writing.type and not is_lossy() else entries.dtype


def _cast_for_format(entries: Batches, target: Format, writing: Writing) -> Batches:
    stored_type = writing.type or type_of(entries.dtype)
    if target.values == "double":
        stored_type = TYPES["fc64" if stored_type.kind == "c" else "fp64"]
    elif target.values == "real":
        stored_type = stored_type.real
    holds_none = target.values == "none"
    cause = "holds no values" if holds_none else f"holds them as {stored_type.name}"

    def as_asked(values: Array) -> Array:
        """--type may round floats and make bool. Any other change is refused, or counted later."""
        if not writing.type or is_lossy():
            return values
        asked = store_as(values, writing.type, "--type", way_to_accept())
        if (
            writing.replaces_input
            and asked is not values
            and (lost := changed(values, asked)).any()
        ):
            _lose_in_place(f"--type changes the value {values[lost.argmax()]}")
        return asked

    def converted(values: Array) -> Array:
        if holds_none:
            return np.ones_like(values)
        return cast(cast(values, writing.type or stored_type), stored_type)

    def read() -> Iterator[Coo]:
        first_lost, lost_count = None, 0
        for batch in entries:
            asked = as_asked(batch.values)
            values = converted(asked)
            if values is not asked and not writing.structure_only:
                lost = asked[changed(asked, values)]
                first_lost = lost[0] if len(lost) and not lost_count else first_lost
                lost_count += len(lost)
            yield replace(batch, values=values)
        if lost_count:
            others = f", with {counted(lost_count - 1, 'other')}," if lost_count > 1 else ""
            lose(f"the value {first_lost}{others} would be lost: the format {target.name} {cause}")

    return replace(
        entries,
        dtype=_dtype_before(entries, writing) if holds_none else stored_type.dtype,
        read=read,
    )


class _RoundedIntegers:
    """Watches floats that were made of integers. Those from 2^53 on may have been rounded."""

    def __init__(self) -> None:
        self._least = self._largest = 0.0

    def add(self, batch: Coo) -> None:
        self._least = min(self._least, float(batch.values.real.min()))
        self._largest = max(self._largest, float(batch.values.real.max()))

    @property
    def were_met(self) -> bool:
        return max(-self._least, self._largest) >= 2**53

    @property
    def may_cancel(self) -> bool:
        """A sum that cancels has nothing left but the errors of rounding."""
        return self.were_met and self._least < 0 < self._largest


def sorter_for(tuples: Batches, writing: Writing, by_col: bool = False) -> Sorter:
    """It merges duplicates as the options say. With `by_col`, it gives the transpose."""
    tuples = tuples.transposed() if by_col else tuples
    if writing.structure_only:
        return Sorter(tuples, Merging("lor", writing.threads))
    dup = writing.dup or "plus"

    rounded = _RoundedIntegers()

    def watch(batch: Coo) -> Coo:
        rounded.add(batch)
        if writing.replaces_input and rounded.were_met:
            _lose_in_place("--type may round the integers from 2^53 on")
        return batch

    def tell(count: int) -> None:
        duplicates = counted(count, "duplicate")
        if dup == "error":
            raise InputError(f"the matrix has {duplicates}, and the dup operator is error")
        if rounded.may_cancel or (rounded.were_met and dup == "minus"):
            cause = "--type rounds integers from 2^53 on before their duplicates are merged"
            lose(cause, "convert without --type first")
        if writing.replaces_input and dup != "plus":
            _lose_in_place(f"--dup {dup} changes the sums of {duplicates}")
        note(f"summed {duplicates}" if dup == "plus" else f"merged, by {dup}, {duplicates}")

    tuples = tuples.map(watch) if tuples.were_integers else tuples
    on_overflow = partial(lose, remedy="give a wider --type")
    return Sorter(tuples, Merging(dup, writing.threads, on_overflow, tell, by_col))


def _lower_triangle(tuples: Batches, target: Format, writing: Writing) -> tuple[Batches, str]:
    """Returns the lower triangle, and the symmetry that gives the upper one."""
    entries = counted_entries(
        _cast_for_format(sorter_for(tuples, writing).entries, target, writing)
    )
    symmetry = symmetry_of(entries, writing.threads)
    if symmetry == "general":
        raise InputError("the matrix is not symmetric, skew-symmetric or hermitian")
    count = entries.count - count_sides(entries)[0]
    lower = entries.where(lambda batch: batch.rows >= batch.cols)
    return replace(lower, count=count, is_counted=True), symmetry


def _csr_if_it_loses_nothing(tuples: Batches, threads: int | None) -> tuple[Batches, str]:
    """Tuples stay as they are if they have duplicates, or if CSR would be mostly row pointers."""
    if not is_hypersparse(tuples.shape, tuples.count):
        entries = counted_entries(Sorter(tuples, Merging(threads=threads)).entries)
        if entries.count == tuples.count:
            return entries, "csr"
    return tuples, "coo"


class Arranged:
    """A matrix in the order, the type and the layout of its output."""

    def __init__(self, stored: Stored, target: Format, writing: Writing, rest: Rest | None) -> None:
        self._rest = rest
        self._stored = with_needed_names(stored, target, writing.with_names)
        as_they_are = Writing(writing.dup, layout=writing.layout, threads=writing.threads)
        self._layers = {
            name: Arranged(
                replace(self._stored, batches=stored.layers[name]), target, as_they_are, None
            )
            for name in (rest.layers if rest else ())
        }
        self._target, self.writing = target, writing
        self._layout, self._symmetry = writing.layout or target.layouts[0], "general"
        self._tuples, self._sorter = stored.batches, None
        may_keep_duplicates = "coo" in target.layouts and not (writing.dup or target.canonical)
        if writing.symmetric:
            self._tuples, self._symmetry = _lower_triangle(self._tuples, target, writing)
        elif may_keep_duplicates and not writing.layout and self._layout == "csr":
            self._tuples, self._layout = _csr_if_it_loses_nothing(self._tuples, writing.threads)
            return
        elif may_keep_duplicates and self._layout == "coo":
            return
        by_col = self._layout == "csc"
        if self._layout != "coo" and not target.text:
            claim_pointers(stored.batches.shape[by_col], "columns" if by_col else "rows")
        merging = Writing(threads=writing.threads) if writing.symmetric else writing
        self._sorter = sorter_for(self._tuples, merging, by_col)

    def _output(
        self, matrix: Batches, pattern: bool, arrange: Callable[["Arranged"], Output]
    ) -> Output:
        stored, target, writing = self._stored, self._target, self.writing
        known_comments = stored.all_comments
        if target.text and self._layout == "csc":
            matrix = matrix.transposed()

        def read() -> Iterator[Coo]:
            yield from matrix
            comments = stored.all_comments  # Some may lie among the entries.
            if not target.comments:
                if count := sum(bool(comment.strip()) for comment in comments):
                    lines = counted(count, "comment line")
                    note(f"left out {lines}, which {target.name} cannot hold")
            elif comments != known_comments:
                start_over()

        return Output(
            replace(matrix, read=read),
            "coo" if target.text else self._layout,
            self._symmetry,
            pattern=pattern,
            comments=known_comments,
            compress=writing.compress,
            threads=writing.threads,
            row_labels=stored.row_labels,
            col_labels=stored.col_labels,
            headings=stored.origin.headings,
            rest=self._rest,
            layers={name: arrange(layer).matrix for name, layer in self._layers.items()},
            with_names=writing.with_names,
            separator=target.separator,
        )

    def streamed(self) -> Output:
        """Expects no duplicates, so that the input is read only once. If one turns up, writing
        starts over, and the next call counts the entries first."""
        if not self._sorter or self._sorter.is_one_group or self._sorter.duplicates:
            return self.counted()
        matrix = _cast_for_format(
            self._sorter.expecting_no_duplicates(), self._target, self.writing
        )
        return self._output(matrix, self._stored.pattern, Arranged.streamed)

    def counted(self) -> Output:
        """Goes through the entries first, and so refuses whatever can be refused in them."""
        entries = self._sorter.entries if self._sorter else self._tuples
        matrix = counted_entries(_cast_for_format(entries, self._target, self.writing))
        self._tuples, self._sorter = matrix, None  # This frees the partitions.
        are_ones = (bool((batch.values == 1).all()) for batch in matrix)
        pattern = self._stored.pattern and (self.writing.structure_only or all(are_ones))
        return self._output(matrix, pattern, Arranged.counted)
