"""The work of one call on one stream: its launches, its work space, and what its kernels find.

Kernels check the indices that they read, and report what they find in a few bytes of the host's
memory. So the host learns all that it needs from one wait, with no copy.
"""

import threading
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np

from spbench.core.errors import InputError
from spbench.core.types import MAX_VALUE_BYTES, Array
from spbench.kernels.compiler.params import int64, pointer
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.driver import MAPPED, PORTABLE, ffi
from spbench.kernels.gpu.memory import Region, download
from spbench.kernels.gpu.module import Kernels, Module

_FINDINGS = (
    *("BROKEN", "DECLINED", "NOT_BY_ROW", "NOT_BY_COL"),
    *("DUPLICATES", "NOT_CANONICAL", "NOT_FINITE", "LONG_ROWS"),
)
FINDING_MACROS = {name: byte for byte, name in enumerate(_FINDINGS)}
FINDING_MEMBERS = (
    pointer("findings", "int64_t *") + pointer("reports", "int64_t *") + int64("serial")
)
BROKEN, DECLINED, NOT_BY_ROW, NOT_BY_COL, DUPLICATES, NOT_CANONICAL, NOT_FINITE, LONG_ROWS = (
    1 << 8 * byte for byte in range(len(_FINDINGS))
)
"""The bits of what `Queue.wait` returns. Each finding has a byte of one word."""

BYTE = np.dtype(np.uint8)
DEFAULT_STREAM, PER_THREAD_STREAM = 0, 2
_REPORTED_VALUES = 2
_REPORT_BYTES = (1 + _REPORTED_VALUES) * MAX_VALUE_BYTES
"""The word of findings and one count, and then the values of reductions."""
_FINDING_BYTES = 8 * len(_FINDINGS)
_STATE_BYTES = 256
"""The findings on the device, and then two counts of the pieces of long rows."""
_ALIGNMENT = 256
_MOST_IDLE = 8
"""So many queues are kept for a device, each for the stream that last used it."""


class BrokenArraysError(InputError):
    """A kernel met a wrong index or pointer. Only a look at the arrays can tell which."""


class Queue:
    """One call at a time has it. `acquire` gives one, and leaving its block gives it back."""

    new_result: Callable[["Queue", int, np.dtype[Any]], Region]
    """Allocates an array that outlives the call. Whoever acquires the queue sets it."""

    def __init__(self, device: Device, key: object, stream_number: int) -> None:
        self.device = device
        self._chunk_bytes = device.vendor.chunk_bytes
        self._state = device.allocate(_STATE_BYTES + self._chunk_bytes)
        self._chunk_used = 0
        self._from_pool: list[int] = []
        reports = device.vendor.result("pin", _REPORT_BYTES, PORTABLE | MAPPED)
        self.reports_address = int(ffi.cast("uintptr_t", reports))
        self._reports = memoryview(ffi.buffer(reports, _REPORT_BYTES)).cast("q")
        self.piece_counts = self._state + _FINDING_BYTES
        self.callers_context: Any = None
        self.move_to(key, stream_number)

    def move_to(self, key: object, stream_number: int) -> None:
        """None of its work may be unfinished."""
        self.key, self.stream_number = key, stream_number
        self.stream = ffi.cast("void *", stream_number)
        self._clear()

    def _clear(self) -> None:
        self._serial, self._turn, self._reports[0] = 1, 0, 0
        self.fill(Region(self._state, _STATE_BYTES, BYTE), 0)

    def __enter__(self) -> "Queue":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            self.release()
            if error_type:  # The call may have stopped between two launches that belong together.
                self.device.vendor.call("finish", self.stream)
                self._clear()
            _idle_queues(self.device).append(self)
        finally:
            if self.callers_context:
                self.device.vendor.call("enter", self.callers_context)

    def kernels(self, module: Module, members: Any = None, /, **others: Any) -> Kernels:
        """The members of the block are keywords, or else a dictionary that this may change."""
        members = members or others
        members["findings"] = self._state
        members["reports"] = self.reports_address
        members["serial"] = self._serial
        return Kernels(module, self.stream, members)

    def next_turn(self) -> int:
        """Which of the two counts of pieces the next pass over rows takes."""
        self._turn ^= 1
        return self._turn

    def wait(self) -> int:
        """Waits for all queued work, and returns what it has found since the last wait."""
        self.device.vendor.call("finish", self.stream)
        found, self._reports[0] = self._reports[0], 0
        self._serial += 1
        if found & BROKEN:
            raise BrokenArraysError("an index lies outside the matrix, or is out of order")
        return found

    @property
    def reported_count(self) -> int:
        return self._reports[1]

    def reported_value(self, number: int, dtype: np.dtype[Any]) -> Array:
        """What a reduction has sent, as an array of one."""
        return np.frombuffer(self._reports, dtype, 1, (1 + number) * MAX_VALUE_BYTES).copy()

    def result(self, size: int, dtype: np.dtype[Any]) -> Region:
        return self.new_result(self, size, dtype)

    def scratch(self, size: int, dtype: np.dtype[Any] = BYTE) -> Region:
        """Work space, which lasts until `release`."""
        used, nbytes = self._chunk_used, size * dtype.itemsize
        if used + nbytes <= self._chunk_bytes:
            self._chunk_used += nbytes + -nbytes % _ALIGNMENT
            return Region(self._state + _STATE_BYTES + used, size, dtype)
        if not nbytes:
            return Region(0, 0, dtype)
        self._from_pool.append(self.device.allocate(nbytes, self.stream))
        return Region(self._from_pool[-1], size, dtype)

    def mark(self) -> tuple[int, int]:
        return self._chunk_used, len(self._from_pool)

    def release(self, mark: tuple[int, int] = (0, 0)) -> None:
        """Gives back the work space that was taken after `mark`. Queued work may still use it,
        since whatever takes it next runs later on the same stream."""
        self._chunk_used, kept = mark
        while len(self._from_pool) > kept:
            self.device.free(self._from_pool.pop(), self.stream)

    def leave_running(self, written: Iterable[Region], read: Iterable[Region]) -> None:
        """For a call that returns without a wait."""
        for region in written:
            region.written_on(self.stream_number)
        for region in read:
            region.read_on(self.stream_number)

    def fill(self, region: Region, byte: int) -> None:
        if region.size:
            self.device.vendor.call("fill", region.address, byte, region.nbytes, self.stream)

    def copy(self, source: Region, target: Region) -> Region:
        if source.size:
            call = self.device.vendor.call
            call("copy", target.address, source.address, source.nbytes, self.stream)
        return target

    def aligned(self, region: Region) -> Region:
        """For a kernel that loads 16 bytes at once. A slice may start anywhere."""
        if region.address % 16 == 0:
            return region
        return self.copy(region, self.scratch(region.size, region.dtype))

    def download(self, region: Region) -> Array:
        self.device.vendor.call("finish", self.stream)
        return download(self.device, region)


@cache
def _idle_queues(device: Device) -> list[Queue]:
    return []


_CHOOSING = threading.Lock()


def _queue_for(device: Device, stream_number: int) -> Queue:
    is_threads_own = stream_number == PER_THREAD_STREAM
    key = (stream_number, threading.get_ident()) if is_threads_own else stream_number
    idle = _idle_queues(device)
    with _CHOOSING:
        for queue in idle:
            if queue.key == key:
                idle.remove(queue)
                return queue
        oldest = idle.pop(0) if len(idle) >= _MOST_IDLE else None
    if oldest is None:
        return Queue(device, key, stream_number)
    device.vendor.call("finish_all")  # Its last stream may no longer exist.
    oldest.move_to(key, stream_number)
    return oldest


def acquire(
    device: Device, stream_number: int, new_result: Callable[[Queue, int, np.dtype[Any]], Region]
) -> Queue:
    """A queue for a `with` block, within which the device is the current one."""
    callers_context = device.make_current()
    queue = _queue_for(device, stream_number)
    queue.callers_context, queue.new_result = callers_context, new_result
    return queue
