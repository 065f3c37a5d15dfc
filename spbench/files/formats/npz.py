"""SciPy's .npz."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.machine import require_memory
from spbench.core.matrix import Csr, checked_shape
from spbench.core.notes import share_listener
from spbench.core.ordering import blocks
from spbench.core.types import type_of
from spbench.files.stored import FormatError, Original, Outline, Output, Reading, Rest, Stored
from spbench.files.streams import Input
from spbench.ops.inputs import as_tuples

if TYPE_CHECKING:
    from zipfile import ZipFile

_INDICES = {"coo": ("row", "col", "coords"), "dia": ("offsets",)}
"""The arrays of indices in the layouts that are not compressed."""
_BLOCK_BYTES = 1 << 20
"""A block is still in the cache when it is written, after its checksum has been taken."""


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


def outline(source: Input, reading: Reading) -> Outline:
    """The layout dia stores whole diagonals with their zeros, so its count says nothing."""
    file = source.whole()
    with _faults_named(file), np.load(file) as arrays, arrays.zip.open("data.npy") as values:
        npy = np.lib.format
        is_version_1 = npy.read_magic(values) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        sizes, _, dtype = read_header(values)
        count = None if arrays["format"].astype(str) == "dia" else math.prod(sizes)
        shape, others = checked_shape(arrays["shape"].tolist()), _other_members(arrays.zip)
        return Outline(shape, count, type_of(dtype), left_behind=_in_words(others))


def read(source: Input, reading: Reading) -> Stored:
    from zipfile import ZipFile

    from scipy import sparse

    file = source.whole()
    with _faults_named(file), ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require_memory(int(size * reading.copies), "its arrays")
        file.seek(0)
        tuples = as_tuples(sparse.load_npz(file), reading.threads)
        others = _other_members(archive)
    original = source.as_original() if others else None
    return Stored(tuples, left_behind=_in_words(others), original=original)


def rest_of(stored: Stored, original: Original) -> Rest:
    from zipfile import ZipFile

    def copy(target: ZipFile) -> None:
        with original.open() as file, ZipFile(file) as archive:
            for name in _other_members(archive):
                if name in target.namelist():
                    raise FormatError(f"the input's own array {name} is in the way of this layout")
                with _faults_named(file):
                    content = archive.read(name)
                target.writestr(archive.getinfo(name), content)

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


def _save(file: Any, arrays: dict[str, Any], output: Output) -> None:
    """Does what numpy.savez does, and tells the share that is done."""
    import zipfile

    arrays = {name: np.asarray(array) for name, array in arrays.items()}
    total, done = sum(array.nbytes for array in arrays.values()), 0
    tell_share = share_listener()
    method = zipfile.ZIP_DEFLATED if output.compress else zipfile.ZIP_STORED
    with _archive_on(file, method) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                header = np.lib.format.header_data_from_array_1_0(array)
                np.lib.format.write_array_header_1_0(member, header)
                content = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
                for block in blocks(len(content), _BLOCK_BYTES):
                    done += member.write(content[block].data)
                    if tell_share:
                        tell_share(done / total)
        if output.rest:
            output.rest.copy(archive)


def write(stream: IO[bytes], output: Output) -> None:
    """Writes the same arrays as scipy.sparse.save_npz, which is slow to import."""
    matrix = output.matrix
    arrays: dict[str, Any]
    if isinstance(matrix, Csr):
        width = np.result_type(matrix.row_ptr, matrix.col_idx)
        arrays = {
            "indices": matrix.col_idx.astype(width, copy=False),
            "indptr": matrix.row_ptr.astype(width, copy=False),
        }
    else:
        arrays = {"row": matrix.rows, "col": matrix.cols}
    arrays |= {"format": output.layout.encode(), "shape": output.shape, "data": matrix.values}
    _save(stream, arrays | {"_is_array": True}, output)
