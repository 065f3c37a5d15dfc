"""Where ROCm's libraries are."""

import os
from pathlib import Path
from typing import Any

from spbench.core.errors import UnavailableError


def rocm_path() -> Path:
    return Path(os.environ.get("ROCM_PATH") or "/opt/rocm")


def find_rocm_library(name: str) -> Path | None:
    """The file's own name tells its version."""
    return next((path.resolve() for path in sorted(rocm_path().glob(f"lib/lib{name}.so*"))), None)


def open_rocm_library(ffi: Any, name: str) -> Any:
    """From ROCM_PATH, or else wherever the system's loader finds it."""
    found = find_rocm_library(name)
    try:
        return ffi.dlopen(str(found or name))
    except OSError as error:
        cause = f"cannot be loaded ({str(error).split('.  ')[0]})" if found else "was not found"
        raise UnavailableError(
            f"lib{name} {cause}; install ROCm, or set ROCM_PATH to where it is"
        ) from None
