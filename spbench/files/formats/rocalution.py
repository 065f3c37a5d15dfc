"""rocALUTION's binary CSR files, in the machine's byte order."""

import io
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from spbench.core.machine import require_memory
from spbench.core.matrix import INT32_MAX, Csr, Shape, checked_shape
from spbench.core.types import Array, type_of
from spbench.files.compressed import tuples_of
from spbench.files.stored import FormatError, Outline, Output, Reading, Stored
from spbench.files.streams import Input

MAGIC = b"#rocALUTION binary csr file\n"
_NARROW_VERSION, _WIDE_VERSION = 10602, 30000


def _array(file: IO[bytes], dtype: DTypeLike, count: int) -> Array:
    array = np.empty(count, dtype)
    if Input(file).readinto(array.view(np.uint8)) < array.nbytes:
        raise FormatError("the file ends within its header")
    return array


def _pointer_type(nnz: int) -> np.dtype[np.generic]:
    return np.dtype(np.int64 if nnz > INT32_MAX else np.int32)


def _read_header(source: Input) -> tuple[IO[bytes], Outline]:
    """Returns the file at the place of its pointers, and what its header and length say."""
    if not source.head().startswith(MAGIC):
        raise FormatError(f"it does not begin with {MAGIC.decode().strip()!r}")
    file = source.whole()
    size = file.seek(0, io.SEEK_END)
    file.seek(len(MAGIC))
    wide = _array(file, np.int32, 1)[0] >= _WIDE_VERSION
    m, n, nnz = _array(file, np.int64 if wide else np.int32, 3).tolist()
    shape = checked_shape((m, n))
    # Nothing but the file's length tells complex values from real ones.
    bytes_before_values = file.tell() + (m + 1) * _pointer_type(nnz).itemsize + 4 * nnz
    lengths = {
        bytes_before_values + 16 * nnz: np.complex128,
        bytes_before_values + 8 * nnz: np.float64,
    }
    if nnz < 0 or size not in lengths:
        expected = f"{m} rows and {nnz} entries take {min(lengths):,} bytes"
        raise FormatError(f"{expected}, or {max(lengths):,} if complex, and the file has {size:,}")
    return file, Outline(shape, nnz, type_of(np.dtype(lengths[size])))


def outline(source: Input, reading: Reading) -> Outline:
    return _read_header(source)[1]


def read(source: Input, reading: Reading) -> Stored:
    file, header = _read_header(source)
    shape, nnz, value_type = header.shape, header.count, header.type
    assert shape and nnz is not None and value_type
    size = (shape[0] + 1) * _pointer_type(nnz).itemsize + nnz * (8 + value_type.size)
    require_memory(int(size * reading.copies), f"its {nnz:,} entries")
    pointers, indices = _array(file, _pointer_type(nnz), shape[0] + 1), _array(file, np.int32, nnz)
    return Stored(tuples_of(shape, pointers, indices, _array(file, value_type.dtype, nnz)))


def require_room(shape: Shape) -> None:
    if shape[1] > INT32_MAX:
        raise FormatError(f"its columns are 32-bit, and the matrix has {shape[1]:,}")


def write(stream: IO[bytes], output: Output) -> None:
    matrix = output.matrix
    assert isinstance(matrix, Csr)
    wide = max(matrix.shape[0], matrix.nnz) > INT32_MAX
    stream.write(MAGIC)
    for array in (
        np.array([_WIDE_VERSION if wide else _NARROW_VERSION], np.int32),
        np.array([*matrix.shape, matrix.nnz], np.int64 if wide else np.int32),
        matrix.row_ptr.astype(_pointer_type(matrix.nnz), copy=False),
        matrix.col_idx.astype(np.int32, copy=False),
        matrix.values,
    ):
        stream.write(np.ascontiguousarray(array).view(np.uint8).data)
