"""Starts processes whose code lies at the same addresses each time.

A CPU predicts branches by their addresses. On a small irregular matrix it learns much of a kernel's
path, and how much depends on where the code lies. So two processes that run the same code at random
addresses can differ in speed by tens of percent, for as long as they live.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

_ASK, _NO_RANDOM_ADDRESSES = 0xFFFFFFFF, 0x40000
_personality = getattr(ctypes.CDLL(None), "personality", lambda _: -1)


@contextmanager
def fixed_addresses() -> Iterator[bool]:
    """For the processes that this thread starts in the block. Yields whether the system allows it,
    which Docker's default profile does not."""
    before = _personality(ctypes.c_ulong(_ASK))
    is_allowed = before >= 0 and _personality(ctypes.c_ulong(before | _NO_RANDOM_ADDRESSES)) >= 0
    try:
        yield is_allowed
    finally:
        if is_allowed:
            _personality(ctypes.c_ulong(before))
