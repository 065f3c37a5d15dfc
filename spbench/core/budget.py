"""How a job on files shares out its memory, and where it puts what does not fit."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path

from spbench.core.errors import InputError
from spbench.core.machine import limited_to, require_memory, usable_bytes

MIB = 1 << 20
_PROGRAM_BYTES = 80 * MIB
"""What Python, NumPy, HDF5 and the kernels hold before any matrix is read."""
_LEAST_WORK_BYTES, _MOST_WORK_BYTES = 32 * MIB, 2048 * MIB
_BYTES_PER_THREAD = 24 * MIB
USUAL_BATCH = 1 << 20
"""So many tuples take far longer than their Python, and their buffers are soon used again."""
_LEAST_PIECE = 1 << 14
"""Each batch gives a piece to each partition. Batches grow to keep the pieces about this long."""
_COPIES = 4
"""A batch that is being sorted is held beside its result and the sort's work space."""
_UNITS = "KMGT"


def parse_size(size: object) -> int:
    """Takes bytes, or a text such as 512M or 1.5GiB. Each unit is 1,024 of the one before."""
    match = re.fullmatch(r"\s*(\d{1,20}(?:\.\d+)?)\s*(?:([KMGT])I?)?B?\s*", str(size).upper())
    if not match:
        raise InputError(f"a size of memory looks like 512M or 4G, and not {size!r}")
    return int(float(match[1]) * 1024 ** (_UNITS.index(match[2]) + 1 if match[2] else 0))


@dataclass
class Budget:
    total: int | None = None
    """None is for a caller that wants the whole matrix in memory, as one batch."""
    is_given: bool = False
    """Whether the user set the total, so that a job that needs more is refused."""
    folder: Path | None = None
    threads: int = 1
    claims: dict[str, int] = field(default_factory=dict)
    """What cannot go to disk, by its purpose."""
    held: dict[int, int] = field(default_factory=dict)
    """The bytes that each array keeps in memory, though they could have gone to disk."""
    is_task: bool = False
    """Whether this is the share of one thread, which starts no others."""

    def claim(self, size: int, purpose: str, advice: str = "") -> None:
        """Sets memory aside until the job ends. A claim replaces one of the same purpose."""
        self.claims[purpose] = size
        if self._is_exceeded:
            needed = -(-self._least_total // MIB)
            raise InputError(f"with {purpose}, this needs --memory {needed}M{advice}")
        require_memory(size, purpose, advice)

    def add_claim(self, size: int, purpose: str) -> None:
        """For something that grows while it is read, so that its final size is not known."""
        self.claims[purpose] = self.claims.get(purpose, 0) + size
        if self._is_exceeded:
            raise InputError(f"with {purpose}, this needs more --memory")
        require_memory(self.claims[purpose], purpose)

    @property
    def _least_total(self) -> int:
        return _PROGRAM_BYTES + sum(self.claims.values()) + _LEAST_WORK_BYTES

    @property
    def _is_exceeded(self) -> bool:
        return self.is_given and self.total is not None and self._least_total > self.total

    @property
    def _free(self) -> int:
        assert self.total is not None
        return max(self.total - _PROGRAM_BYTES - sum(self.claims.values()), _LEAST_WORK_BYTES)

    @property
    def _work_bytes(self) -> int:
        return min(self._free * 2 // 3, _MOST_WORK_BYTES)

    def _affordable(self, threads: int) -> int:
        if self.total is None:
            return threads
        return max(1, min(threads, self._work_bytes // _BYTES_PER_THREAD))

    def threads_within(self, wanted: int) -> int:
        return 1 if self.is_task else self._affordable(wanted)

    def largest_batch(self, tuple_bytes: int) -> int:
        """How many tuples may be handled at a time."""
        if self.total is None:
            return 1 << 62
        in_flight = self._affordable(self.threads) + 2
        return self._work_bytes // (in_flight * _COPIES * tuple_bytes)

    def batch_size(self, count: int, tuple_bytes: int) -> int:
        """How many of a matrix's `count` tuples are best handled at a time."""
        best = max(USUAL_BATCH, math.isqrt(count * _LEAST_PIECE))
        largest = self.largest_batch(tuple_bytes)
        return largest if self.total is None else min(best, largest)

    def may_hold(self, size: int) -> bool:
        """Whether so many more bytes may stay in memory. Some is left for gaps in the heap."""
        held = sum(self.held.copy().values()) + size
        if self.total is None:
            require_memory(held, "the matrix")
            return True
        return held <= (self._free - self._work_bytes) * 2 // 3


_BUDGET: ContextVar[Budget | None] = ContextVar("budget", default=None)


def budget() -> Budget:
    return _BUDGET.get() or Budget()


@contextmanager
def on_threads(threads: int) -> Iterator[None]:
    """For a caller that has the whole matrix in memory. Within a job, the job's budget stays."""
    token = _BUDGET.set(_BUDGET.get() or Budget(threads=threads))
    try:
        yield
    finally:
        _BUDGET.reset(token)


@contextmanager
def one_thread() -> Iterator[None]:
    """For one of several tasks that run side by side. It shares the job's claims and its memory."""
    token = _BUDGET.set(replace(budget(), is_task=True))
    try:
        yield
    finally:
        _BUDGET.reset(token)


@contextmanager
def within_budget(
    memory: int | None, folder: Path | None, threads: int, processes: int = 1
) -> Iterator[None]:
    """Without `memory`, the job takes half of what the process may use before it spills."""
    total = usable_bytes() // (2 * processes) if memory is None else min(memory, usable_bytes())
    chosen = Budget(total, memory is not None, folder, threads)
    chosen.claim(0, "the program itself")
    token = _BUDGET.set(chosen)
    try:
        with limited_to(None if memory is None else memory - _PROGRAM_BYTES):
            yield
    finally:
        _BUDGET.reset(token)
