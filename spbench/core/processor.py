"""What the system says of the CPU. Linux has it in files, and macOS behind `sysctl`."""

import ctypes
import platform
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

CPU_INFO, CACHES = Path("/proc/cpuinfo"), Path("/sys/devices/system/cpu/cpu0/cache")
_APPLE_CACHES = "hw.l3cachesize", "hw.perflevel0.l2cachesize", "hw.l2cachesize"


def _sysctl(name: str) -> bytes:
    """It is empty where the system has no such value."""
    if sys.platform != "darwin":
        return b""
    answer, size = ctypes.create_string_buffer(256), ctypes.c_size_t(256)
    ask = ctypes.CDLL(None).sysctlbyname
    status = ask(name.encode(), answer, ctypes.byref(size), None, ctypes.c_size_t(0))
    return b"" if status else answer.raw[: size.value]


def _cpu_info(key: str) -> str:
    with suppress(OSError), CPU_INFO.open() as lines:
        for line in lines:
            if found := re.match(rf"(?:{key})\s*: (.+)", line):
                return found[1]
    return ""


@cache
def cpu_name() -> str:
    """Linux on Arm has only the numbers of the maker and the design."""
    if name := _cpu_info("model name") or _sysctl("machdep.cpu.brand_string").strip(b"\0").decode():
        return name
    numbers = _cpu_info("CPU implementer"), _cpu_info("CPU part")
    return " ".join(filter(None, (platform.machine(), *numbers)))


@cache
def cpu_features() -> str:
    """A text that differs between machines which cannot run each other's code."""
    return f"{platform.system()} {platform.machine()} {_cpu_info('flags|Features') or cpu_name()}"


@cache
def largest_cache() -> int:
    """In bytes. It is 0 where the system does not say."""
    sizes = [int.from_bytes(_sysctl(name), sys.byteorder) for name in _APPLE_CACHES]
    sizes += [int(file.read_text().rstrip("K\n")) << 10 for file in CACHES.glob("index*/size")]
    return max(sizes)
