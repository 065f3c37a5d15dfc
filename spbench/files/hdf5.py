"""HDF5 files on Python streams, through h5py.

HDF5 survives neither a damaged file nor an error in a write, as from a full disk: it may crash, or
never return. So it only ever runs in a child process.
"""

import io
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import IO, Any, TypeVar

import numpy as np

from spbench.core.errors import CrashError, InputError
from spbench.core.machine import require_memory
from spbench.core.matrix import Coo, Shape, checked_shape, choose_widths
from spbench.core.types import Array, type_of
from spbench.files.compressed import checked_values, tuples_of
from spbench.files.isolation import GiveUp, isolated
from spbench.files.stored import FormatError, Outline, Reading

T = TypeVar("T")

_DAMAGE = (OSError, ValueError, TypeError, LookupError, AttributeError, RuntimeError, OverflowError)
"""What h5py and NumPy raise when a file is cut off, or lacks what its format promises."""
_LEAST_SECONDS, _BYTES_PER_SECOND = 20, 100_000
"""No whole file takes longer to read, even if it is compressed a thousandfold."""
_PLUGIN_FILTERS = {307: "BZip2", 32001: "Blosc", 32004: "LZ4", 32008: "Bitshuffle", 32015: "Zstd"}


def load_h5py() -> Any:
    try:
        import h5py
    except ImportError:
        raise InputError(
            "a file in HDF5, such as Binsparse, .h5ad or a .mat of version 7.3, needs h5py; "
            "install spbench with its hdf5 extra: pip install '.[hdf5]'"
        ) from None
    return h5py


def read_isolated(stream: IO[bytes], read: Callable[[], T]) -> T:
    """`read` opens the stream as HDF5. It may leave the stream anywhere, so read no more of it."""
    load_h5py()
    seconds = _LEAST_SECONDS + stream.seek(0, io.SEEK_END) // _BYTES_PER_SECOND
    try:
        return isolated(lambda _: read(), seconds)
    except CrashError as error:
        raise FormatError(f"the file is damaged: HDF5 failed to read it ({error})") from None


def _missing_filters(file: Any) -> list[str]:
    h5py, missing = load_h5py(), {}

    def visit(_: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            properties = item.id.get_create_plist()
            for number, *_rest in map(properties.get_filter, range(properties.get_nfilters())):
                if not h5py.h5z.filter_avail(number):
                    missing[number] = _PLUGIN_FILTERS.get(number, f"number {number}")

    with suppress(*_DAMAGE):
        file.visititems(visit)
    return list(missing.values())


@contextmanager
def reading_hdf5(noun: str, stream: IO[bytes]) -> Iterator[Any]:
    """Gives the root group, and blames the file for what h5py raises within the block."""
    with suppress(ImportError):
        import_module("hdf5plugin")  # Importing it adds its filters to HDF5.
    file = None
    try:
        file = load_h5py().File(stream, "r")  # The child's exit closes it.
        yield file
    except InputError:
        raise
    except _DAMAGE as error:
        if file and isinstance(error, OSError) and (filters := _missing_filters(file)):
            raise FormatError(
                f"it is compressed with the HDF5 filter {' and '.join(filters)}, which is not "
                "installed; pip install hdf5plugin"
            ) from None
        cause = error.args[0] if isinstance(error, KeyError) else error
        raise FormatError(f"this is not a whole {noun} file: {cause}") from None


def is_group(item: Any) -> bool:
    return isinstance(item, load_h5py().Group)


def copy_attributes(source: Any, target: Any, but: Iterable[str] = ()) -> None:
    for name in source.attrs.keys() - but:
        target.attrs.create(name, source.attrs[name], dtype=source.attrs.get_id(name).dtype)


def copy_item(source: Any, path: str, target: Any, name: str) -> None:
    """Copies a group or an array as it lies, without unpacking it. A link stays a link."""
    link = source.get(path, getlink=True)
    if isinstance(link, load_h5py().HardLink):
        source.copy(path, target, name)
    else:
        target[name] = link


class _Unfailing:
    """A stream that gives up at its first error, so that HDF5 never sees one."""

    def __init__(self, stream: IO[bytes], give_up: GiveUp) -> None:
        self._stream, self._give_up = stream, give_up

    def __getattr__(self, name: str) -> Callable[..., Any]:
        method = getattr(self._stream, name)

        def call(*arguments: Any) -> Any:
            try:
                return method(*arguments)
            except OSError as error:
                self._give_up(error)

        return call


@dataclass(frozen=True)
class Hdf5Writer:
    file: Any
    compress: bool

    def add_array(self, group: Any, name: str, array: Array) -> Any:
        return group.create_dataset(name, data=array, compression="gzip" if self.compress else None)


def write_hdf5(stream: IO[bytes], compress: bool, fill: Callable[[Hdf5Writer], None]) -> None:
    h5py = load_h5py()
    stream.seek(0)  # This refuses a pipe before anything goes into it.

    def write(give_up: GiveUp) -> None:
        # In formats older than that of HDF5 1.8, an attribute holds at most 64 KiB.
        with h5py.File(_Unfailing(stream, give_up), "w", libver=("v108", "latest")) as file:
            fill(Hdf5Writer(file, compress))
        stream.flush()

    try:
        isolated(write)
    except CrashError as error:
        raise FormatError(f"HDF5 failed ({error}); the input may be damaged") from None


_STRING_BYTES = 72
"""What a string in a list costs beside its letters."""
_DENSE_BLOCK = 1 << 22
"""About this many cells of a dense matrix are read at a time."""


def require_length(dataset: Any, count: int) -> None:
    if dataset.shape != (count,):
        raise FormatError(f"{dataset.name} has {dataset.size:,} items; expected {count:,}")


def is_text(item: Any) -> bool:
    if item is None or is_group(item):
        return False
    return load_h5py().check_string_dtype(item.dtype) is not None


def read_texts(dataset: Any, count: int, field: str | None = None) -> list[str]:
    """`field` chooses a column of an array of records."""
    require_length(dataset, count)
    require_memory(2 * (dataset.nbytes + count * _STRING_BYTES), f"the names in {dataset.name}")
    array = dataset[()] if field is None else dataset[field]
    if count and array.dtype.kind not in "SOiu":
        raise FormatError(f"{dataset.name} holds {array.dtype}; expected text")
    texts = array.astype("S") if array.dtype.kind in "iu" else array
    return [text.decode() for text in texts.tolist()]


def read_shape(dataset: Any) -> Shape:
    require_length(dataset, 2)
    return checked_shape(dataset[()].tolist())


def outline_of(matrix: Any, shape: Shape) -> Outline:
    """`matrix` is a dense array, or a group with the arrays indptr, indices and data."""
    values = matrix["data"] if is_group(matrix) else matrix
    value_type = type_of(checked_values(np.empty(0, values.dtype)).dtype)
    return Outline(shape, int(values.size) if is_group(matrix) else None, value_type)


def read_compressed(group: Any, shape: Shape, by_col: bool, reading: Reading) -> Coo:
    """Reads the arrays indptr, indices and data of a group."""
    pointers, indices, values = (group[name] for name in ("indptr", "indices", "data"))
    size = 3 * pointers.nbytes + 2 * indices.nbytes + values.nbytes
    require_memory(int(size * reading.copies), f"the {values.size:,} entries of {group.name}")
    return tuples_of(shape, pointers[()], indices[()], checked_values(values[()]), by_col)


def read_dense(dataset: Any, reading: Reading) -> Coo:
    """Zeros are not entries, as in Matrix Market's array format."""
    shape = checked_shape(dataset.shape)
    require_memory(dataset.nbytes, f"the dense matrix {dataset.name}")
    index_dtype = choose_widths(shape, 0, base=1).index_dtype
    rows: list[Array] = [np.empty(0, index_dtype)]
    cols: list[Array] = [np.empty(0, index_dtype)]
    values = [checked_values(np.empty(0, dataset.dtype))]
    # A block holds whole chunks, so that none is inflated twice.
    chunk_height = dataset.chunks[0] if dataset.chunks else 1
    height = chunk_height * max(1, _DENSE_BLOCK // max(1, chunk_height * shape[1]))
    size = 0
    for first in range(0, shape[0] if shape[1] else 0, height):
        block = dataset[first : first + height]
        block_rows, block_cols = np.nonzero(block)
        rows.append((block_rows + first).astype(index_dtype))
        cols.append(block_cols.astype(index_dtype))
        values.append(checked_values(block[block_rows, block_cols]))
        size += 2 * rows[-1].nbytes + values[-1].nbytes
        require_memory(int(size * max(2, reading.copies)), f"the entries of {dataset.name}")
    return Coo(shape, np.concatenate(rows), np.concatenate(cols), np.concatenate(values))
