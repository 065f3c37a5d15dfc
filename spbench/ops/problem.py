"""What the runner and the back ends need to know of an operation."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

from spbench.core.definitions import BUILT_INS, Definitions
from spbench.core.matrix import Coo, Shape, Widths, choose_widths
from spbench.core.types import ValueType


@dataclass(frozen=True)
class Options:
    """The choices that shape a problem. Each operation reads those that concern it."""

    type: ValueType | None = None
    from_type: ValueType | None = None
    ptr: int | None = None
    index: int | None = None
    base: int = 0
    dup: str = "plus"
    monoid: str = "plus"
    axis: str = "all"
    verify: bool = True
    definitions: Definitions = BUILT_INS

    @property
    def stored(self) -> ValueType | None:
        """The type that the input is to be stored as, if the user chose one. Inputs are numbers."""
        return self.from_type or (None if self.type and self.type.fields else self.type)

    def widths(self, shape: Shape, count: int) -> Widths:
        return choose_widths(shape, count, self.base, self.ptr, self.index)


class Traffic(NamedTuple):
    """Compulsory bytes: each needed input array once, and each output array once."""

    read: int
    written: int


class WrongResultError(Exception):
    """An output differs from the oracle's. The message says where."""


class UnverifiableError(Exception):
    """Any output could be right. The message says why."""


class Problem(Protocol):
    """One operation on one matrix, with its arrays in the form that the kernels take."""

    op: ClassVar[str]

    @property
    def nnz(self) -> int: ...

    @property
    def user_defined(self) -> bool: ...

    @property
    def params(self) -> dict[str, Any]: ...

    @property
    def traffic(self) -> Traffic: ...

    def check(self, output: Any, strict: bool) -> None:
        """Raise if `output` is wrong. A peer, which is not `strict`, may add in any order."""

    def value(self, output: Any) -> str | dict[str, Any] | None: ...

    def stops_early(self, output: Any) -> bool: ...

    def as_matrix(self, output: Any) -> Coo: ...


def index_params(widths: Widths, base: int) -> dict[str, Any]:
    return {"index": f"i{8 * widths.index}", "ptr": f"i{8 * widths.ptr}", "base": base}
