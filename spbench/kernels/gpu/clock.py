"""Timing by device events, and the streaming kernel behind the device's floor."""

from collections.abc import Callable
from itertools import repeat
from time import perf_counter

from spbench.kernels.compiler.rtc import THREADS
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.gpu.device import Buffer, Device
from spbench.kernels.gpu.families import STREAM
from spbench.kernels.gpu.module import NOTHING, BlockValues, Launch, load, parts

_LEAST_DELAY, _LONGEST_DELAY = 50e-6, 4e-3
_BLOCK_BYTES = 64 * THREADS


def event_timer(device: Device, call: Callable[[], object]) -> Callable[[int], float]:
    """Python queues a call more slowly than a GPU runs a short one. So a kernel that only waits
    goes ahead of the first event, for as long as the host took to queue the calls last time."""
    vendor, (start, stop), module = device.vendor, device.events, load(device, Spec(STREAM))
    queueing = 0.0

    def run(count: int) -> float:
        nonlocal queueing
        device.enter()
        ticks = int(min(_LEAST_DELAY + count * queueing, _LONGEST_DELAY) * device.ticks_per_second)
        wait: BlockValues = {"source": NOTHING, "target": NOTHING, "ticks": ticks}
        Launch(module, "delay", 1, device.wave, wait)()
        vendor.call("record", start, device.stream)
        began = perf_counter()
        for _ in repeat(None, count):
            call()
        queueing = (perf_counter() - began) / count
        vendor.call("record", stop, device.stream)
        device.finish()
        return float(vendor.result("elapsed", start, stop)) / 1e3

    return run


def stream_launches(device: Device, read: int, written: int) -> list[Launch]:
    """Launches that read and write so many bytes, with each kind of store and of grid."""
    source, target = (Buffer(device, parts(size, 16) * 16).fill(1) for size in (read, written))
    given: BlockValues = {"source": source, "target": target, "ticks": 0}
    blocks, module = max(1, parts(max(read, written), _BLOCK_BYTES)), load(device, Spec(STREAM))
    kernels = ("stream_once", "stream") if written else ("stream",)
    grids = sorted({blocks, min(blocks, 4 * device.multiprocessors)})
    return [Launch(module, name, grid, THREADS, given) for name in kernels for grid in grids]
