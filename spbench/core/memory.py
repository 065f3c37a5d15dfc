"""Refuses arrays that cannot fit, before the system kills the process for touching them."""

import ctypes
import os
import resource
import sys
from functools import cache
from typing import Any

from spbench.core.cgroups import memory_limits
from spbench.core.errors import InputError
from spbench.core.types import Array

_SURELY_FITS = 1 << 24
_HUGE_PAGE = 1 << 21
_LEAD_BYTES = 4 * _HUGE_PAGE
_MADV_POPULATE_WRITE = 23
_group_limits = cache(memory_limits)


def usable_bytes() -> int:
    """Returns the smallest of the machine's memory, a control group's limit and `ulimit -v`."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_group_limits()]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(limits if address_space == resource.RLIM_INFINITY else [*limits, address_space])


def require_memory(size: int, purpose: str, advice: str = "") -> None:
    if size > _SURELY_FITS and size > (usable := usable_bytes()):
        raise InputError(
            f"{purpose} would need {size:,} bytes, and this process can have {usable:,}{advice}"
        )


@cache
def _madvise() -> Any:
    function = ctypes.CDLL(None).madvise
    function.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
    return function


def map_pages_ahead(array: Array, begin: int, end: int) -> None:
    """For threads that fill consecutive parts of a fresh array, such as `array[begin:end]`.

    Threads that first touch one huge page together each clear a page, and all but one in vain. So
    each part maps the pages that begin a fixed distance after it. An old kernel just refuses.
    """
    if sys.platform != "linux" or array.nbytes <= _LEAD_BYTES:
        return
    address = array.ctypes.data
    first = address + begin * array.itemsize + _LEAD_BYTES
    last = min(address + end * array.itemsize + _LEAD_BYTES, address + array.nbytes - _HUGE_PAGE)
    for page in range(first + -first % _HUGE_PAGE, last, _HUGE_PAGE):
        _madvise()(page, _HUGE_PAGE, _MADV_POPULATE_WRITE)
