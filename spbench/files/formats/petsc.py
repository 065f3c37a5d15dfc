"""PETSc's binary files: big-endian objects, one after another, each beginning with a class id.

A file states neither the width of its integers nor the type of its values. The first class id shows
the width. An object's values end at the next class id or at the end of the file, which shows their
size.
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from spbench.core.matrix import INT32_MAX, Coo, Shape, checked_shape
from spbench.core.notes import counted, note, warn
from spbench.core.types import TYPES, Array, ValueType
from spbench.files.flow.arrays import pointers_of, write_array
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.flow.storage import arrays_in, bytes_of
from spbench.files.flow.stored import Origin, Output, Stored
from spbench.files.formats.checked_arrays import compressed_batches, dense_batches, value_dtype
from spbench.files.formats.members import choose_member
from spbench.files.formats.options import Reading
from spbench.files.io.streams import Input

_VECTOR, _MATRIX, _INDEX_SET = 1211214, 1211216, 1211218
_CLASS_IDS = range(1211211, 1211226)
"""The ids of all the classes that PETSc writes to files."""
_DENSE = -1
"""A dense matrix has this in the place of its number of entries."""
_TYPES_BY_SIZE = {4: "fp32", 8: "fp64", 16: "fc64"}
_OR_ELSE = {
    4: "",
    8: "; if PETSc was built for complex single precision, give --type fc32",
    16: "; if PETSc was built for quad precision, spbench cannot read them",
}
_LARGEST_BLOCK = 256

MAGIC = tuple(
    class_id.to_bytes(width) for class_id in (_MATRIX, _VECTOR, _INDEX_SET) for width in (4, 8)
)


@dataclass(frozen=True)
class _Matrix:
    shape: Shape
    count: int
    dense: bool
    value_size: int
    start: int
    """Where its arrays begin in the file."""


class _File:
    """Finds the objects of a file from their headers alone."""

    def __init__(self, source: Input) -> None:
        if not source.head().startswith(MAGIC):
            raise FormatError(f"it does not begin with PETSc's class id of a matrix, {_MATRIX}")
        self.width = 8 if source.head().startswith(bytes(4)) else 4
        self.stream = source.whole()
        self.size = self.stream.seek(0, io.SEEK_END)
        self.matrices: dict[str, _Matrix] = {}
        """Their names are their numbers, counting from 1."""
        self.others: list[str] = []
        self._find_objects()

    def integers(self, count: int) -> Array:
        content = self.stream.read(count * self.width)
        if len(content) < count * self.width:
            raise FormatError("the file ends within a header")
        return np.frombuffer(content, f">i{self.width}")

    def _count(self) -> int:
        count = int(self.integers(1)[0])
        if count < 0:
            raise FormatError(f"a vector or an index set has the length {count}")
        return count

    def _is_boundary(self, position: int) -> bool:
        if position >= self.size:
            return position == self.size
        self.stream.seek(position)
        return int.from_bytes(self.stream.read(self.width)) in _CLASS_IDS

    def _value_size(self, start: int, count: int) -> int:
        """The smallest size that fits is right: the bytes of a class id are no likely value."""
        for value_size in (*_TYPES_BY_SIZE, 32) if count else [8]:
            if self._is_boundary(start + count * value_size):
                return value_size
        raise FormatError(
            f"the file is cut short or damaged: {counted(count, 'value')} should begin at byte "
            f"{start:,} and take 4, 8 or 16 bytes each, and the file has {self.size:,} bytes"
        )

    def _add_matrix(self) -> int:
        """Returns where the matrix ends."""
        m, n, nnz = map(int, self.integers(3))
        shape, start, dense = checked_shape((m, n)), self.stream.tell(), nnz == _DENSE
        if nnz < _DENSE:
            raise FormatError(f"the number of entries is {nnz}")
        count = m * n if dense else nnz
        values_start = start if dense else start + (m + nnz) * self.width
        value_size = self._value_size(values_start, count)
        self.matrices[str(len(self.matrices) + 1)] = _Matrix(shape, count, dense, value_size, start)
        return values_start + count * value_size

    def _find_objects(self) -> None:
        position = 0
        while position < self.size:
            self.stream.seek(position)
            class_id = int(self.integers(1)[0])
            if class_id == _MATRIX:
                position = self._add_matrix()
            elif class_id == _VECTOR:
                count, start = self._count(), self.stream.tell()
                position = start + count * self._value_size(start, count)
                self.others.append("vector")
            elif class_id == _INDEX_SET:
                position = self._count() * self.width + self.stream.tell()
                self.others.append("index set")
            else:  # Its length is unknown, so nothing after it can be found.
                self.others.append("further PETSc object")
                return

    def chosen(self, member: str | None) -> _Matrix:
        return self.matrices[choose_member(list(self.matrices), member)]

    def left_behind(self) -> tuple[str, ...]:
        words = [counted(self.others.count(noun), noun) for noun in dict.fromkeys(self.others)]
        if len(self.matrices) > 1:
            words.append(f"the rest of its {len(self.matrices):,} matrices")
        return tuple(words)


def _value_type(matrix: _Matrix, reading: Reading) -> ValueType:
    size = matrix.value_size
    if size not in _TYPES_BY_SIZE:
        raise FormatError("its values take 32 bytes each, as complex ones of quad precision do")
    if size == 8 and reading.wanted == TYPES["fc32"]:
        return TYPES["fc32"]
    note(f"took the values as {_TYPES_BY_SIZE[size]}, since each has {size} bytes{_OR_ELSE[size]}")
    return TYPES[_TYPES_BY_SIZE[size]]


def _watched_for_triangle(source: Batches) -> Iterator[Coo]:
    """SBAIJ stores the upper triangle, and the whole of each block on the diagonal. Such a block
    reaches as far below the diagonal as its side, less one."""
    reach = 0
    sides = [side for side in range(1, _LARGEST_BLOCK + 1) if source.shape[0] % side == 0]
    sides = sides if source.shape[0] == source.shape[1] else []
    leave_blocks: set[int] = set()
    for batch in source:
        if sides:
            reach = max(reach, int((batch.rows - batch.cols).max()))
            sides = [side for side in sides if side > reach]
        if sides:
            lower = batch.take(batch.rows > batch.cols)
            sides = [side for side in sides if (lower.rows // side == lower.cols // side).all()]
            unsure = set(sides) - leave_blocks
            leave_blocks |= {
                side for side in unsure if (batch.rows // side < batch.cols // side).any()
            }
        yield batch
    if reach + 1 in leave_blocks.intersection(sides):
        warn(
            "the matrix is upper triangular; if PETSc wrote it from SBAIJ, it stands for a "
            "symmetric one, which convert --symmetrize gives"
        )


def read(source: Input, reading: Reading) -> Stored:
    file = _File(source)
    matrix = file.chosen(reading.member)
    shape, count = matrix.shape, matrix.count
    dtype = _value_type(matrix, reading).dtype.newbyteorder(">")
    if matrix.dense:
        (cells,) = arrays_in(file.stream, matrix.start, [(dtype, count)])
        return Stored(dense_batches(shape, cells), origin=Origin(left_behind=file.left_behind()))
    integer = np.dtype(f">i{file.width}")
    arrays = (integer, shape[0]), (integer, count), (dtype, count)
    lengths, indices, values = arrays_in(file.stream, matrix.start, arrays)

    def batches() -> Iterator[Coo]:
        pointers = np.zeros(shape[0] + 1, np.int64)
        np.cumsum(lengths[:], out=pointers[1:])
        return _watched_for_triangle(compressed_batches(shape, pointers, indices, values))

    return Stored(
        Batches(shape, value_dtype(dtype), count, batches),
        origin=Origin(left_behind=file.left_behind()),
    )


def write(stream: IO[bytes], output: Output) -> None:
    matrix = output.matrix
    wide = max(*matrix.shape, matrix.count) > INT32_MAX
    if wide:
        note("wrote 64-bit integers, which need a PETSc that was built with 64-bit indices")
    integer = np.dtype(">i8" if wide else ">i4")
    stream.write(np.array([_MATRIX, *matrix.shape, matrix.count], integer).tobytes())
    stream.write(bytes_of(np.diff(pointers_of(matrix)).astype(integer)))
    write_array(stream, matrix, "cols", integer)
    write_array(stream, matrix, "values", matrix.dtype.newbyteorder(">"))
