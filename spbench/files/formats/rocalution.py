"""rocALUTION's binary CSR files, in the machine's byte order."""

import io
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from spbench.core.matrix import INT32_MAX, Shape, checked_shape
from spbench.core.types import Array, type_of
from spbench.files.flow.arrays import write_array
from spbench.files.flow.faults import FormatError
from spbench.files.flow.storage import arrays_in
from spbench.files.flow.stored import Outline, Output, Stored
from spbench.files.formats.checked_arrays import compressed_batches
from spbench.files.formats.options import Reading
from spbench.files.io.streams import Input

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


def read(source: Input, reading: Reading) -> Stored:
    file, header = _read_header(source)
    shape, nnz, value_type = header.shape, header.count, header.type
    assert shape and nnz is not None and value_type
    lengths = (_pointer_type(nnz), shape[0] + 1), (np.dtype(np.int32), nnz), (value_type.dtype, nnz)
    pointers, indices, values = arrays_in(file, file.tell(), lengths)
    return Stored(compressed_batches(shape, pointers, indices, values))


def require_room(shape: Shape) -> None:
    if shape[1] > INT32_MAX:
        raise FormatError(f"its columns are 32-bit, and the matrix has {shape[1]:,}")


def write(stream: IO[bytes], output: Output) -> None:
    matrix = output.matrix
    wide = max(matrix.shape[0], matrix.count) > INT32_MAX
    stream.write(MAGIC)
    stream.write(np.int32(_WIDE_VERSION if wide else _NARROW_VERSION).tobytes())
    stream.write(np.array([*matrix.shape, matrix.count], np.int64 if wide else np.int32).tobytes())
    write_array(stream, matrix, "pointers", _pointer_type(matrix.count))
    write_array(stream, matrix, "cols", np.dtype(np.int32))
    write_array(stream, matrix, "values", matrix.dtype)
