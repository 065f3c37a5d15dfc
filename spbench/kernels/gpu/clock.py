"""Timing by device events, and the streaming kernel behind the device's floor."""

from collections.abc import Callable
from functools import partial
from itertools import repeat
from time import perf_counter

from spbench.kernels.compiler.families import Family
from spbench.kernels.compiler.params import arrays, int64
from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.memory import Buffer
from spbench.kernels.gpu.module import Kernels, load, parts
from spbench.kernels.job import Timer

STREAM = Family("stream", arrays("void", "source", "target") + int64("ticks"), service=True)
_LEAST_DELAY, _LONGEST_DELAY = 200e-6, 4e-3
_MOST_QUEUED = 64
"""The host queues so many calls well within the longest delay."""
_BLOCK_BYTES = 64 * THREADS


def event_timer(device: Device, call: Callable[[], object], waits: bool = False) -> Timer:
    """Python queues a call more slowly than a GPU runs a short one. So a kernel that only waits
    goes ahead of the first event, for as long as the host took to queue the calls last time.

    A call that itself `waits` for the device lets the queue run empty, and so is timed alone.
    """
    vendor, (start, stop), module = device.vendor, device.events, load(device, Spec(STREAM))
    queueing = 0.0

    def time_together(count: int) -> float:
        nonlocal queueing
        ticks = int(min(_LEAST_DELAY + count * queueing, _LONGEST_DELAY) * device.ticks_per_second)
        Kernels(module, device.stream, {"ticks": ticks}).launch("delay", 1, device.wave)
        vendor.call("record", start, device.stream)
        began = perf_counter()
        for _ in repeat(None, count):
            _result = call()  # The last result is freed after the clock stops.
        queueing = 0.0 if waits else (perf_counter() - began) / count
        vendor.call("record", stop, device.stream)
        device.finish()
        return float(vendor.result("elapsed", start, stop)) / 1e3

    def run(count: int) -> float:
        device.enter()
        most = 1 if waits else _MOST_QUEUED
        return sum(time_together(min(most, count - done)) for done in range(0, count, most))

    return run


def stream_launches(device: Device, read: int, written: int) -> list[Callable[[], None]]:
    """Launches that read and write so many bytes, with each kind of store and of grid."""
    source, target = (Buffer(device, parts(size, 16) * 16).fill(1) for size in (read, written))
    blocks, module = max(1, parts(max(read, written), _BLOCK_BYTES)), load(device, Spec(STREAM))

    def launch(name: str, grid: int) -> None:
        Kernels(module, device.stream, {"source": source, "target": target}).launch(name, grid)

    names = ("stream_once", "stream") if written else ("stream",)
    grids = sorted({blocks, min(blocks, 4 * device.multiprocessors)})
    return [partial(launch, name, grid) for name in names for grid in grids]
