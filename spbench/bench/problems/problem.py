"""What the runner needs to know of an operation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from spbench.bench.problems.options import Variant
from spbench.core.errors import UnsupportedError
from spbench.core.matrix import Coo, Widths
from spbench.core.signature import Arguments, Arrays
from spbench.core.types import Array
from spbench.kernels.job import Traffic
from spbench.kernels.requests import Request


@dataclass(frozen=True)
class SparseProduct:
    """The sizes in C = A B that A does not tell."""

    second_cols: int
    second_nnz: int
    nnz: int
    """The entries of C."""
    terms: int
    """The multiplications."""


class Problem(Request):
    """A request, with its oracle and with what the runner reports of it."""

    is_strict_for_plugins = False
    """Whether a plugin is checked as strictly as our own kernels, which a peer never is."""

    if TYPE_CHECKING:  # Some problems have it as a field, and others as a property.

        @property
        def nnz(self) -> int: ...

    @property
    def params(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def traffic(self) -> Traffic:
        raise NotImplementedError

    @property
    def read_arrays(self) -> Sequence[Array]:
        """If given, these hold just the bytes of `traffic.read`, so the floor needs no copy."""
        return ()

    @property
    def nominal_bytes(self) -> int:
        """The bytes behind GB/s. Its formulas are released, and some are those of rocSPARSE."""
        return sum(self.traffic)

    @property
    def skips_input(self) -> bool:
        """Whether so much input can stay unread that GB/s and the floor would mean nothing."""
        return False

    @property
    def has_size_to_find(self) -> bool:
        """Whether a caller must make a pass over the input before it can allocate the output."""
        return False

    def check(self, output: Any, strict: bool) -> None:
        """Raise if `output` is wrong. Our own kernels are checked `strict`ly. Others may add in
        any order, and may reorder ties in a sort."""
        raise NotImplementedError

    def as_matrix(self, output: Any) -> Coo:
        raise NotImplementedError

    @property
    def arguments(self) -> Arguments:
        """The problem as plain arrays and numbers, as a plugin gets it."""
        raise UnsupportedError(f"a plugin cannot define {self.op}")

    def assemble(self, outputs: Arrays) -> Any:
        """The output, from the arrays that the operation's signature names."""
        return outputs

    def arrays_of(self, output: Any) -> Arrays:
        """The arrays of an output, by name."""
        return dict(output)

    @property
    def padding(self) -> float | None:
        """The share of the layout's slots that hold no entry."""
        return None

    @property
    def variants(self) -> tuple[Variant, ...]:
        """Those that the user asked for."""
        return (Variant(),)

    def in_variant(self, variant: Variant) -> "Problem":
        return self

    def converter(self, threads: int) -> Callable[[], object] | None:
        """A call that makes this problem's layout from CSR."""
        return None

    def reorderer(self, threads: int) -> Callable[[], object] | None:
        """A call that finds this problem's ordering, and puts CSR in it."""
        return None

    def allocating_call(self, threads: int) -> Callable[[], object] | None:
        """Our kernel on the terms of a peer that finds the output's size and allocates it."""
        return None

    @property
    def layout_bytes(self) -> int | None:
        return None

    @property
    def sparse_product(self) -> SparseProduct | None:
        return None

    @property
    def has_floor(self) -> bool:
        """It has none if the bytes that must move are unknown, as in a peer's own layout."""
        return True

    def require_expected(self, output: Any) -> None:
        """Raise if the user gave the result, and this is not it."""

    def value(self, output: Any) -> str | dict[str, Any] | None:
        return None

    @property
    def wraps(self) -> bool:
        """Whether an integer sum does not fit its type."""
        return False

    @property
    def loss(self) -> str | None:
        """Says why the output does not hold the true values, as when one of them wraps."""
        return None

    def stops_early(self, output: Any) -> bool:
        return False


def index_params(widths: Widths, base: int) -> dict[str, Any]:
    return {"index": f"i{8 * widths.index}", "ptr": f"i{8 * widths.ptr}", "base": base}
