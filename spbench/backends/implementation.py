"""What a back end's module declares: how to probe it, and a function for each operation."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from spbench.backends.job import Job, Settings, Timer
from spbench.core.types import Array
from spbench.ops import OPERATIONS
from spbench.problems.problem import Traffic

Prepare = Callable[[Any, Settings], Job]
"""Makes a job of a problem, whose class depends on the operation."""
_Function = TypeVar("_Function", bound=Prepare)


class Implementation:
    """`probe` gives a line on what the back end would run on, or raises UnavailableError.

    Only our own back ends have the other two. `floor` times the streaming of so many bytes on
    their device, and `evictor` gives a call that empties its caches.
    """

    def __init__(
        self,
        probe: Callable[[Settings], str],
        floor: Callable[[Traffic, Settings, Sequence[Array]], Timer] | None = None,
        evictor: Callable[[Settings], Callable[[], None]] | None = None,
    ) -> None:
        self.probe = probe
        self.floor = floor
        self.evictor = evictor
        self.operations: dict[str, Prepare] = {}

    def implements(self, *names: str) -> Callable[[_Function], _Function]:
        """A decorator for the function that prepares these operations.

        For a conversion it may use only the problem's `arguments`, `nnz`, `op` and
        `from_zero_based`, since a Python function's call has no matrix behind it.
        """
        for name in names:
            if name not in OPERATIONS:
                raise ValueError(f"{name!r} is not in spbench.ops.OPERATIONS")

        def register(prepare: _Function) -> _Function:
            self.operations |= dict.fromkeys(names, prepare)
            return prepare

        return register
