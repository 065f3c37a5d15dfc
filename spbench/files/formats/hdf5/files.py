"""HDF5 files on Python streams, through h5py.

HDF5 survives neither a damaged file nor an error in a write, as from a full disk: it may crash, or
never return. So it only ever runs in a child process.
"""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from spbench.core.errors import CrashError, InputError
from spbench.core.extras import install_command
from spbench.core.machine import require_memory
from spbench.core.matrix import Shape, checked_shape
from spbench.core.types import Array
from spbench.files.flow.arrays import Place, fill, length_of, pieces_of
from spbench.files.flow.batches import Batches
from spbench.files.flow.faults import FormatError
from spbench.files.flow.stored import Output
from spbench.files.io.isolation import GiveUp, isolated

T = TypeVar("T")

_DAMAGE = (OSError, ValueError, TypeError, LookupError, AttributeError, RuntimeError, OverflowError)
"""What h5py and NumPy raise when a file is cut off, or lacks what its format promises."""
_LEAST_SECONDS, _BYTES_PER_SECOND = 20, 100_000
"""No whole file takes longer to read, even if it is compressed a thousandfold."""
_CHUNK_ITEMS = 1 << 15
_PLUGIN_FILTERS = {307: "BZip2", 32001: "Blosc", 32004: "LZ4", 32008: "Bitshuffle", 32015: "Zstd"}


def load_h5py() -> Any:
    try:
        import h5py
    except ImportError:
        raise InputError(
            "a file in HDF5, such as Binsparse, .h5ad or a .mat of version 7.3, needs h5py: "
            + install_command("hdf5")
        ) from None
    return h5py


def read_isolated(stream: IO[bytes], read: Callable[[], T]) -> T:
    """`read` opens the stream as HDF5. It may leave the stream anywhere, so read no more of it."""
    load_h5py()
    seconds = _LEAST_SECONDS + stream.seek(0, io.SEEK_END) // _BYTES_PER_SECOND
    try:
        return isolated(lambda _: read(), seconds, stream)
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


def _is_reference(dtype: np.dtype[Any]) -> bool:
    return load_h5py().check_ref_dtype(dtype) is not None


def _point_to_copies(source: Any, target: Any, moves: Mapping[str, str]) -> None:
    """A reference is an address in its file, which a copy does not keep. anndata 0.7 refers so to
    a column's categories."""

    def copy_of(reference: Any) -> Any:
        path = source[reference].name.lstrip("/")
        for new, old in moves.items():
            if f"{path}/".startswith(f"{old}/"):
                return target[new + path[len(old) :]].ref
        raise FormatError(f"the input refers to {path}, which the output would lack")

    def copies_of(references: Any) -> Array:
        cells = np.array(references, object)
        copies = [copy_of(cell) if cell else cell for cell in cells.flat]
        return np.array(copies, object).reshape(cells.shape)

    def mend(old: Any, new: Any) -> None:
        for name in old.attrs:
            if _is_reference(dtype := old.attrs.get_id(name).dtype):
                new.attrs.create(name, copies_of(old.attrs[name]), dtype=dtype)
        if not is_group(old) and _is_reference(old.dtype):
            new[...] = copies_of(old[()])

    for new, old in moves.items():
        mend(source[old], target[new])
        if is_group(source[old]):
            source[old].visititems(lambda name, item, new=new: mend(item, target[new][name]))


def copy_items(source: Any, target: Any, moves: Mapping[str, str]) -> None:
    """Copies groups and arrays without unpacking them. `moves` has the old path for each new one.
    A link stays a link."""
    copied = {}
    for new, old in moves.items():
        link = source.get(old, getlink=True)
        if isinstance(link, load_h5py().HardLink):
            source.copy(old, target, new)
            copied[new.lstrip("/")] = old.lstrip("/")
        elif link is not None:
            target[new] = link
    _point_to_copies(source, target, copied)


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


_Places = dict[str, tuple[int, np.dtype[Any]]]
"""The offset and type of each of a matrix's arrays that is still to be filled in."""


@dataclass(frozen=True)
class Hdf5Writer:
    file: Any
    output: Output
    places: dict[int, _Places] = field(default_factory=dict)
    """Those of each matrix, by its id."""

    def for_matrix(self, matrix: Batches) -> "Hdf5Writer":
        """A writer into the same file, whose matrix is one of the output's layers."""
        return replace(self, output=replace(self.output, matrix=matrix))

    def add_array(self, group: Any, name: str, array: Array) -> Any:
        compression = "gzip" if self.output.compress else None
        return group.create_dataset(name, data=array, compression=compression)

    def add_matrix_array(
        self,
        group: Any,
        name: str,
        array: str,
        dtype: np.dtype[Any],
        marked_as: DTypeLike | None = None,
    ) -> None:
        """`array` is as in flow/arrays.py. The file calls the type of its bytes `marked_as`."""
        h5py, matrix, marked = load_h5py(), self.output.matrix, np.dtype(marked_as or dtype)
        length = length_of(matrix, array) * dtype.itemsize // marked.itemsize
        if self.output.compress and length:
            chunks = (min(length, _CHUNK_ITEMS),)
            dataset = group.create_dataset(
                name, (length,), marked, chunks=chunks, compression="gzip"
            )
            end = 0
            for piece in pieces_of(matrix, array, dtype):
                items = piece.view(marked)
                dataset[end : (end := end + len(items))] = items
            return
        properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        properties.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
        dataset = group.create_dataset(name, (length,), marked, dcpl=properties)
        if length:
            self.places.setdefault(id(matrix), {})[array] = dataset.id.get_offset(), dtype


def _in_child(work: Callable[[GiveUp], T], meanwhile: Callable[[], object] | None = None) -> T:
    try:
        return isolated(work, meanwhile=meanwhile)
    except CrashError as error:
        raise FormatError(f"HDF5 failed ({error}); the input may be damaged") from None


@contextmanager
def _writing(stream: IO[bytes], mode: str, give_up: GiveUp) -> Iterator[Any]:
    # In formats older than that of HDF5 1.8, an attribute holds at most 64 KiB.
    with load_h5py().File(_Unfailing(stream, give_up), mode, libver=("v108", "latest")) as file:
        yield file
    stream.flush()


def write_hdf5(
    stream: IO[bytes],
    output: Output,
    describe: Callable[[Hdf5Writer], None],
    later: Callable[[], Callable[[Any], None]] | None = None,
) -> None:
    """HDF5 only sets aside the room for an uncompressed matrix, which this process then fills.

    Meanwhile a child calls `later`. What that returns gets the open file once the filling is done.
    """
    load_h5py()
    stream.seek(0, io.SEEK_END)  # This refuses a pipe before anything goes into it.

    def write(give_up: GiveUp) -> dict[int, _Places]:
        with _writing(stream, "w", give_up) as file:
            describe(writer := Hdf5Writer(file, output))
        return writer.places

    places = _in_child(write)

    def fill_matrices() -> None:
        for matrix in (output.matrix, *output.layers.values()):
            if own := places.get(id(matrix)):
                fill(matrix, {array: Place(stream, *place) for array, place in own.items()})

    if not later:
        fill_matrices()
        return
    turn, done = os.pipe()
    with os.fdopen(turn, "rb") as waiting, os.fdopen(done, "wb") as filling:

        def complete(give_up: GiveUp) -> None:
            filling.close()
            add = later()
            waiting.read()
            with _writing(stream, "r+", give_up) as file:
                add(file)

        def fill_first() -> None:
            fill_matrices()
            filling.close()

        _in_child(complete, meanwhile=fill_first)


_STRING_BYTES = 72
"""What a string in a list costs beside its letters."""


def require_length(dataset: Any, count: int) -> None:
    if dataset.shape != (count,):
        raise FormatError(f"{dataset.name} has {dataset.size:,} items; expected {count:,}")


def is_text(item: Any) -> bool:
    if item is None or is_group(item):
        return False
    return load_h5py().check_string_dtype(item.dtype) is not None


def read_texts(dataset: Any, count: int, column: str | None = None) -> list[str]:
    """`column` chooses a column of an array of records."""
    require_length(dataset, count)
    require_memory(2 * (dataset.nbytes + count * _STRING_BYTES), f"the names in {dataset.name}")
    array = dataset[()] if column is None else dataset[column]
    if count and array.dtype.kind not in "SOiu":
        raise FormatError(f"{dataset.name} holds {array.dtype}; expected text")
    texts = array.astype("S") if array.dtype.kind in "iu" else array
    return [text.decode() for text in texts.tolist()]


def read_shape(dataset: Any) -> Shape:
    require_length(dataset, 2)
    return checked_shape(dataset[()].tolist())
