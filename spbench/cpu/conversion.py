"""The conversions on the CPU. A kernel's parameters are named as its operation's arrays are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spbench.compiler.encoding import Spec
from spbench.compiler.lookup import address
from spbench.core.matrix import Shape, Widths
from spbench.core.types import Array
from spbench.cpu.call import Call

_LINE = 64


def blank(size: int, dtype: np.dtype[Any]) -> Array:
    """An output that starts on a cache line. Its bytes are none that a result has, so that an
    element that a kernel skips is caught."""
    memory = np.full(size * dtype.itemsize + _LINE, 0xA5, np.uint8)
    start = -address(memory) % _LINE
    return memory[start : start + size * dtype.itemsize].view(dtype)


def conversion_call(
    name: str,
    shape: Shape,
    widths: Widths,
    inputs: Mapping[str, Array],
    outputs: Mapping[str, Array],
    threads: int,
    **numbers: int,
) -> Call:
    nothing = np.empty(0, "V0")
    arrays = {"values": nothing, "out_values": nothing, **inputs}
    arrays |= {f"out_{key}": array for key, array in outputs.items()}
    numbers |= {"n_rows": shape[0], "n_cols": shape[1], "value_bytes": arrays["values"].itemsize}
    return Call(Spec(name, widths=widths), threads, "on", **arrays, **numbers)
