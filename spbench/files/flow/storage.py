"""Arrays that need not be in memory: those in an input file, and those that spill to the disk."""

import errno
import io
import os
import threading
import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np

from spbench.core.budget import budget
from spbench.core.errors import InputError
from spbench.core.matrix import Coo, Shape
from spbench.core.ordering import blocks
from spbench.core.types import Array
from spbench.files.flow.batches import Batches, batch_size, batches_of
from spbench.files.flow.parallel import in_parallel
from spbench.kernels.cpu.batches import gather

_LEAST_TUPLE_BYTES = 3
_NOT_WORTH_PACKING = 1 << 16


class Column(Protocol):
    """An array of which one slice at a time is asked for. NumPy's arrays are such. One that
    has `is_thread_safe` may be asked by several threads, and in any order."""

    @property
    def dtype(self) -> np.dtype[Any]: ...

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, span: slice, /) -> Array: ...


def bytes_of(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def write_at(file: IO[bytes] | io.FileIO, offset: int, content: memoryview) -> None:
    """Any thread may call it."""
    while content:
        written = os.pwrite(file.fileno(), content, offset)
        content, offset = content[written:], offset + written


def _spill_folder() -> Path:
    import tempfile

    return budget().folder or Path(tempfile.gettempdir())


@contextmanager
def _errors_of_spilling() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write temporary files in {_spill_folder()}: {error.strerror}; "
            "give another --tmpdir, or more --memory"
        ) from None


def require_disk(place: Path | int, size: int) -> None:
    """`place` is a folder or an open file. A file system that states no size is not judged."""
    disk = os.statvfs(place)
    if disk.f_blocks and size > (free := disk.f_bavail * disk.f_frsize):
        raise OSError(errno.ENOSPC, f"{size:,} bytes are needed, and the disk has {free:,} left")


def require_room_to_spill(count: int) -> None:
    """Refuses early so many tuples as neither memory nor the disk could take, however narrow."""
    total, size = budget().total, _LEAST_TUPLE_BYTES * count
    if total is not None and size > total:
        with _errors_of_spilling():
            require_disk(_spill_folder(), size - total)


class SpillFile(io.FileIO):
    """It has no name, so it vanishes with its last user, however the process ends."""

    def __init__(self) -> None:
        import tempfile

        with _errors_of_spilling(), tempfile.TemporaryFile(dir=_spill_folder()) as file:
            super().__init__(os.dup(file.fileno()), "r+")

    def put(self, offset: int, content: memoryview) -> None:
        with _errors_of_spilling():
            write_at(self, offset, content)

    def __del__(self) -> None:
        self.close()


class Pieces:
    """An array whose consecutive pieces lie anywhere in one file, or in memory."""

    is_thread_safe = True

    def __init__(self, dtype: np.dtype[Any], file: Any = None) -> None:
        self.dtype, self._file = dtype, file
        self._starts = [0]
        self._pieces: list[tuple[int, ...]] = []
        """Each one's first item, and then what `gather` needs to know of it."""
        self._table = np.empty((0, 5), np.int64)

    @property
    def shape(self) -> tuple[int]:
        return (self._starts[-1],)

    def add_piece(
        self, count: int, place: int, is_in_memory: bool = False, width: int = 0, low: int = 0
    ) -> None:
        self._pieces.append(
            (self._starts[-1], is_in_memory, place, width or self.dtype.itemsize, low)
        )
        self._starts.append(self._starts[-1] + count)

    def gathered(self, begins: Array, ends: Array) -> Array:
        """Joins ranges of items. Each must lie within one piece."""
        if len(self._table) != len(self._pieces):
            self._table = np.array(self._pieces, np.int64)
        begins, counts = begins[begins < ends], (ends - begins)[begins < ends]
        out = np.empty(int(counts.sum()), self.dtype)
        found = self._table[self._table[:, 0].searchsorted(begins, "right") - 1]
        starts, are_in_memory, places, widths, lows = found.T
        places += (begins - starts) * widths
        pieces = np.column_stack([are_in_memory, places, counts, widths, lows])
        if status := gather(self._file.fileno() if self._file else -1, pieces, out):
            raise OSError(status, os.strerror(status) if status > 0 else "the file is cut short")
        return out

    def __getitem__(self, span: slice) -> Array:
        begin, end, _ = span.indices(self.shape[0])
        inner = self._starts[bisect_right(self._starts, begin) : bisect_left(self._starts, end)]
        cuts = np.array([begin, *inner, end], np.int64)
        return self.gathered(cuts[:-1], cuts[1:])


def arrays_in(
    file: IO[bytes], offset: int, lengths: Iterable[tuple[np.dtype[Any], int]]
) -> Iterator[Column]:
    """Arrays that follow each other, each of a type and a length. The file must hold them all."""
    for dtype, count in lengths:
        if isinstance(file, io.BytesIO):
            yield np.frombuffer(file.getbuffer(), dtype, count, offset).copy()
        else:
            array = Pieces(dtype, file)
            array.add_piece(count, offset)
            yield array
        offset += count * dtype.itemsize


def _narrowed(array: Array) -> tuple[Array, int]:
    """Of integers that lie close together, the lowest bytes suffice, with the least of them.
    Floats are often counts, or the ones of a pattern."""
    if array.dtype.kind == "i" and array.itemsize >= 4:
        low, high = int(array.min()), int(array.max())
        for width in (1, 2, 4):
            if width < array.itemsize and high - low < 256**width:
                return array.astype(f"u{width}"), low
    if array.dtype.kind == "f" and float(array[0]).is_integer() and (top := array.max()) < 2**16:
        with np.errstate(invalid="ignore"):
            counts = array.astype(np.uint8 if top < 2**8 else np.uint16)
        if np.array_equal(counts.astype(array.dtype).view(np.uint32), array.view(np.uint32)):
            return counts, 0
    is_part = getattr(array.base, "nbytes", 0) > array.nbytes  # It would keep the whole alive.
    return (array.copy() if is_part else array), 0


class SpooledArray(Pieces):
    """Grows by whole arrays. It keeps them while the budget allows, and spills the others."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        super().__init__(dtype)
        self._arrays: list[Array] = []
        self._spilled_bytes = 0
        self._adding = threading.Lock()
        self._budget = budget()
        self._budget.held[id(self)] = 0
        weakref.finalize(self, self._budget.held.pop, id(self))

    def append(self, array: Array) -> int:
        """Returns where the array starts. Any thread may call it."""
        array, low = np.ascontiguousarray(array, self.dtype), 0
        if not len(array):
            return self.shape[0]
        if self._budget.total is not None:
            array, low = _narrowed(array)
        with self._adding:
            start, offset = self.shape[0], self._spilled_bytes
            if self._budget.may_hold(array.nbytes):
                self._budget.held[id(self)] += array.nbytes
                self._arrays.append(array)
                self.add_piece(len(array), array.ctypes.data, True, array.itemsize, low)
                return start
            self._file = self._file or SpillFile()
            self._spilled_bytes += array.nbytes
            self.add_piece(len(array), offset, False, array.itemsize, low)
        self._file.put(offset, bytes_of(array))
        return start

    def extended(self, array: Array) -> "SpooledArray":
        """Like `append`. If the array's type is wider, the result is a copy in that type."""
        dtype, wider = np.result_type(self.dtype, array.dtype), self
        if dtype != self.dtype:
            wider = SpooledArray(dtype)
            for begin, end in pairwise(self._starts):
                wider.append(self[begin:end])
        wider.append(array)
        return wider

    def __getitem__(self, span: slice) -> Array:
        if len(self._pieces) == len(self._arrays) == 1 and self._arrays[0].dtype == self.dtype:
            return self._arrays[0][span]
        return super().__getitem__(span)


class Spool:
    """Takes tuples whose shape and type need not be known yet, to give them any number of times."""

    def __init__(self) -> None:
        self._columns = [SpooledArray(np.dtype(bool)) for _ in range(3)]

    def append(self, rows: Array, cols: Array, values: Array) -> None:
        """The arrays must not be changed afterwards."""
        pairs = zip(self._columns, (rows, cols, values), strict=True)
        self._columns = [column.extended(array) for column, array in pairs]

    @property
    def count(self) -> int:
        return self._columns[0].shape[0]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._columns[2].dtype

    def batches(self, shape: Shape, dtype: np.dtype[Any]) -> Batches:
        rows, cols, values = self._columns

        def read() -> Iterator[Coo]:
            for block in blocks(self.count, batch_size(shape, dtype, self.count)):
                yield Coo(shape, rows[block], cols[block], values[block].astype(dtype, copy=False))

        return Batches(shape, dtype, self.count, read)


def spooled(source: Batches) -> Batches:
    """Reads the source once. The result is counted, and can be read again at little cost."""
    require_room_to_spill(source.count if source.is_counted else 0)
    batches = iter(source)
    first = list(islice(batches, 2))
    if len(first) == 1 and first[0].count < _NOT_WORTH_PACKING:
        return replace(batches_of(first[0]), were_integers=source.were_integers)
    spool, parts = Spool(), chain((first.pop(0) for _ in range(len(first))), batches)
    for _ in in_parallel(lambda part: spool.append(part.rows, part.cols, part.values), parts, 1):
        pass
    return replace(spool.batches(source.shape, source.dtype), were_integers=source.were_integers)


def repeatable(source: Batches) -> Batches:
    return source if source.is_repeatable else spooled(source)
