"""Logging of calls on standard error, chosen by the bit mask SPBENCH_LAYER as in rocSPARSE."""

import os
import posix
import sys
from typing import Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.types import is_on_device


def variable(name: bytes) -> str:
    """Its value, or "" if it is not set.

    `posix.environ` is the dictionary behind `os.environ`, whose own look-up of a missing name takes
    a microsecond. That is as long as a small kernel runs.
    """
    return os.fsdecode(posix.environ[name]) if name in posix.environ else ""


TRACE, BENCH = 1, 2


def logs(layer: int) -> bool:
    if not (text := variable(b"SPBENCH_LAYER").strip()):
        return False
    try:
        return bool(int(text, 0) & layer)
    except ValueError:
        raise InputError(f"SPBENCH_LAYER must be a number from 0 to 3, and is {text!r}") from None


def log(line: str) -> None:
    sys.stderr.write(line + "\n")  # in one piece, so that threads do not mix their lines


def _described(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}[{'x'.join(map(str, value.shape))}]@{value.ctypes.data:#x}"
    if getattr(value, "is_cuda", False):  # PyTorch's interface fails for a sparse tensor.
        return f"{value.dtype}[{'x'.join(map(str, value.shape))}]@gpu"
    if is_on_device(value):  # Its repr would fetch it.
        offer = value.__cuda_array_interface__
        shape = "x".join(map(str, offer["shape"]))
        return f"{np.dtype(offer['typestr'])}[{shape}]@gpu:{offer['data'][0]:#x}"
    if hasattr(value, "nnz"):
        return f"{type(value).__name__}({'x'.join(map(str, value.shape))} {value.dtype})"
    if isinstance(value, list | tuple | range) and len(value) > 8:
        return f"{type(value).__name__}[{len(value)}]"
    return repr(value)


def trace(function: str, **arguments: Any) -> None:
    """Call it before the arguments are checked, so that a refused call is logged too."""
    if logs(TRACE):
        given = ", ".join(f"{name}={_described(value)}" for name, value in arguments.items())
        log(f"spbench.{function}({given})")
