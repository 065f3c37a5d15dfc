"""What the jobs of our own kernels and of the peers on a GPU share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from time import perf_counter
from typing import Any

from spbench.core.errors import UnsupportedError
from spbench.core.signature import Arrays
from spbench.kernels.gpu.clock import event_timer
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.memory import Buffer, Transfers
from spbench.kernels.job import Job, KernelInfo, Timer
from spbench.kernels.requests import GPU_LAYOUT, KernelCall, Product

OPTIMIZED = "optimized"
"""A peer's layout: CSR, with what the peer's analysis has learnt of it."""


def require_layout(request: Product, layouts: Sequence[str] = (GPU_LAYOUT,)) -> None:
    if request.is_by_columns:
        raise UnsupportedError("spmv on a GPU takes neither CSC nor a transpose")
    if request.layout not in layouts:
        raise UnsupportedError(
            f"spmv on a GPU takes the layout {GPU_LAYOUT}, and not {request.layout}; "
            "the back end c has every layout"
        )


class DeviceProduct:
    """`inputs` has the matrix's three arrays and x.

    With a beta of 0, y starts with `filler` in each byte. The default is NaN, which shows a kernel
    that reads y or skips a row.
    """

    def __init__(self, request: Product, transfers: Transfers, filler: int = 0xFF) -> None:
        given, slot = request.arguments.inputs, request.arguments.outputs["y"]
        names = *request.matrix_arrays, "x"
        self.inputs = {name: transfers.send(given[name]) for name in names}
        self._start, self._filler, self._is_changed = given.get("y"), filler, False
        if self._start is None:
            self.y = Buffer(transfers.device, slot.size, slot.dtype).fill(filler)
        else:
            self.y = transfers.send(self._start)

    def download(self) -> Arrays:
        return {"y": self.y.download()}

    def _restore(self) -> None:
        self.y.device.enter()
        if self._start is None:
            self.y.fill(self._filler)
        else:
            self.y.upload(self._start)

    def updating(self, job: Job) -> Job:
        """The timed calls update one y. The call that is verified begins from the given one."""

        def run(count: int) -> float:
            self._is_changed = True
            return job.run(count)

        def fetch() -> Any:
            if self._is_changed:
                self._restore()
            self._is_changed = True
            return job.fetch()

        return replace(job, run=run, fetch=fetch)


def analysis_timer(device: Device, analyse: Callable[[], object]) -> Timer:
    """An analysis allocates and waits on the host, so the host's clock times it."""

    def once() -> float:
        device.enter()
        device.finish()
        start = perf_counter()
        _result = analyse()  # It is freed after the clock stops.
        device.finish()
        return perf_counter() - start

    return lambda count: sum(once() for _ in range(count))


def device_job(
    transfers: Transfers,
    call: Callable[[], object],
    download: Callable[[], Any],
    kernel: KernelInfo,
    waits: bool = False,
) -> Job:
    """`call` queues the operation on the device's stream, and may wait for a part of it."""
    device = transfers.device
    # The timer is made late, because a call from a Python function needs none.
    timer = cache(partial(event_timer, device, call, waits))

    def fetch() -> Any:
        device.enter()
        call()
        device.finish()
        start = perf_counter()
        output = download()
        transfers.fetched = perf_counter() - start
        return output

    return Job(lambda count: timer()(count), fetch, kernel, transfers.seconds)


def output_buffer(request: KernelCall, device: Device, name: str) -> Buffer:
    """No index or pointer is -1, so an element that a kernel skips is caught."""
    return Buffer(device, *request.arguments.outputs[name]).fill(0xFF)
