"""A description of the machine, stored with results."""

import platform
import re
from pathlib import Path
from typing import Any

from spbench.kernels.library import current_isa, default_threads


def describe_machine() -> dict[str, Any]:
    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.+)", info.read_text(), re.M) if info.exists() else None
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": default_threads(),
        "isa": current_isa(),
        "system": f"{platform.system()} {platform.machine()}",
    }
