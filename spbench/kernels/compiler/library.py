"""The prebuilt shared library: its instruction sets, compiler flags and status codes."""

import os
import runpy
import sys
from collections.abc import Callable
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from spbench.core.errors import KernelError, UnavailableError, unknown
from spbench.core.layer import variable
from spbench.core.machine import cpu_quota

T = TypeVar("T")
ISAS = ("portable", "avx2", "avx512")
"""In the order of `spb_isa` in csrc/cpu/kernel.h. The portable path is NEON on aarch64."""

ISA_FLAGS = {
    "portable": (),
    "avx2": ("-mavx2", "-mbmi2"),
    "avx512": (
        *("-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mbmi2"),
        "-mprefer-vector-width=512",
    ),
}

# Results have the same bits on every path and platform. So there is no fast-math, no contraction
# to FMA, and a char is signed on Arm too.
_SAME_EVERYWHERE = (
    "-std=gnu11",
    "-fPIC",
    "-ffp-contract=off",
    "-fsigned-char",
    "-fno-strict-aliasing",
)
C_FLAGS = (
    *(*_SAME_EVERYWHERE, "-O3", "-fvisibility=hidden", "-fopenmp-simd"),
    *("-fno-math-errno", "-fno-trapping-math"),
)
# In users' text too, integers wrap; and a function that nothing declares is a mistake.
USER_FLAGS = ("-fwrapv", "-Werror=implicit-function-declaration")
PLAIN_FLAGS = (*_SAME_EVERYWHERE, "-O1", *USER_FLAGS)

_HOW_TO_BUILD = "Build and install spbench: pip install ."
MAX_THREADS = 1024
NOT_IMPLEMENTED, INVALID_SIZE, MEMORY_ERROR, INVALID_VALUE = 2, 4, 5, 7


def status_name(status: int) -> str:
    return str(ffi.string(library().spbench_status_name(status)).decode())


def check(status: int) -> None:
    if status == MEMORY_ERROR:
        raise MemoryError("a kernel could not allocate its work space")
    if status:
        raise KernelError(f"the kernel returned {status_name(status)}")


def installed(name: str) -> Path:
    """A file that the build placed in the package. Python that is started in a clone imports the
    sources there, which have none, so then the installed package's serves."""
    path = Path(__file__).parents[2] / "lib" / name
    others = (Path(folder, "spbench", "lib", name) for folder in sys.path)
    return next((place for place in chain([path], others) if place.exists()), path)


try:
    ffi: Any = runpy.run_path(str(installed("bindings.py")))["ffi"]
except OSError as error:
    raise UnavailableError(f"{error}. {_HOW_TO_BUILD}") from None


_kept: list[object] = []


def cache_for_good(function: Callable[..., T]) -> Callable[..., T]:
    """Like `cache`, for what C keeps a pointer to. Threads that call at the same time may each get
    a result of their own, and `cache` alone would free all but one of those."""

    def keep(*arguments: Any) -> T:
        _kept.append(result := function(*arguments))
        return result

    return cache(keep)


@cache
def library() -> Any:
    path = os.environ.get("SPBENCH_LIBRARY") or installed("libspbench.so")
    try:
        return ffi.dlopen(str(path))
    except OSError as error:
        raise UnavailableError(f"{error}. {_HOW_TO_BUILD}") from None


@cache
def available_isas() -> tuple[str, ...]:
    return ISAS[: library().spb_best_isa() + 1]


def current_isa() -> str:
    """The widest path that this CPU has, unless SPBENCH_ISA names a narrower one."""
    isas = available_isas()
    name = variable(b"SPBENCH_ISA") or isas[-1]
    if name not in isas:
        raise unknown("SPBENCH_ISA for this CPU", name, isas)
    return name


def usable_cores() -> int:
    """No kernel runs on more threads than this."""
    cores: int = library().spb_usable_cores()
    return cores if cores < MAX_THREADS else MAX_THREADS


@cache
def _cores_within_quota() -> int:
    return max(int(cpu_quota() or MAX_THREADS), 1)


def default_threads() -> int:
    """Threads beyond a CPU quota would only be throttled."""
    return min(usable_cores(), _cores_within_quota())
