"""The value types."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from spbench.core.errors import InputError, unknown

Array = NDArray[Any]


@dataclass(frozen=True)
class ValueType:
    name: str
    c_name: str
    dtype: np.dtype[Any]
    fields: tuple[tuple[str, "ValueType"], ...] = ()

    @property
    def size(self) -> int:
        return self.dtype.itemsize

    @property
    def kind(self) -> str:
        """NumPy's letter: b(ool), i(nt), u(nsigned), f(loat), c(omplex), or V for a struct."""
        return self.dtype.kind

    @property
    def limits(self) -> tuple[float, float]:
        """The smallest and the largest value of an integer or float type."""
        if self.kind == "f":
            return -np.inf, np.inf
        info = np.iinfo(self.dtype)
        return info.min, info.max


TYPES = {
    name: ValueType(name, c_name, np.dtype(dtype))
    for name, c_name, dtype in [
        ("bool", "spb_bool", "bool"),
        *((f"{u}int{n}", f"{u}int{n}_t", f"{u}int{n}") for u in ("", "u") for n in (8, 16, 32, 64)),
        ("fp32", "float", "float32"),
        ("fp64", "double", "float64"),
        ("fc32", "spb_fc32", "complex64"),
        ("fc64", "spb_fc64", "complex128"),
    ]
}
_BY_DTYPE = {each.dtype: each for each in TYPES.values()}


def type_named(name: str) -> ValueType:
    if name not in TYPES:
        raise unknown("type", name, TYPES)
    return TYPES[name]


def type_of(dtype: DTypeLike) -> ValueType:
    """The value type for a NumPy dtype, in either byte order, or for one of spbench's names."""
    if isinstance(dtype, str) and dtype in TYPES:
        return TYPES[dtype]
    try:
        return _BY_DTYPE[np.dtype(dtype).newbyteorder("=")]
    except (KeyError, TypeError):
        raise InputError(f"values cannot have type {dtype}; use {', '.join(TYPES)}") from None


def value_text(value: Any) -> str:
    """A scalar as text that parses back exactly."""
    if isinstance(value, np.bool_):
        return "true" if value else "false"
    return repr(value.item())
