"""Our own kernels on a GPU of either vendor, and what the peers on a GPU share with them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from time import perf_counter
from typing import Any

from spbench.core.errors import UnsupportedError
from spbench.core.signature import Arrays
from spbench.core.types import Array
from spbench.kernels.backends import Implementation
from spbench.kernels.compiler.families import Family
from spbench.kernels.gpu import driver
from spbench.kernels.gpu.build import GpuBuilder
from spbench.kernels.gpu.callers import CALLERS
from spbench.kernels.gpu.clock import event_timer, stream_launches
from spbench.kernels.gpu.coo2csr import COO2CSR, coo2csr_launch
from spbench.kernels.gpu.csr2coo import CSR2COO, choose_algorithm, csr2coo_launch
from spbench.kernels.gpu.csr2csc import Transposer
from spbench.kernels.gpu.device import Buffer, Device, Transfers, open_device
from spbench.kernels.gpu.families import BUILD, REDUCE_ALL, REDUCE_ROWS, SORT, STREAM
from spbench.kernels.gpu.reduce import LineReduction, RowReduction, ScalarReduction
from spbench.kernels.gpu.reduce_cols import ColumnReduction
from spbench.kernels.gpu.sort_indices import SORT_INDICES, IndexSorter
from spbench.kernels.gpu.spmv import SPMV_CSR, CsrProduct
from spbench.kernels.job import Job, KernelInfo, Settings, Timer, Traffic, fastest
from spbench.kernels.requests import GPU_LAYOUT, Build, KernelCall, Product, Reduction, Request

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


_FAMILIES = (
    CSR2COO,
    COO2CSR,
    REDUCE_ALL,
    REDUCE_ROWS,
    SORT,
    SORT_INDICES,
    BUILD,
    SPMV_CSR,
    STREAM,
    CALLERS,
)
GPU_FAMILIES: dict[str, Family] = {family.name: family for family in _FAMILIES}


def device_job(
    transfers: Transfers,
    call: Callable[[], object],
    download: Callable[[], Any],
    kernel: KernelInfo,
) -> Job:
    """`call` queues the operation on the device's stream."""
    device = transfers.device
    # The timer is made late, because a call from a Python function needs none.
    timer = cache(partial(event_timer, device, call))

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


def _job(
    transfers: Transfers,
    work: ScalarReduction | LineReduction | IndexSorter | GpuBuilder | Transposer,
) -> Job:
    kernel = KernelInfo(work.module.spec.name, work.module.origin)
    return device_job(transfers, work.run, work.result, kernel)


def _build(request: Build, transfers: Transfers) -> Job:
    builder = GpuBuilder(transfers, request.tuples, request.dup, request.target, request.widths)
    return _job(transfers, builder)


def _reduce(request: Reduction, transfers: Transfers) -> Job:
    if request.axis == "all":
        return _job(transfers, ScalarReduction(transfers, request.matrix, request.monoid))
    reduction = RowReduction if request.axis == "rows" else ColumnReduction
    return _job(transfers, reduction(transfers, request.matrix, request.monoid))


def _csr2coo(request: KernelCall, transfers: Transfers) -> Job:
    arguments, device = request.arguments, transfers.device
    algorithm = arguments.choices.get("algorithm")
    algorithm = algorithm or choose_algorithm(arguments.shape[0], arguments.nnz)
    row_ptr = transfers.send(arguments.inputs["row_ptr"])
    row_idx = output_buffer(request, device, "row_idx")
    launch = csr2coo_launch(device, row_ptr, row_idx, arguments.base, algorithm)
    kernel = KernelInfo(f"{launch.module.spec.name}:{algorithm}", launch.module.origin)
    return device_job(transfers, launch, lambda: {"row_idx": row_idx.download()}, kernel)


def _coo2csr(request: KernelCall, transfers: Transfers) -> Job:
    arguments, device = request.arguments, transfers.device
    row_idx = transfers.send(arguments.inputs["row_idx"])
    row_ptr = output_buffer(request, device, "row_ptr")
    launch = coo2csr_launch(device, row_idx, row_ptr, arguments.base)
    kernel = KernelInfo(launch.module.spec.name, launch.module.origin)
    return device_job(transfers, launch, lambda: {"row_ptr": row_ptr.download()}, kernel)


def _csr2csc(request: KernelCall, transfers: Transfers) -> Job:
    return _job(transfers, Transposer(transfers, request.arguments))


def _spmv(request: Product, transfers: Transfers) -> Job:
    require_layout(request)
    arguments, product = request.arguments, DeviceProduct(request, transfers)
    factors = {name: transfers.send(arguments.inputs[name]) for name in ("alpha", "beta")}
    work = CsrProduct(product.inputs | factors, product.y, arguments.base)
    kernel = KernelInfo(work.module.spec.name, work.module.origin)
    return product.updating(device_job(transfers, work.run, product.download, kernel))


def _sort(request: KernelCall, transfers: Transfers) -> Job:
    arguments = request.arguments
    outputs = {name: output_buffer(request, transfers.device, name) for name in arguments.outputs}
    return _job(transfers, IndexSorter(transfers, arguments, outputs))


_Prepare = Callable[[Any, Transfers], Job]
_OPERATIONS: dict[str, _Prepare] = {
    "build": _build,
    "reduce": _reduce,
    "csr2coo": _csr2coo,
    "coo2csr": _coo2csr,
    "csr2csc": _csr2csc,
    "spmv": _spmv,
    "coosort": _sort,
    "csrsort": _sort,
}


@cache
def _device_evictor(device: Device) -> Callable[[], None]:
    return stream_launches(device, 4 * device.l2_bytes, 0)[-1]


class Gpu(Implementation):
    """The operations above, on one vendor's devices."""

    def __init__(self, vendor: driver.Vendor) -> None:
        super().__init__(self._probe, self._floor, self._evictor)
        self.vendor = vendor
        for name, prepare in _OPERATIONS.items():
            self.implements(name)(partial(self._on_device, prepare))

    def device(self, settings: Settings) -> Device:
        return open_device(self.vendor, settings.device)

    def _on_device(self, prepare: _Prepare, request: Request, settings: Settings) -> Job:
        return prepare(request, Transfers(self.device(settings)))

    def _probe(self, settings: Settings) -> str:
        return f"{self.device(settings).name}, {self.vendor.compiler.version}"

    def _floor(self, traffic: Traffic, settings: Settings, inputs: Sequence[Array]) -> Timer:
        device = self.device(settings)
        timer = partial(event_timer, device)
        return timer(fastest(stream_launches(device, *traffic), timer))

    def _evictor(self, settings: Settings) -> Callable[[], None]:
        return _device_evictor(self.device(settings))


CUDA = Gpu(driver.CUDA)
HIP = Gpu(driver.HIP)


def device_of(backend_name: str, settings: Settings) -> Device:
    return {"cuda": CUDA, "hip": HIP}[backend_name].device(settings)
