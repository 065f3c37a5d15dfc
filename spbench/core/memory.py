"""Refuses arrays that cannot fit, before the system kills the process for touching them."""

import os
import resource
from contextlib import suppress
from pathlib import Path

from spbench.core.errors import InputError

_SURELY_FITS = 1 << 24


def usable_bytes() -> int:
    """Returns the smallest of the machine's memory, a container's limit and `ulimit -v`."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(limits if address_space == resource.RLIM_INFINITY else [*limits, address_space])


def require_memory(size: int, purpose: str, advice: str = "") -> None:
    if size > _SURELY_FITS and size > (usable := usable_bytes()):
        raise InputError(
            f"{purpose} would need {size:,} bytes, and this process can have {usable:,}{advice}"
        )
