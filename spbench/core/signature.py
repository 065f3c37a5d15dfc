"""The arrays and numbers that an operation takes and gives.

A signature yields the kernel's parameter block, a plugin's arrays, the C function with its checks,
and the outputs that Python allocates. A formula here is text that both Python and C can evaluate:
names of the signature's numbers, joined by +, -, * and //.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cache
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from spbench.core.matrix import Csr, Shape, Widths
from spbench.core.types import Array


class Role(Enum):
    """What an array holds, which decides its type and whether it counts from the index base."""

    POINTER = auto()
    INDEX = auto()
    PERMUTATION = auto()
    VALUE = auto()
    FLAG = auto()


class Rule(IntEnum):
    """What a caller's array must obey. csrc/cpu/rules.h defines each rule."""

    NO_RULE = 0
    POINTERS = auto()
    IN_RANGE = auto()
    ASCENDING = auto()
    SORTED_ROWS = auto()
    SORTED_TUPLES = auto()
    PADDED = auto()


class ArraySpec(NamedTuple):
    name: str
    role: Role
    length: str
    limit: str = "0"
    """Pointers ascend from 0 to this formula. Indices and permutations stay below it."""
    rule: Rule = Rule.NO_RULE


def pointers(name: str, rows: str, entries: str) -> ArraySpec:
    return ArraySpec(name, Role.POINTER, f"{rows} + 1", entries, Rule.POINTERS)


def indices(name: str, length: str, below: str, rule: Rule = Rule.IN_RANGE) -> ArraySpec:
    return ArraySpec(name, Role.INDEX, length, below, rule)


def permutation(length: str) -> ArraySpec:
    return ArraySpec("permutation", Role.PERMUTATION, length, length)


def values(length: str) -> ArraySpec:
    return ArraySpec("values", Role.VALUE, length)


CSR = pointers("row_ptr", "rows", "nnz"), indices("col_idx", "nnz", "cols"), values("nnz")
SECOND = "second_"
"""The prefix of the arrays of B, in a product of two sparse matrices."""
COO_INDICES = indices("row_idx", "nnz", "rows"), indices("col_idx", "nnz", "cols")


class Number(NamedTuple):
    name: str
    width: Role = Role.INDEX
    """The number is as wide as the elements of an array of this role."""
    least: int = 0
    most: int | None = None
    is_flag: bool = False
    """Whether the user chooses it, with a flag of the same name."""


ROWS, COLS, NNZ = Number("rows"), Number("cols"), Number("nnz", Role.POINTER)


@dataclass(frozen=True, eq=False)
class Signature:
    name: str
    inputs: tuple[ArraySpec, ...] = ()
    numbers: tuple[Number, ...] = ()
    outputs: tuple[ArraySpec, ...] = ()
    size: Number | None = None
    """The one of the numbers that depends on the input's content. The kernel finds it when it is
    given a `size_query`."""
    nothing_to_do: str = ""
    """A condition in C under which the C function succeeds without looking at its arrays."""
    has_padded_input: bool = False
    """If so, it is the output that holds the matrix in plain CSR."""
    vectorised: bool = True
    """Whether the kernel gains from being built for each instruction set."""
    allocates: bool = False
    """Whether each timed call gets fresh outputs."""
    updated: tuple[str, ...] = ()
    """Outputs that are read too. A call that needs their first content has it among its inputs."""
    note: str = ""
    """What spbench.h says of the C function, after the operation's summary."""

    @property
    def has_values(self) -> bool:
        return any(array.role is Role.VALUE for array in self.inputs)


Sizes = tuple[list[int], list[int], int, int]
"""The lengths of the inputs and of the outputs, and the largest pointer and the largest index that
the outputs may hold."""


@cache
def sizes_of(signature: Signature) -> Callable[..., Sizes]:
    """A function that takes the numbers as keywords, and evaluates all the formulas in one step."""

    def joined(formulas: Iterable[str]) -> str:
        return f"[{', '.join(formulas)}]"

    indices = [array.limit for array in signature.outputs if array.role is Role.INDEX]
    wide = [
        array.limit for array in signature.outputs if array.role not in (Role.INDEX, Role.VALUE)
    ]
    terms = (
        joined(array.length for array in signature.inputs),
        joined(array.length for array in signature.outputs),
        f"max(0, 0, {', '.join(wide)})",
        f"max(rows, cols, {', '.join(indices)})",
    )
    names = dict.fromkeys(["rows", "cols", "nnz", *(number.name for number in signature.numbers)])
    keywords = ", ".join(f"{name}=0" for name in names)
    function: Callable[..., Sizes] = eval(f"lambda {keywords}, **_: ({', '.join(terms)})")
    return function


@cache
def _compiled(formula: str) -> CodeType:
    return compile(formula, "<formula>", "eval")


def evaluate(formula: str, numbers: Mapping[str, int]) -> int:
    result: int = eval(_compiled(formula), None, numbers)
    return result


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
        lengths = sizes_of(self.signature)(**self.numbers)[1]
        return {
            array.name: Slot(length, self.dtype_of(array.role))
            for array, length in zip(self.signature.outputs, lengths, strict=True)
            if array.name not in self.omitted
        }


def arguments_for(signature: Signature, matrix: Csr, inputs: Arrays, **numbers: int) -> Arguments:
    """A call with the sizes, widths, base and value type of `matrix`."""
    numbers = {"rows": matrix.shape[0], "cols": matrix.shape[1], "nnz": matrix.nnz, **numbers}
    return Arguments(signature, matrix.widths, matrix.base, inputs, numbers, matrix.values.dtype)
