"""The prebuilt shared library, its handles and its status codes."""

import os
import runpy
import sys
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from spbench.compiler.isa import ISAS
from spbench.core.cgroups import cpu_quota
from spbench.core.environment import variable
from spbench.core.errors import KernelError, UnavailableError, unknown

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
    path = Path(__file__).parents[1] / "lib" / name
    others = (Path(folder, "spbench", "lib", name) for folder in sys.path)
    return next((place for place in chain([path], others) if place.exists()), path)


try:
    ffi: Any = runpy.run_path(str(installed("bindings.py")))["ffi"]
except OSError as error:
    raise UnavailableError(f"{error}. {_HOW_TO_BUILD}") from None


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


@cache
def handle(threads: int, isa: str) -> Any:
    """Kernels only read a handle, so all callers with the same settings share one."""
    out = ffi.new("void **")
    check(library().spbench_create_handle(out))
    check(library().spbench_set_threads(out[0], threads))
    library().spb_set_up_for_python(out[0], ISAS.index(isa))
    return out[0]


def handle_of(threads: int | None) -> Any:
    """On the current instruction-set path. None stands for all usable cores."""
    return handle(threads or default_threads(), current_isa())
