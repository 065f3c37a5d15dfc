"""Arrays between pages that cannot be touched, so that a kernel which strays from one crashes."""

import ctypes
import mmap

import numpy as np

from spbench.core.signature import Slot
from spbench.core.types import Array

_NO_ACCESS = 0
_mprotect = ctypes.CDLL(None).mprotect
_mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def _protect(pages: Array, access: int) -> None:
    if _mprotect(pages.ctypes.data, pages.nbytes, access):
        raise MemoryError("the system refused a guard page")


def guarded(slot: Slot, at_end: bool, content: Array | None = None) -> Array:
    """An array that ends at a guard page, or else starts at one. With `content` it is read-only."""
    page = mmap.PAGESIZE
    room = -(-slot.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    start = page + room - slot.nbytes if at_end else page
    array = memory[start : start + slot.nbytes].view(slot.dtype)
    if content is not None:
        array[:] = content
        array.flags.writeable = False
        _protect(memory, mmap.PROT_READ)
    _protect(memory[:page], _NO_ACCESS)
    _protect(memory[-page:], _NO_ACCESS)
    return array
