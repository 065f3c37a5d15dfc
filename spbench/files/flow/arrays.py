"""Turns sorted entries into the arrays of a binary format: `pointers`, `rows`, `cols`, `values`."""

from collections.abc import Iterator, Mapping
from itertools import chain
from operator import attrgetter
from typing import IO, Any, NamedTuple

import numpy as np

from spbench.core.budget import budget
from spbench.core.matrix import Coo, Widths, choose_widths
from spbench.core.ordering import blocks
from spbench.core.types import Array
from spbench.files.flow.batches import Batches
from spbench.files.flow.parallel import in_parallel
from spbench.files.flow.storage import bytes_of, require_disk, write_at
from spbench.kernels.cpu.batches import mark_row_ends

POINTER_BYTES = 8
_PIECE = 1 << 18
"""So many items are still in cache when they are written, after a cast and a checksum."""


def claim_pointers(count: int, noun: str) -> None:
    advice = (
        "; a .mtx file needs none, nor does a .npz with the layout coo, "
        "and convert --compact-ids FILE leaves out the unused"
    )
    budget().claim((count + 1) * POINTER_BYTES, f"the pointers of {count:,} {noun}", advice)


def widths_of(matrix: Batches) -> Widths:
    return choose_widths(matrix.shape, matrix.count)


def length_of(matrix: Batches, array: str) -> int:
    return matrix.shape[0] + 1 if array == "pointers" else matrix.count


def _placed(matrix: Batches, pointers: Array | None) -> Iterator[tuple[int, Coo]]:
    """Each batch with the count of entries before it. By the end, `pointers` is filled in."""
    before = 0
    for batch in matrix:
        if pointers is not None:
            mark_row_ends(batch.rows, before, pointers)
        yield before, batch
        before += batch.count
    assert before == matrix.count
    if pointers is not None:
        np.maximum.accumulate(pointers, out=pointers)  # An empty row ends where it begins.


def pointers_of(matrix: Batches) -> Array:
    pointers = np.zeros(matrix.shape[0] + 1, np.int64)
    for _ in _placed(matrix, pointers):
        pass
    return pointers


def _pieces(array: Array, dtype: np.dtype[Any]) -> Iterator[Array]:
    return (array[block].astype(dtype, copy=False) for block in blocks(len(array), _PIECE))


def pieces_of(matrix: Batches, array: str, dtype: np.dtype[Any]) -> Iterator[Array]:
    """One array from its start to its end, which takes a pass over the matrix."""
    parts = [pointers_of(matrix)] if array == "pointers" else map(attrgetter(array), matrix)
    for part in parts:
        yield from _pieces(part, dtype)


def write_array(stream: IO[bytes], matrix: Batches, array: str, dtype: np.dtype[Any]) -> None:
    for piece in pieces_of(matrix, array, dtype):
        stream.write(bytes_of(piece))


class Place(NamedTuple):
    """Where an array is to lie."""

    file: IO[bytes]
    offset: int
    dtype: np.dtype[Any]


def fill(matrix: Batches, places: Mapping[str, Place], checksums: bool = False) -> dict[str, int]:
    """Writes all the arrays in one pass. Returns the CRC-32 of each, if `checksums` asks for it."""
    from isal.isal_zlib import crc32, crc32_combine

    def write(name: str, before: int, array: Array) -> tuple[str, int, int]:
        file, start, dtype = places[name]
        offset, checksum = start + before * dtype.itemsize, 0
        for piece in map(bytes_of, _pieces(array, dtype)):
            checksum = crc32(piece, checksum) if checksums else 0
            write_at(file, offset, piece)
            offset += len(piece)
        return name, checksum, len(array) * dtype.itemsize

    def write_batch(placed: tuple[int, Coo]) -> list[tuple[str, int, int]]:
        before, batch = placed
        if not before:
            size = sum(
                length_of(matrix, name) * place.dtype.itemsize for name, place in places.items()
            )
            require_disk(next(iter(places.values())).file.fileno(), size)
        return [write(name, before, getattr(batch, name)) for name in places if name != "pointers"]

    for place in places.values():
        place.file.flush()
    pointers = np.zeros(matrix.shape[0] + 1, np.int64) if "pointers" in places else None
    written = list(chain.from_iterable(in_parallel(write_batch, _placed(matrix, pointers), 2)))
    if pointers is not None:
        written.append(write("pointers", 0, pointers))
    totals = dict.fromkeys(places, 0)
    for name, checksum, size in written if checksums else ():
        totals[name] = crc32_combine(totals[name], checksum, size)
    return totals
