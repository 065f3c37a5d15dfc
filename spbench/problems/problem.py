"""What the runner and the back ends need to know of an operation."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from spbench.core.errors import UnsupportedError
from spbench.core.matrix import Coo, Shape, Widths
from spbench.core.types import Array

Arrays = dict[str, Array]
"""By the names of `spbench_arrays` in spbench.h."""


class Traffic(NamedTuple):
    """Compulsory bytes: each needed input array once, and each output array once."""

    read: int
    written: int


class Slot(NamedTuple):
    size: int
    dtype: np.dtype[Any]

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


@dataclass(frozen=True)
class Signature:
    """A problem as plain arrays and numbers, for a kernel that knows nothing else of spbench."""

    shape: Shape
    widths: Widths
    base: int
    inputs: Arrays
    outputs: Mapping[str, Slot]
    facts: Mapping[str, int | str] = field(default_factory=dict)
    """By the names of `spbench_problem` in spbench.h."""
    allocates: bool = False
    """Whether each call gets fresh outputs, inside the clock."""


class Problem:
    """One operation on one matrix, with its arrays in the form that the kernels take."""

    op: ClassVar[str]

    if TYPE_CHECKING:  # a field of some problems, and a property of others

        @property
        def nnz(self) -> int: ...

    @property
    def params(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def traffic(self) -> Traffic:
        raise NotImplementedError

    def check(self, output: Any, strict: bool) -> None:
        """Raise if `output` is wrong. Others' kernels, which are not `strict`, may add in any
        order, and sort without keeping ties in theirs."""
        raise NotImplementedError

    def as_matrix(self, output: Any) -> Coo:
        raise NotImplementedError

    @property
    def signature(self) -> Signature:
        raise UnsupportedError(f"a plugin cannot define {self.op}")

    def assemble(self, outputs: Arrays) -> Any:
        """The output, from the arrays that the signature names."""
        return outputs

    @property
    def user_defined(self) -> bool:
        return False

    @property
    def parts(self) -> Mapping[str, "Problem"]:
        """Where several reductions share a pass, each field of the result as a problem."""
        return {}

    @property
    def padding(self) -> float | None:
        """The share of the layout's slots that hold no entry."""
        return None

    def require_expected(self, output: Any) -> None:
        """Raise if the user gave the result, and this is not it."""

    def value(self, output: Any) -> str | dict[str, Any] | None:
        return None

    def wrapped(self, output: Any) -> bool:
        """Whether an integer sum in the output did not fit its type."""
        return False

    def stops_early(self, output: Any) -> bool:
        return False


def index_params(widths: Widths, base: int) -> dict[str, Any]:
    return {"index": f"i{8 * widths.index}", "ptr": f"i{8 * widths.ptr}", "base": base}
