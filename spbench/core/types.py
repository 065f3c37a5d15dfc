"""The value types, and arrays on the host or on a GPU."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from spbench.core.errors import InputError

Array = NDArray[Any]
MAX_VALUE_BYTES = 64  # SPB_MAX_VALUE_BYTES in csrc/cpu/kernel.h


@dataclass(frozen=True)
class ValueType:
    name: str
    c_name: str
    dtype: np.dtype[Any]
    fields: tuple[tuple[str, "ValueType"], ...] = ()

    def __hash__(self) -> int:
        """Types are the keys of many caches, and hashing all fields would slow a small call."""
        return hash(self.name)

    @property
    def size(self) -> int:
        return self.dtype.itemsize

    @property
    def kind(self) -> str:
        """NumPy's letter: b(ool), i(nt), u(nsigned), f(loat), c(omplex), or V for a struct."""
        return self.dtype.kind

    @property
    def leaves(self) -> list[tuple[tuple[str, ...], "ValueType"]]:
        """The numbers in a value, each with the fields that lead to it."""
        if not self.fields:
            return [((), self)]
        return [((name, *path), leaf) for name, inner in self.fields for path, leaf in inner.leaves]

    @property
    def real(self) -> "ValueType":
        """The type of a complex number's parts, and otherwise this one."""
        return TYPES[self.name.replace("fc", "fp")]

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
_BY_DTYPE = {value_type.dtype: value_type for value_type in TYPES.values()}


def struct_type(name: str, c_name: str, fields: dict[str, ValueType]) -> ValueType:
    """Laid out as C lays it out."""
    dtype = np.dtype([(field, inner.dtype) for field, inner in fields.items()], align=True)
    if dtype.itemsize > MAX_VALUE_BYTES:
        raise InputError(
            f"a value of {', '.join(fields)} takes {dtype.itemsize} bytes, "
            f"and the most is {MAX_VALUE_BYTES}"
        )
    return ValueType(name, c_name, dtype, tuple(fields.items()))


def field_of(values: Array, path: tuple[str, ...]) -> Array:
    return functools.reduce(lambda array, name: array[name], path, values)


def type_of(dtype: DTypeLike) -> ValueType:
    """The value type for a NumPy dtype, in either byte order, or for one of spbench's names."""
    if isinstance(dtype, np.dtype) and dtype in _BY_DTYPE:
        return _BY_DTYPE[dtype]
    if isinstance(dtype, str) and dtype in TYPES:
        return TYPES[dtype]
    try:
        return _BY_DTYPE[np.dtype(dtype).newbyteorder("=")]
    except (KeyError, TypeError, ValueError, SyntaxError):
        raise InputError(f"values cannot have type {dtype}; use {', '.join(TYPES)}") from None


def value_text(value: Any) -> str | dict[str, Any]:
    """A scalar as text that parses back exactly, and a struct as such a text for each field."""
    if value.dtype.names:
        return {name: value_text(value[name]) for name in value.dtype.names}
    if isinstance(value, np.bool_):
        return "true" if value else "false"
    return repr(value.item())


def is_on_device(array: Any) -> bool:
    """PyTorch is asked first, since its interface raises an error for some of its tensors."""
    return getattr(array, "is_cuda", False) is True or hasattr(array, "__cuda_array_interface__")


def has_device_values(matrix: Any) -> bool:
    """Whether it is a sparse matrix on a GPU, as CuPy's and PyTorch's are."""
    return is_on_device(getattr(matrix, "data", None))


def require_on_host(name: str, given: Any) -> None:
    if is_on_device(given):
        raise InputError(
            f"{name} is on a GPU, but this call runs on the host. A call runs on a GPU if all its "
            "arrays are there, and it is one of build, plan, reduce, spmv, operator, csr2coo, "
            "coo2csr, csr2csc, coosort and csrsort"
        )
