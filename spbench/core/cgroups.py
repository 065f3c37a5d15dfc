"""The limits that Linux's control groups put on this process, as in a container or a Slurm job."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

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
    files = "memory.max", "memory.limit_in_bytes"
    return [limit for name in files for (limit,) in _numbers("memory", name)]
