"""One call of an operation as plain arrays and numbers, which is all that a kernel knows of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spbench.core.matrix import Csr, Shape, Widths
from spbench.core.signature import Role, Signature, evaluate
from spbench.core.types import Array

Arrays = dict[str, Array]
"""Arrays by the names that a signature gives them."""


class Slot(NamedTuple):
    """Room for an array."""

    size: int
    dtype: np.dtype[Any]

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


@dataclass
class Arguments:
    signature: Signature
    widths: Widths
    base: int
    inputs: Arrays
    numbers: Mapping[str, int]
    """The signature's numbers, and always `rows`, `cols` and `nnz`."""
    value_dtype: np.dtype[Any] | None = None
    """The type of the output's values."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """Settings that are words, such as a monoid's name."""
    omitted: tuple[str, ...] = ()
    """The signature's arrays that this call does without."""

    @property
    def shape(self) -> Shape:
        return self.numbers["rows"], self.numbers["cols"]

    @property
    def nnz(self) -> int:
        return self.numbers["nnz"]

    @property
    def value_bytes(self) -> int:
        values = self.inputs.get("values")
        return 0 if values is None else values.itemsize

    def dtype_of(self, role: Role) -> np.dtype[Any]:
        if role is Role.INDEX:
            return self.widths.index_dtype
        if role is Role.VALUE:
            return np.dtype(self.value_dtype)
        return np.dtype(bool) if role is Role.FLAG else self.widths.ptr_dtype

    @property
    def outputs(self) -> dict[str, Slot]:
        return {
            array.name: Slot(evaluate(array.length, self.numbers), self.dtype_of(array.role))
            for array in self.signature.outputs
            if array.name not in self.omitted
        }


def arguments_for(signature: Signature, matrix: Csr, inputs: Arrays, **numbers: int) -> Arguments:
    """A call with the sizes, widths, base and value type of `matrix`."""
    numbers = {"rows": matrix.shape[0], "cols": matrix.shape[1], "nnz": matrix.nnz, **numbers}
    return Arguments(signature, matrix.widths, matrix.base, inputs, numbers, matrix.values.dtype)
