"""The variables of a .mat file of version 5, which MATLAB's -v6 and -v7 write.

The file is a tree of elements, each with a tag that gives its type and its length. scipy.io.loadmat
cannot serve here: one damaged tag can crash its process, and it cannot give the shape of a struct's
field without loading the whole struct.
"""

import io
import struct
import zlib
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import numpy as np

from spbench.core.machine import require_memory
from spbench.core.matrix import Shape, checked_shape
from spbench.core.types import Array, type_of
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.flow.stored import Outline
from spbench.files.formats.checked_arrays import compressed_batches, dense_batches
from spbench.files.formats.matlab.variables import DEEPEST_STRUCT, Matrix, Variable, joined_parts

HEADER_BYTES = 128
_BLOCK = 1 << 18

# The types of elements.
_NUMBERS = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
_ARRAY, _COMPRESSED = 14, 15
# The classes of arrays, and their flags.
_STRUCT, _SPARSE, _OPAQUE = 2, 5, 17
_DENSE = dict(enumerate(["f8", "f4", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], start=6))
_LOGICAL, _COMPLEX = 0x200, 0x800


def _damaged(cause: str) -> FormatError:
    return FormatError(f"the .mat file is cut short or damaged: {cause}")


class _Elements:
    """Reads the elements of one variable, going only forwards."""

    def __init__(self, file: IO[bytes], order: str, size: int, compressed: bool) -> None:
        self._file, self._order, self._unread = file, order, size
        self._inflater = zlib.decompressobj() if compressed else None
        self._small: bytes | None = None
        """The content of the current element, if it is so small that its tag held it."""
        self.position = 0
        self.was_loaded = False

    def _from_file(self, most: int) -> bytes:
        content = self._file.read(min(most, self._unread))
        self._unread -= len(content)
        return content

    def _piece(self, most: int) -> bytes:
        """Returns nothing only at the end of the variable."""
        if not self._inflater:
            return self._from_file(most)
        while not self._inflater.eof:
            packed = self._inflater.unconsumed_tail or self._from_file(_BLOCK)
            try:
                piece = self._inflater.decompress(packed, most)
            except zlib.error as error:
                raise _damaged(str(error)) from None
            if piece or not packed:
                return piece
        return b""

    def _pieces(self, count: int) -> Iterator[bytes]:
        self.position += count
        while count > 0:
            piece = self._piece(min(count, _BLOCK))
            if not piece:
                raise _damaged("a variable ends early")
            count -= len(piece)
            yield piece

    def skip_to(self, position: int) -> None:
        count = position - self.position
        if count < 0:
            raise _damaged("an array is longer than it says")
        if not self._inflater and count <= self._unread:
            self._file.seek(count, io.SEEK_CUR)
            self.position, self._unread = position, self._unread - count
            return
        for _ in self._pieces(count):
            pass

    def verify_checksum(self) -> None:
        while self._inflater and self._piece(_BLOCK):
            pass
        if self._inflater and not self._inflater.eof:
            raise _damaged("a compressed variable ends early")

    def tag(self) -> tuple[int, int]:
        """Returns the next element's type and its length in bytes."""
        self.skip_to(self.position + -self.position % 8)
        tag = b"".join(self._pieces(8))
        kind, size = struct.unpack(f"{self._order}II", tag)
        self._small = None
        if kind >> 16:
            kind, size = kind & 0xFFFF, min(kind >> 16, 4)
            self._small = tag[4 : 4 + size]
        return kind, size

    def content(self, size: int) -> Array:
        """Returns the bytes of the element whose tag was just read."""
        if self._small is not None:
            return np.frombuffer(self._small, np.uint8).copy()
        require_memory(size, "one of its arrays")
        content, filled = np.empty(size, np.uint8), 0
        for piece in self._pieces(size):
            content[filled : filled + len(piece)] = np.frombuffer(piece, np.uint8)
            filled += len(piece)
        return content

    def dtype(self, kind: int) -> np.dtype[Any]:
        if kind not in _NUMBERS:
            raise _damaged(f"an element has the type {kind}, and should hold numbers")
        return np.dtype(self._order + _NUMBERS[kind])

    def numbers_after(self, kind: int, size: int) -> Array:
        dtype = self.dtype(kind)
        if size % dtype.itemsize:
            raise _damaged(f"an array of {dtype.name} has {size:,} bytes")
        return self.content(size).view(dtype).astype(dtype.newbyteorder("="), copy=False)

    def numbers(self) -> Array:
        return self.numbers_after(*self.tag())

    def integers(self) -> Array:
        numbers = self.numbers()
        if numbers.dtype.kind not in "iu" or not len(numbers):
            raise _damaged("an array lacks its flags, sizes or pointers")
        return numbers

    def text(self) -> bytes:
        return self.content(self.tag()[1]).tobytes()


def _values(elements: _Elements, dtype: np.dtype[Any], count: int) -> Array:
    """MATLAB may store numbers in a narrower type than the array's, and more than are in use."""
    elements.was_loaded = True
    kind, size = elements.tag()
    if dtype.kind == "b" and size < count * elements.dtype(kind).itemsize:
        values = elements.content(size)  # It tags a sparse matrix's truth values as doubles.
    else:
        values = elements.numbers_after(kind, size)
    if len(values) < count:
        raise _damaged(f"{count:,} values promised, {len(values):,} found")
    if dtype.kind == "c":
        return joined_parts(values, elements.numbers(), dtype)[:count]
    if dtype.kind == "f" and values.dtype in (np.int64, np.uint64):
        return values[:count]  # SciPy writes such sparse matrices, and fp64 may not hold them.
    return values[:count].astype(dtype, copy=False)


def _load_sparse(
    elements: _Elements, shape: Shape, dtype: np.dtype[Any], rows_tag: tuple[int, int]
) -> Batches:
    rows, pointers = elements.numbers_after(*rows_tag), elements.integers()
    count = max(int(pointers[-1]), 0)
    values = _values(elements, dtype, count)
    return compressed_batches(shape, pointers, rows[:count], values, by_col=True)


def _load_dense(elements: _Elements, shape: Shape, dtype: np.dtype[Any]) -> Batches:
    return dense_batches(shape, _values(elements, dtype, shape[0] * shape[1]), by_col=True)


def _matrix(elements: _Elements, flags: int, shape: Shape) -> Matrix:
    array_class = flags & 0xFF
    dtype = np.dtype(bool if flags & _LOGICAL else _DENSE.get(array_class, "f8"))
    if flags & _COMPLEX:
        dtype = np.result_type(dtype, np.complex64)
    if array_class != _SPARSE:
        outline = Outline(shape, None, type_of(dtype))
        return Matrix(outline, sparse=False, load=partial(_load_dense, elements, shape, dtype))
    kind, size = elements.tag()
    # The array of rows may have unused room, and only the pointers after it tell how much.
    outline = Outline(shape, None, type_of(dtype), room=size // elements.dtype(kind).itemsize)
    load = partial(_load_sparse, elements, shape, dtype, (kind, size))
    return Matrix(outline, sparse=True, load=load)


def _fields(elements: _Elements, name: str, depth: int) -> Iterator[Variable]:
    length, names = int(elements.integers()[0]), elements.text()
    for start in range(0, len(names), max(length, 1)):
        field = names[start : start + length].partition(b"\0")[0].decode(errors="replace")
        kind, size = elements.tag()
        if kind != _ARRAY:
            raise _damaged(f"the field {name}.{field} is no array")
        end = elements.position + size
        if size:
            yield from _array(elements, f"{name}.{field}", depth + 1)
        elements.skip_to(end)


def _array(elements: _Elements, field: str = "", depth: int = 0) -> Iterator[Variable]:
    """Yields the array whose tag was just read, or its fields if it is a single struct."""
    flags = int(elements.integers()[0])
    array_class = flags & 0xFF
    sizes = [] if array_class == _OPAQUE else elements.integers().tolist()
    name = elements.text().decode(errors="replace")
    name = field or name
    if not name:  # This is MATLAB's own record of the file's objects.
        return
    if array_class == _STRUCT and sizes == [1, 1] and depth < DEEPEST_STRUCT:
        yield from _fields(elements, name, depth)
    elif len(sizes) == 2 and (array_class == _SPARSE or array_class in _DENSE):
        yield Variable(name, _matrix(elements, flags, checked_shape(sizes)))
    else:
        yield Variable(name)


def variables(file: IO[bytes], order: str) -> Iterator[Variable]:
    """`order` is the byte order, as < or >."""
    file_size, position = file.seek(0, io.SEEK_END), HEADER_BYTES
    while position < file_size:
        file.seek(position)
        kind, size = _Elements(file, order, 8, compressed=False).tag()
        position += 8 + size
        if position > file_size:
            raise _damaged(f"a variable ends at byte {position:,} of {file_size:,}")
        elements = _Elements(file, order, size, compressed=kind == _COMPRESSED)
        if kind == _COMPRESSED:
            kind, _ = elements.tag()
        if kind != _ARRAY:
            raise _damaged(f"an element has the type {kind}, and should be a variable")
        yield from _array(elements)
        if elements.was_loaded:
            elements.verify_checksum()
