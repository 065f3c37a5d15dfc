"""The large arrays of an HDF5 file, found in the child process and read later in slices.

Where an array is stored uncompressed, or is only deflated, the parent reads it without HDF5.
"""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import IO, Any

import numpy as np

from spbench.core.budget import budget
from spbench.core.machine import require_memory
from spbench.core.matrix import Shape, checked_shape
from spbench.core.ordering import blocks
from spbench.core.types import Array
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.flow.storage import Column, Pieces, SpooledArray, bytes_of
from spbench.files.formats.checked_arrays import compressed_batches, dense_batches
from spbench.files.formats.hdf5.files import is_group, load_h5py, read_isolated, reading_hdf5

_READ_AT_ONCE = 1 << 16
"""The child reads an array of up to so many bytes itself."""
_DEFLATE, _SHUFFLE = 1, 2
_LARGE_CHUNK = 1 << 21
"""Chunks of more bytes are unpacked one at a time, and each serves several batches."""
_COPIES_IN_HDF5 = 4
"""HDF5 holds a chunk packed and unpacked, beside the child's array and the parent's."""


@dataclass(frozen=True)
class _ThroughHdf5:
    """Each slice is read by a child of its own. Of two dimensions, slices must be whole rows."""

    stream: IO[bytes]
    path: str
    dtype: np.dtype[Any]
    shape: tuple[int]
    width: int

    def __getitem__(self, span: slice) -> Array:
        begin, end, _ = span.indices(self.shape[0])
        require_memory(2 * (end - begin) * self.dtype.itemsize, f"a part of {self.path}")

        def read() -> Array:
            with reading_hdf5("HDF5", self.stream) as file:
                return np.ravel(file[self.path][begin // self.width : end // self.width])

        return read_isolated(self.stream, read)

    def chunk(self, span: slice) -> Array:
        size = (span.stop - span.start) * self.dtype.itemsize
        budget().claim(_COPIES_IN_HDF5 * size, f"a chunk of {self.path}")
        return self[span]


@dataclass(frozen=True)
class _Inflated:
    """The items of a chunk, whose bytes are in memory or in a spill file."""

    content: SpooledArray
    is_shuffled: bool
    dtype: np.dtype[Any]
    shape: tuple[int]

    def __getitem__(self, span: slice) -> Array:
        (begin, end, _), width = span.indices(self.shape[0]), self.dtype.itemsize
        if not self.is_shuffled:
            return self.content[begin * width : end * width].view(self.dtype)
        starts = range(0, width * self.shape[0], self.shape[0])
        planes = [self.content[start + begin : start + end] for start in starts]
        return np.column_stack(planes).view(self.dtype).ravel()


@dataclass
class _ByChunks:
    """An array of large chunks. It keeps the last one, so that none is unpacked twice in a pass."""

    load: Callable[[slice], Column]
    chunk_items: int
    dtype: np.dtype[Any]
    shape: tuple[int]
    kept: dict[int, Column] = field(default_factory=dict)

    def __getitem__(self, span: slice) -> Array:
        begin, end, _ = span.indices(self.shape[0])
        items = np.empty(end - begin, self.dtype)
        for start in range(begin - begin % self.chunk_items, end, self.chunk_items):
            if start not in self.kept:
                self.kept.clear()
                self.kept[start] = self.load(slice(start, start + self.chunk_items))
            low, high = max(begin, start), min(end, start + self.chunk_items)
            items[low - begin : high - begin] = self.kept[start][low - start : high - start]
        if end == self.shape[0]:
            self.kept.clear()
        return items


@dataclass(frozen=True)
class _Deflated:
    packed: Pieces
    """The bytes of the chunks."""
    starts: list[int]
    chunk_items: int
    is_shuffled: bool
    dtype: np.dtype[Any]
    shape: tuple[int]
    is_thread_safe = True

    def _inflated(self, packed: Iterable[Array]) -> Iterator[bytes]:
        """Takes the bytes of one chunk in pieces, and gives its content in pieces."""
        from isal.igzip_lib import DECOMP_ZLIB, IgzipDecompressor, IsalError

        inflater, left = IgzipDecompressor(DECOMP_ZLIB), self.chunk_items * self.dtype.itemsize
        pieces = iter(packed)
        try:
            while not inflater.eof and left >= 0:
                piece = next(pieces).data if inflater.needs_input else b""
                content = inflater.decompress(piece, _LARGE_CHUNK)
                left -= len(content)
                yield content
        except StopIteration:
            left = -1
        except IsalError as error:  # type: ignore[misc]
            raise FormatError(f"the file is damaged: {error}") from None
        if left:
            raise FormatError("the file is damaged: a chunk has the wrong length")

    def chunk(self, span: slice) -> Column:
        number, content = span.start // self.chunk_items, SpooledArray(np.dtype(np.uint8))
        begin, end = self.starts[number : number + 2]
        spans = (slice(k, min(k + _LARGE_CHUNK, end)) for k in range(begin, end, _LARGE_CHUNK))
        for piece in self._inflated(self.packed[span] for span in spans):
            content.append(np.frombuffer(piece, np.uint8))
        return _Inflated(content, self.is_shuffled, self.dtype, (self.chunk_items,))

    def _inflate(self, first: int, out: Array) -> None:
        """Fills `out` with the chunks from `first` on."""
        starts = self.starts[first : first + len(out) + 1]
        packed = self.packed[starts[0] : starts[-1]]
        for chunk, begin, end in zip(out, starts, starts[1:], strict=False):
            content = b"".join(self._inflated([packed[begin - starts[0] : end - starts[0]]]))
            if self.is_shuffled:  # All the first bytes come first, then all the second ones.
                planes = np.frombuffer(content, np.uint8).reshape(chunk.itemsize, -1)
                for byte, plane in enumerate(planes):
                    chunk.view(np.uint8)[byte :: chunk.itemsize] = plane
            else:
                bytes_of(chunk)[:] = content

    def __getitem__(self, span: slice) -> Array:
        begin, end, _ = span.indices(self.shape[0])
        first, skipped = divmod(begin, self.chunk_items)
        chunks = np.empty((-(-end // self.chunk_items) - first, self.chunk_items), self.dtype)
        step = _LARGE_CHUNK // (self.chunk_items * self.dtype.itemsize) + 1
        for some in blocks(len(chunks), step):
            self._inflate(first + some.start, chunks[some])
        return chunks.ravel()[skipped : skipped + end - begin]


def _chunked(dataset: Any, stream: IO[bytes]) -> Column | None:
    properties, (items,) = dataset.id.get_create_plist(), dataset.chunks
    filters = [properties.get_filter(k)[0] for k in range(properties.get_nfilters())]
    if filters not in ([], [_DEFLATE], [_SHUFFLE, _DEFLATE]):
        return None
    chunks: list[Any] = []
    dataset.id.chunk_iter(chunks.append)
    chunks.sort(key=lambda chunk: chunk.chunk_offset)
    spans = range(0, dataset.size, items)
    file_size = os.fstat(stream.fileno()).st_size
    is_whole = len(chunks) == len(spans) and all(
        chunk.chunk_offset == (begin,)
        and not chunk.filter_mask
        and chunk.byte_offset + chunk.size <= file_size
        for chunk, begin in zip(chunks, spans, strict=True)
    )
    if not is_whole:
        return None
    pieces = Pieces(np.dtype(np.uint8) if filters else dataset.dtype, stream)
    for chunk, begin in zip(chunks, spans, strict=True):
        pieces.add_piece(
            chunk.size if filters else min(items, dataset.size - begin), chunk.byte_offset
        )
    if not filters:
        return pieces
    starts = [0, *accumulate(chunk.size for chunk in chunks)]
    return _Deflated(pieces, starts, items, _SHUFFLE in filters, dataset.dtype, (dataset.size,))


def _without_hdf5(dataset: Any, stream: IO[bytes]) -> Column | None:
    is_plain_type = dataset.id.get_type() == load_h5py().h5t.py_create(dataset.dtype, logical=True)
    if not is_plain_type or isinstance(stream, io.BytesIO) or dataset.file.userblock_size:
        return None
    if dataset.chunks:
        return _chunked(dataset, stream) if dataset.ndim == 1 else None
    offset = dataset.id.get_offset()
    if offset is None or offset + dataset.nbytes > os.fstat(stream.fileno()).st_size:
        return None
    array = Pieces(dataset.dtype, stream)
    array.add_piece(dataset.size, offset)
    return array


def _flat(dataset: Any, stream: IO[bytes]) -> Column:
    if dataset.dtype.kind not in "biufc":
        raise FormatError(f"{dataset.name} holds {dataset.dtype}; expected numbers")
    if dataset.nbytes <= _READ_AT_ONCE:
        return np.ravel(dataset[()])
    width = dataset.size // dataset.shape[0]
    through_hdf5 = _ThroughHdf5(stream, dataset.name, dataset.dtype, (dataset.size,), width)
    column = _without_hdf5(dataset, stream) or through_hdf5
    chunk_items = dataset.chunks[0] if dataset.chunks and dataset.ndim == 1 else 0
    is_large = chunk_items * dataset.dtype.itemsize > _LARGE_CHUNK
    if is_large and isinstance(column, _Deflated | _ThroughHdf5):
        return _ByChunks(column.chunk, chunk_items, dataset.dtype, (dataset.size,))
    return column


def column_of(dataset: Any, stream: IO[bytes]) -> Column:
    if dataset.ndim > 1:
        raise FormatError(f"{dataset.name} has {dataset.ndim} dimensions; expected one")
    return _flat(dataset, stream)


def batches_in(matrix: Any, stream: IO[bytes], shape: Shape, by_col: bool) -> Batches:
    """`matrix` is a dense array, or a group with the arrays indptr, indices and data."""
    if is_group(matrix):
        columns = (column_of(matrix[name], stream) for name in ("indptr", "indices", "data"))
        pointers, indices, values = columns
        return compressed_batches(shape, pointers, indices, values, by_col)
    cells = _flat(matrix, stream)
    # HDF5 gets asked for whole chunks, so that it inflates none twice.
    unit = shape[1] * (matrix.chunks or (1,))[0] if isinstance(cells, _ThroughHdf5) else 1
    return dense_batches(checked_shape(matrix.shape), cells, unit=unit)
