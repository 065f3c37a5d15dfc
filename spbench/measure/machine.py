"""A description of the machine, stored with results."""

import platform
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from spbench.compiler.library import current_isa, usable_cores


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
    return Machine(_cpu(), usable_cores(), current_isa(), system, platform.node())
