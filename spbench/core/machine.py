"""What this process may use of the machine, as a container or a Slurm job limits it.

An array that cannot fit is refused, before the system kills the process for touching it.
"""

import ctypes
import os
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from spbench.core.errors import InputError

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def _folders(controller: str) -> set[Path]:
    """The process's own group and all above it, in version 2 and in version 1."""
    roots = {"": CGROUPS, controller: CGROUPS / controller}
    folders = set(roots.values())
    with suppress(OSError, ValueError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            own = Path(path.lstrip("/"))
            for name in roots.keys() & controllers.split(","):
                folders |= {roots[name] / group for group in (own, *own.parents)}
    return folders


def _numbers(controller: str, *files: str) -> Iterator[list[int]]:
    """What the files hold, for each group that has them and sets a limit."""
    for folder in _folders(controller):
        with suppress(OSError, ValueError):
            numbers = [int(word) for name in files for word in (folder / name).read_text().split()]
            if min(numbers) > 0:
                yield numbers


def cpu_quota() -> float | None:
    """How many cores' worth of time the process may use."""
    pairs = [*_numbers("cpu", "cpu.max"), *_numbers("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min((quota / period for quota, period in pairs), default=None)


def memory_limits() -> list[int]:
    files = "memory.max", "memory.high", "memory.limit_in_bytes"
    return [limit for name in files for (limit,) in _numbers("memory", name)]


_SURELY_FITS = 1 << 24
_group_limits = cache(memory_limits)


def usable_bytes() -> int:
    """Returns the smallest of the machine's memory, a control group's limit and `ulimit -v`."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_group_limits()]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    return min(limits if address_space == resource.RLIM_INFINITY else [*limits, address_space])


_USERS_LIMIT: ContextVar[int | None] = ContextVar("users_limit", default=None)


@contextmanager
def limited_to(size: int | None) -> Iterator[None]:
    """Within the block, `require_memory` also keeps to what --memory leaves for arrays."""
    token = _USERS_LIMIT.set(size)
    try:
        yield
    finally:
        _USERS_LIMIT.reset(token)


def require_memory(size: int, purpose: str, advice: str = "") -> None:
    if (limit := _USERS_LIMIT.get()) is not None and size > limit:
        raise InputError(
            f"{purpose} would need {size:,} bytes, and --memory leaves {limit:,}{advice}"
        )
    if size > _SURELY_FITS and size > (usable := usable_bytes()):
        raise InputError(
            f"{purpose} would need {size:,} bytes, and this process can have {usable:,}{advice}"
        )


_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def reuse_freed_memory() -> None:
    """Has glibc give each batch the pages of an earlier one, where it would map and clear new
    ones. This holds for the whole process, so only a command may ask for it."""
    with suppress(AttributeError):
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_ARENA_MAX, 1)
        set_option(_M_MMAP_THRESHOLD, 1 << 25)
        set_option(_M_TRIM_THRESHOLD, 1 << 28)
