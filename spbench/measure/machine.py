"""A description of the machine, stored with results."""

import platform
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from spbench.compiler.library import current_isa, default_threads

CGROUPS, OWN_CGROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


@dataclass(frozen=True)
class Machine:
    cpu: str
    cores: int
    isa: str = ""
    system: str = ""
    host: str = ""

    @property
    def kind(self) -> str:
        """The description without the host's name, which differs at each run in CI."""
        return ", ".join(filter(None, (self.cpu, f"{self.cores} cores", self.isa, self.system)))


@cache
def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.+)", info.read_text(), re.M) if info.exists() else None
    return model[1] if model else platform.machine()


def describe_machine() -> Machine:
    system = f"{platform.system()} {platform.machine()}"
    return Machine(_cpu(), default_threads(), current_isa(), system, platform.node())


def cpu_quota() -> float | None:
    """How many cores' worth of time a container, or any other control group, allows."""
    folders, quotas = [CGROUPS, CGROUPS / "cpu"], []
    with suppress(OSError):
        for own in re.findall(r"^0::/(.+)", OWN_CGROUP.read_text(), re.M):
            folders += [CGROUPS / group for group in (Path(own), *Path(own).parents)]
    for folder in folders:
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # no such version of cgroups, or no limit
                quota, period = " ".join((folder / name).read_text() for name in names).split()
                quotas.append(int(quota) / int(period))
    return min((cores for cores in quotas if cores > 0), default=None)
