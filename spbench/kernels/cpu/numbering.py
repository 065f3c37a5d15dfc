"""Numbers ids in the order of their first appearance: the hash table of csrc/io/ids.c."""

import os

import numpy as np

from spbench.core.errors import InputError
from spbench.core.machine import require_memory
from spbench.core.matrix import INT32_MAX
from spbench.core.types import Array
from spbench.kernels.compiler.library import ffi, library

NAME_BIT = np.uint64(1 << 63)
"""It marks the key of an id that the parser took for a name."""
HASH_SEED = int.from_bytes(os.urandom(8))
"""No result depends on it. It is random so that no file is slow each time that it is read."""
_SLOT_BYTES = 16
_CACHE_LINE = 64


def _with_room(array: Array, used: int, needed: int) -> Array:
    if needed <= len(array):
        return array
    larger = np.empty(2 * needed, array.dtype)
    larger[:used] = array[:used]
    return larger


def _empty_slots(count: int) -> Array:
    # numpy.zeros would map each page twice: when it is first read, and when it is written.
    room = np.full(count * _SLOT_BYTES + _CACHE_LINE, 0, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + count * _SLOT_BYTES].reshape(count, _SLOT_BYTES)


class Numbering:
    def __init__(self) -> None:
        self.table = ffi.new("spb_numbering *", {"seed": HASH_SEED})
        self._slots: Array = np.empty((0, _SLOT_BYTES), np.uint8)
        self._ids: Array = np.empty(0, np.uint64)
        self._names: Array = np.empty(0, np.uint8)

    def reserve(self, more_ids: int, more_bytes: int) -> None:
        table = self.table
        most_ids = table.count + more_ids
        if most_ids >= INT32_MAX:
            raise InputError("there are too many different ids: at most 2 billion can be numbered")
        self._ids = _with_room(self._ids, table.count, most_ids)
        self._names = _with_room(self._names, table.name_bytes, table.name_bytes + more_bytes)
        table.ids, table.names = ffi.from_buffer(self._ids), ffi.from_buffer(self._names)
        least_slots = 2 * most_ids + 4  # In a fuller table, a look-up passes many other keys.
        if len(self._slots) < least_slots:
            table.slot_bits = least_slots.bit_length()
            require_memory(_SLOT_BYTES << table.slot_bits, f"a table of {most_ids:,} ids")
            old, self._slots = self._slots, _empty_slots(1 << table.slot_bits)
            table.slots = ffi.from_buffer(self._slots)
            library().spb_rehash_ids(table, ffi.from_buffer(old), len(old))
        table.most_ids = min(len(self._ids), len(self._slots) // 2 - 1, INT32_MAX - 1)
        table.most_name_bytes = len(self._names)

    def numbers_of(self, keys: Array) -> Array:
        """`keys` are uint64, and none stands for a name."""
        keys = np.ascontiguousarray(keys)
        self.reserve(keys.size, 0)
        numbers = np.empty(keys.size, np.int32)
        source, target = ffi.from_buffer(keys), ffi.from_buffer(numbers)
        library().spb_number_ids(self.table, source, keys.size, target)
        return numbers.reshape(keys.shape)

    @property
    def nbytes(self) -> int:
        return self._slots.nbytes + self._ids.nbytes + self._names.nbytes

    @property
    def keys(self) -> Array:
        """The key of each number. For a name, only its NAME_BIT means anything."""
        return self._ids[: self.table.count]

    @property
    def names(self) -> list[str]:
        """The ids that are names, in order. Bytes that are not UTF-8 survive."""
        text = self._names[: self.table.name_bytes].tobytes().decode(errors="surrogateescape")
        return text.split("\n")[:-1]
