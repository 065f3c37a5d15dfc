"""PETSc's binary files: big-endian objects, one after another, each beginning with a class id.

A file states neither the width of its integers nor the type of its values. The first class id shows
the width. An object's values end at the next class id or at the end of the file, which shows their
size.
"""

import io
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from spbench.core.machine import require_memory
from spbench.core.matrix import INT32_MAX, Coo, Csr, Shape, checked_shape
from spbench.core.notes import counted, note, warn
from spbench.core.types import TYPES, Array, ValueType
from spbench.files.compressed import nonzeros_of, tuples_of
from spbench.files.stored import FormatError, Outline, Output, Reading, Stored, choose_member
from spbench.files.streams import Input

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
_WRITTEN_AT_ONCE = 1 << 18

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

    def array(self, dtype: DTypeLike, count: int) -> Array:
        array = np.empty(count, np.dtype(dtype).newbyteorder(">"))
        if Input(self.stream).readinto(array.view(np.uint8)) < array.nbytes:
            raise FormatError("the file ends within a header")
        if array.dtype.isnative:
            return array
        return array.byteswap(inplace=True).view(dtype)

    def integers(self, count: int) -> Array:
        return self.array(f"i{self.width}", count)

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


def _may_be_one_triangle(tuples: Coo) -> bool:
    """SBAIJ stores the upper triangle, and the whole of each block on the diagonal."""
    rows, cols = tuples.rows, tuples.cols
    if tuples.shape[0] != tuples.shape[1]:
        return False
    reach = int((rows - cols).max(initial=0))
    side = reach + 1  # A whole block reaches this far below the diagonal.
    if tuples.shape[0] % side or (rows // side > cols // side).any():
        return False
    return bool((rows // side < cols // side).any())


def outline(source: Input, reading: Reading) -> Outline:
    file = _File(source)
    matrix = file.chosen(reading.member)
    count = None if matrix.dense else matrix.count
    value_type = _value_type(matrix, reading)
    return Outline(matrix.shape, count, value_type, left_behind=file.left_behind())


def read(source: Input, reading: Reading) -> Stored:
    file = _File(source)
    matrix = file.chosen(reading.member)
    shape, count, dtype = matrix.shape, matrix.count, _value_type(matrix, reading).dtype
    needed = count * (2 * file.width + matrix.value_size)
    require_memory(int(needed * reading.copies), f"its {count:,} entries")
    file.stream.seek(matrix.start)
    if matrix.dense:
        tuples = nonzeros_of(shape, file.array(dtype, count))
    else:
        pointers = np.zeros(shape[0] + 1, np.int64)
        np.cumsum(file.integers(shape[0]), out=pointers[1:])
        tuples = tuples_of(shape, pointers, file.integers(count), file.array(dtype, count))
        if _may_be_one_triangle(tuples):
            warn(
                "the matrix is upper triangular; if PETSc wrote it from SBAIJ, it stands for a "
                "symmetric one, which convert --symmetrize gives"
            )
    return Stored(tuples, left_behind=file.left_behind())


def _write_big_endian(stream: IO[bytes], array: Array, dtype: np.dtype[np.generic]) -> None:
    for start in range(0, len(array), _WRITTEN_AT_ONCE):
        piece = array[start : start + _WRITTEN_AT_ONCE].astype(dtype.newbyteorder(">"))
        stream.write(piece.view(np.uint8).data)


def write(stream: IO[bytes], output: Output) -> None:
    matrix = output.matrix
    assert isinstance(matrix, Csr)
    wide = max(*matrix.shape, matrix.nnz) > INT32_MAX
    if wide:
        note("wrote 64-bit integers, which need a PETSc that was built with 64-bit indices")
    header = np.array([_MATRIX, *matrix.shape, matrix.nnz])
    for integers in (header, np.diff(matrix.row_ptr), matrix.col_idx):
        _write_big_endian(stream, integers, np.dtype(np.int64 if wide else np.int32))
    _write_big_endian(stream, matrix.values, matrix.values.dtype)
