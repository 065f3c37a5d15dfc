"""Expands a stored triangle to the whole matrix, and finds out whether a matrix is symmetric."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from spbench.core.budget import budget
from spbench.core.matrix import Coo
from spbench.core.ordering import run_starts, stable_order
from spbench.core.types import Array, type_of
from spbench.files.flow.batches import Batches, aligned
from spbench.files.flow.faults import FormatError
from spbench.files.flow.partitions import partitions
from spbench.files.flow.restart import retried
from spbench.files.flow.sorter import Merging, Sorter
from spbench.files.flow.storage import spooled
from spbench.files.flow.stored import Stored
from spbench.kernels.cpu.batches import append_mirror_images, count_sides_of


def require_possible(
    symmetry: str, shape: tuple[int, int], unsigned: bool, line: int | None
) -> None:
    if symmetry != "general" and shape[0] != shape[1]:
        raise FormatError(
            f"a {symmetry} matrix is {shape[0]} by {shape[1]}, which is not square", line
        )
    if symmetry == "skew-symmetric" and unsigned:
        raise FormatError("unsigned values and patterns cannot be skew-symmetric", line)


def count_sides(source: Batches, threads: int | None = 1) -> tuple[int, int]:
    """How many tuples lie above the diagonal, and how many below it."""
    sides = [count_sides_of(batch, threads) for batch in source]
    return sum(above for above, _ in sides), sum(below for _, below in sides)


def by_pairs(source: Batches) -> Batches:
    """The tuples and their numbers in groups, each of which has all those of its pairs of positions
    (i, j) and (j, i). The values have the fields `value` and `number`."""
    dtype = np.dtype([("value", source.dtype), ("number", np.int64), ("is_upper", bool)])

    def folded() -> Iterator[Coo]:
        before = 0
        for batch in source:
            rows, cols, values = batch.rows, batch.cols, np.empty(batch.count, dtype)
            values["value"], values["is_upper"] = batch.values, rows < cols
            values["number"] = np.arange(before, before := before + batch.count)
            yield Coo(source.shape, np.maximum(rows, cols), np.minimum(rows, cols), values)

    def unfolded() -> Iterator[Coo]:
        for group in (load() for load in groups):
            is_upper, high, low = group.values["is_upper"], group.rows, group.cols
            rows, cols = np.where(is_upper, low, high), np.where(is_upper, high, low)
            yield Coo(source.shape, rows, cols, group.values)

    groups, _ = partitions(replace(source, dtype=dtype, read=folded))
    return replace(source, dtype=dtype, read=unfolded)


def _refusal(stored: Stored, cause: str, number: int) -> FormatError:
    line_of = stored.trailer().line_of
    return FormatError(cause, line_of(number) if line_of else None)


def _refuse_both_triangles(stored: Stored) -> None:
    faults = []
    for group in by_pairs(stored.batches):
        rows, cols = group.rows, group.cols
        low, high = np.minimum(rows, cols), np.maximum(rows, cols)
        order = stable_order(low, high)
        # Among the tuples of one pair of positions, find where the triangle changes.
        flips = np.setdiff1d(run_starts((rows < cols)[order]), run_starts(low[order], high[order]))
        if len(flips):
            k = order[flips][group.values["number"][order[flips]].argmin()]
            faults.append((int(group.values["number"][k]), rows[k] + 1, cols[k] + 1))
    if faults:
        number, i, j = min(faults)
        cause = f"both triangles are given, at ({i}, {j}) and ({j}, {i})"
        raise _refusal(stored, f"{cause}; a full matrix must be marked general", number)


def _require_negatable(stored: Stored) -> None:
    value_type, before = type_of(stored.batches.dtype), 0
    for batch in stored.batches:
        on_diagonal = batch.rows == batch.cols
        faults = {"a skew-symmetric diagonal is not zero": on_diagonal & (batch.values != 0)}
        if value_type.kind == "i":
            is_lowest = batch.values == value_type.limits[0]
            faults[f"the negation of this value is outside {value_type.name}"] = is_lowest
        for cause, is_faulty in faults.items():
            if is_faulty.any():
                raise _refusal(stored, cause, before + int(is_faulty.argmax()))
        before += batch.count


def _doubled(array: Array) -> Array:
    """A reader of a whole matrix may have left room behind the array, which spares a copy."""
    whole = array.base if budget().total is None else None
    if isinstance(whole, np.ndarray) and (whole.shape, whole.dtype) == (
        (2 * len(array),),
        array.dtype,
    ):
        return whole
    doubled = np.empty(2 * len(array), array.dtype)
    doubled[: len(array)] = array
    return doubled


def _mirrored(symmetry: str, threads: int | None, half: Coo) -> Coo:
    """The tuples, and then their images."""
    rows, cols, values = map(_doubled, (half.rows, half.cols, half.values))
    count = append_mirror_images(rows, cols, values, half.count, threads)
    images = values[half.count : count]
    if symmetry == "skew-symmetric":
        np.negative(images, out=images)
    elif symmetry == "hermitian" and images.dtype.kind == "c":
        np.conjugate(images, out=images)
    return Coo(half.shape, rows, cols, values).take(slice(count))


def expand(stored: Stored, threads: int | None) -> Stored:
    """Appends the mirror images, if the file holds one triangle."""
    if stored.symmetry == "general" or stored.as_listed:
        return stored
    stored = replace(stored, batches=spooled(stored.batches))
    above, below = count_sides(stored.batches, threads)
    if above and below:
        _refuse_both_triangles(stored)
    if stored.symmetry == "skew-symmetric":
        _require_negatable(stored)
    half = stored.batches
    whole = half.map(
        partial(_mirrored, stored.symmetry, threads),
        count=half.count + above + below,
        may_be_sorted=False,
    )
    return replace(stored, batches=whole, as_listed=half)


def _beside_transpose(entries: Batches, threads: int | None) -> partial[Iterator[tuple[Coo, Coo]]]:
    """A search may stop at the first difference, so the transpose is sorted in full beforehand."""
    transposed = replace(entries.transposed(), may_be_sorted=False)
    return partial(aligned, entries, Sorter(transposed, Merging(threads=threads)).entries)


def differ(one: Array, other: Array) -> Array:
    """NaN equals NaN, in each part of a complex number."""
    if one.dtype.kind == "c":
        return differ(one.real, other.real) | differ(one.imag, other.imag)
    return np.asarray((one != other) & ((one == one) | (other == other)))


def first_asymmetry(entries: Batches, threads: int | None) -> tuple[int, int] | None:
    """Finds an entry whose mirror image is missing or has another value. The entries are those of a
    square matrix, sorted by row and unique."""
    pairs = _beside_transpose(entries, threads)

    def search() -> tuple[int, int] | None:
        for own, image in pairs():
            count = min(own.count, image.count)
            left, right = own.take(slice(count)), image.take(slice(count))
            differs = (left.rows != right.rows) | (left.cols != right.cols)
            differs |= differ(left.values, right.values)
            k = int(differs.argmax()) if differs.any() else count
            places = [
                (int(part.rows[k]), int(part.cols[k])) for part in (own, image) if k < part.count
            ]
            if places:
                # Where the image has a position that the matrix lacks, its original is at fault.
                is_own = k < own.count and places[0] == min(places)
                return places[0] if is_own else places[-1][::-1]
        return None

    return retried(search)


def _symmetries_of(own: Coo, image: Coo) -> set[str]:
    if not (np.array_equal(own.rows, image.rows) and np.array_equal(own.cols, image.cols)):
        return set()
    values, kind = own.values, own.values.dtype.kind
    images = {"symmetric": image.values}
    if kind == "c":
        images["hermitian"] = image.values.conj()
    wraps = kind in "bu" or (kind == "i" and (values == np.iinfo(values.dtype).min).any())
    if not wraps and not values[own.rows == own.cols].any():
        images["skew-symmetric"] = -image.values
    return {name for name, other in images.items() if not differ(values, other).any()}


def symmetry_of(entries: Batches, threads: int | None) -> str:
    """Of a matrix whose entries are sorted by row and unique."""
    if entries.shape[0] != entries.shape[1]:
        return "general"
    pairs = _beside_transpose(entries, threads)

    def judge() -> str:
        possible = ["symmetric", "hermitian", "skew-symmetric"]
        for pair in pairs():
            found = _symmetries_of(*pair)
            if not (possible := [name for name in possible if name in found]):
                return "general"
        return possible[0]

    return retried(judge)
