"""SciPy's .npz."""

import io
import math
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy as shallow_copy
from functools import partial
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.machine import require_memory
from spbench.core.matrix import checked_shape
from spbench.core.ordering import blocks
from spbench.core.types import Array
from spbench.files.flow.arrays import Place, fill, length_of, widths_of, write_array
from spbench.files.flow.batches import Batches, batches_of
from spbench.files.flow.faults import FormatError
from spbench.files.flow.original import Original
from spbench.files.flow.storage import Column, arrays_in, bytes_of, write_at
from spbench.files.flow.stored import Origin, Output, Rest, Stored
from spbench.files.formats.checked_arrays import compressed_batches, coordinate_batches, value_dtype
from spbench.files.formats.npy import npy_content, npy_header
from spbench.files.formats.options import Reading
from spbench.files.io.streams import Input
from spbench.ops.inputs import as_tuples

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

_INDICES = {"coo": ("row", "col", "coords"), "dia": ("offsets",)}
"""The arrays of indices in the layouts that are not compressed."""
_BLOCK_BYTES = 1 << 20
_NAME_LENGTH_AT = 26
"""In a member's own header. The length of its extra field follows, and then those two."""
_Arrays = dict[str, tuple[str, np.dtype[Any]]]
"""For each member, which of the matrix's arrays it holds, and in which type."""


@contextmanager
def _faults_named(file: IO[bytes]) -> Iterator[None]:
    import zipfile

    try:
        yield
    except InputError as error:
        raise FormatError(str(error)) from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        ArithmeticError,
        MemoryError,
        SyntaxError,
    ) as error:
        cause = str(error).replace(f"The file {file}", "it")
        raise FormatError(f"this is not a whole file from scipy.sparse.save_npz: {cause}") from None


def _other_members(archive: "ZipFile") -> list[str]:
    with archive.open("format.npy") as member:
        layout = np.lib.format.read_array(member).astype(str).item()
    own = "format", "shape", "data", "_is_array", *_INDICES.get(layout, ("indices", "indptr"))
    return [name for name in archive.namelist() if name.removesuffix(".npy") not in own]


def _in_words(members: list[str]) -> tuple[str, ...]:
    return tuple(f"the array {name.removesuffix('.npy')}" for name in members)


class _Member:
    """An array in the archive. Reading it to its end verifies its checksum."""

    def __init__(self, archive: "ZipFile", name: str) -> None:
        npy, self._stream = np.lib.format, archive.open(f"{name}.npy")
        is_version_1 = npy.read_magic(self._stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        self.shape, _, self.dtype = read_header(self._stream)
        self.header_bytes = self._stream.tell()
        size = self.header_bytes + math.prod(self.shape) * self.dtype.itemsize
        if self.dtype.hasobject or size != archive.getinfo(f"{name}.npy").file_size:
            raise ValueError(f"{name} does not hold the numbers that its header promises")

    def __getitem__(self, span: slice) -> Array:
        begin, end, _ = span.indices(self.shape[0])
        array = np.empty(end - begin, self.dtype)
        self._stream.seek(self.header_bytes + begin * array.itemsize)
        content = bytes_of(array)
        for block in blocks(len(content), _BLOCK_BYTES):
            content[block] = self._stream.read(block.stop - block.start)
        return array

    def whole(self) -> Array:
        """For the few numbers or letters that describe the matrix."""
        return np.frombuffer(self._stream.read(_BLOCK_BYTES), self.dtype).reshape(self.shape)


class _StoredMember:
    """An array that lies uncompressed in a file. Its checksum is verified once all of it has been
    read, in whichever order."""

    is_thread_safe = True

    def __init__(self, file: IO[bytes], info: "ZipInfo", member: _Member) -> None:
        from isal.isal_zlib import crc32

        self.dtype, self.shape, self._info = member.dtype, member.shape, info
        lengths = struct.unpack(
            "<HH", os.pread(file.fileno(), 4, info.header_offset + _NAME_LENGTH_AT)
        )
        start = info.header_offset + _NAME_LENGTH_AT + 4 + sum(lengths)
        self._header_checksum = crc32(os.pread(file.fileno(), member.header_bytes, start))
        (self._items,) = arrays_in(file, start + member.header_bytes, [(self.dtype, self.shape[0])])
        self._checksums: dict[int, tuple[int, int]] = {}
        """For each slice, by its first item: its checksum and its end."""

    def __getitem__(self, span: slice) -> Array:
        from isal.isal_zlib import crc32, crc32_combine

        begin, end, _ = span.indices(self.shape[0])
        array = self._items[span]
        if begin < end:
            self._checksums[begin] = crc32(bytes_of(array)), end
        total, reached = self._header_checksum, 0
        is_complete = self.shape[0] in (stop for _, stop in self._checksums.copy().values())
        while is_complete and reached in self._checksums:
            checksum, stop = self._checksums[reached]
            total, reached = crc32_combine(total, checksum, (stop - reached) * array.itemsize), stop
        if reached == self.shape[0] and total != self._info.CRC:
            raise ValueError(f"Bad CRC-32 for file {self._info.filename!r}")
        return array


def _column(file: IO[bytes], archive: "ZipFile", name: str) -> Column:
    member, info = _Member(archive, name), archive.getinfo(f"{name}.npy")
    is_stored = info.compress_size == info.file_size and not info.compress_type
    if is_stored and len(member.shape) == 1 and not isinstance(file, io.BytesIO):
        return _StoredMember(file, info, member)
    return member


def _batches(file: IO[bytes], archive: "ZipFile", reading: Reading) -> Batches:
    """SciPy reads the layouts of blocks and of diagonals, and whole."""
    layout = _Member(archive, "format").whole().astype(str).item()
    shape = checked_shape(_Member(archive, "shape").whole().tolist())
    values = _column(file, archive, "data")
    if layout in ("csr", "csc"):
        pointers, indices = _column(file, archive, "indptr"), _column(file, archive, "indices")
        return compressed_batches(shape, pointers, indices, values, layout == "csc")
    if layout == "coo" and "row.npy" in archive.namelist():
        sides: dict[str, Column] = {
            f"{name} indices": _column(file, archive, name) for name in ("row", "col")
        }
        return coordinate_batches(shape, sides, values)

    def read_whole() -> Batches:
        from scipy import sparse

        require_memory(3 * sum(member.file_size for member in archive.infolist()), "its arrays")
        file.seek(0)
        return batches_of(as_tuples(sparse.load_npz(file), reading.threads))

    count, dtype = math.prod(values.shape), value_dtype(values.dtype)
    return Batches(shape, dtype, count, read_whole, is_counted=layout != "dia")


def read(source: Input, reading: Reading) -> Stored:
    from zipfile import ZipFile

    file = source.whole()
    with _faults_named(file):
        archive = ZipFile(file)
        if "format.npy" not in archive.namelist():
            raise ValueError("it does not contain a sparse array or matrix")
        batches, others = _batches(file, archive, reading), _other_members(archive)
    return Stored(
        batches.within(partial(_faults_named, file)),
        origin=Origin(
            left_behind=_in_words(others), original=source.as_original() if others else None
        ),
    )


def rest_of(stored: Stored, original: Original) -> Rest:
    from zipfile import ZipFile

    def copy(target: ZipFile) -> None:
        with original.open() as file, ZipFile(file) as archive:
            for name in _other_members(archive):
                if name in target.namelist():
                    raise FormatError(f"the input's own array {name} is in the way of this layout")
                with _faults_named(file):
                    member = archive.open(name)
                with (
                    member,
                    target.open(
                        shallow_copy(archive.getinfo(name)), "w", force_zip64=True
                    ) as copied,
                ):
                    while True:
                        with _faults_named(file):
                            content = member.read(_BLOCK_BYTES)
                        if not copied.write(content):
                            break

    return Rest(copy)


@contextmanager
def _archive_on(file: IO[bytes], method: int) -> Iterator["ZipFile"]:
    """After a failure the file is discarded, so zipfile is kept from trying to finish it."""
    from zipfile import ZipFile

    archive = ZipFile.__new__(ZipFile)
    try:
        ZipFile.__init__(archive, file, "w", method)
        yield archive
        archive.close()
    finally:
        archive.fp = None


def _fill_members(archive: "ZipFile", file: IO[bytes], matrix: Batches, arrays: _Arrays) -> None:
    """Lays the members out side by side, so that one pass over the matrix fills them all."""
    from zipfile import ZipInfo

    from isal.isal_zlib import crc32, crc32_combine

    members, places, end = {}, {}, file.tell()
    for name, (array, dtype) in arrays.items():
        header = npy_header(dtype, (length_of(matrix, array),))
        member = ZipInfo(f"{name}.npy")
        member.header_offset, member.CRC = end, crc32(header)
        member.file_size = len(header) + length_of(matrix, array) * dtype.itemsize
        member.compress_size = member.file_size
        start = end + len(member.FileHeader(zip64=True))
        members[array], places[array] = (member, header), Place(file, start + len(header), dtype)
        end = start + member.file_size
    for array, checksum in fill(matrix, places, checksums=True).items():
        member, header = members[array]
        member.CRC = crc32_combine(member.CRC, checksum, member.file_size - len(header))
        write_at(file, member.header_offset, memoryview(member.FileHeader(zip64=True) + header))
        archive.filelist.append(member)
    archive.start_dir = file.seek(end)


def write(stream: IO[bytes], output: Output) -> None:
    """Writes the same arrays as scipy.sparse.save_npz, which is slow to import."""
    import zipfile

    matrix, widths = output.matrix, widths_of(output.matrix)
    arrays: _Arrays
    if output.layout == "coo":
        arrays = {"row": ("rows", widths.index_dtype), "col": ("cols", widths.index_dtype)}
    else:
        arrays = {"indices": ("cols", widths.ptr_dtype), "indptr": ("pointers", widths.ptr_dtype)}
    arrays["data"] = "values", matrix.dtype
    described = {"format": output.layout.encode(), "shape": output.shape, "_is_array": True}
    method = zipfile.ZIP_DEFLATED if output.compress else zipfile.ZIP_STORED
    with _archive_on(stream, method) as archive:
        if output.is_plain_file and not output.compress:
            _fill_members(archive, stream, matrix, arrays)
        else:
            for name, (array, dtype) in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    member.write(npy_header(dtype, (length_of(matrix, array),)))
                    write_array(member, matrix, array, dtype)
        for name, content in described.items():
            with archive.open(f"{name}.npy", "w") as member:
                member.write(npy_content(np.asarray(content)))
        if output.rest:
            output.rest.copy(archive)
