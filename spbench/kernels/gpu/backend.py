"""Our own kernels as a back end, on a GPU of either vendor."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np

from spbench.core.algebra import Monoid, reads
from spbench.core.errors import UnsupportedError
from spbench.core.matrix import Coo, Csr, Vector, require_plan_size, require_row_pointers
from spbench.core.signature import Arrays
from spbench.core.types import Array
from spbench.kernels.backends import Implementation
from spbench.kernels.compiler.families import Family
from spbench.kernels.gpu import driver, reduce
from spbench.kernels.gpu.buckets import BUCKETS
from spbench.kernels.gpu.build import BUILD, build, build_module, moving, transposed, tuples_of
from spbench.kernels.gpu.check import CHECK, CHECK_ROWS
from spbench.kernels.gpu.clock import STREAM, event_timer, stream_launches
from spbench.kernels.gpu.coo2csr import COO2CSR, compress_rows, coo2csr_module
from spbench.kernels.gpu.csr2coo import CSR2COO, choose_algorithm, csr2coo_module, expand_rows
from spbench.kernels.gpu.device import Device, open_device
from spbench.kernels.gpu.jobs import DeviceProduct, device_job, output_buffer, require_layout
from spbench.kernels.gpu.matrix import DeviceCsr, DeviceTuples
from spbench.kernels.gpu.memory import Buffer, Region, Transfers, download
from spbench.kernels.gpu.module import Module
from spbench.kernels.gpu.plan import REBUILD, DevicePlan
from spbench.kernels.gpu.queue import NOT_FINITE, Queue, acquire
from spbench.kernels.gpu.results import DeviceArray, DeviceVector
from spbench.kernels.gpu.sort import SORT
from spbench.kernels.gpu.sort_indices import SORT_INDICES, sort_indices, sort_indices_module
from spbench.kernels.gpu.spmv import SPMV_CSR, multiply, spmv_module
from spbench.kernels.job import Job, KernelInfo, Settings, Timer, Traffic, fastest
from spbench.kernels.requests import Build, KernelCall, Product, Reduction, Request

T = TypeVar("T")
_FAMILIES = (
    *(CSR2COO, COO2CSR, reduce.REDUCE_ALL, reduce.REDUCE_ROWS, reduce.SCATTER_REDUCE),
    *(SORT, SORT_INDICES, BUCKETS, BUILD, REBUILD, SPMV_CSR, STREAM, CHECK, CHECK_ROWS),
)
GPU_FAMILIES: dict[str, Family] = {family.name: family for family in _FAMILIES}


def _poisoned(queue: Queue, size: int, dtype: np.dtype[Any]) -> Region:
    """The pool's memory may hold an earlier, right result, which would hide a skipped element."""
    result = DeviceArray(queue, size, dtype)
    queue.fill(result, 0xFF)
    return result


def _run(device: Device, work: Callable[[Queue], T], new_result: Any = DeviceArray) -> T:
    with acquire(device, device.stream_number, new_result) as queue:
        return work(queue)


def _job(
    transfers: Transfers,
    module: Module,
    work: Callable[[Queue], T],
    fetch: Callable[[T], Any],
    waits: bool = False,
    algorithm: str = "",
) -> Job:
    """`work` is what a Python function queues too. `fetch` brings what it returns to the host."""
    device, outputs = transfers.device, []
    kernel = KernelInfo(module.spec.name + (algorithm and f":{algorithm}"), module.origin)

    def call_to_verify() -> None:
        outputs.append(_run(device, work, _poisoned))
        _run(device, Queue.wait)

    verified = device_job(transfers, call_to_verify, lambda: fetch(outputs.pop()), kernel)
    timed = device_job(transfers, partial(_run, device, work), tuple, kernel, waits)
    return replace(verified, run=timed.run)


def _sent_tuples(transfers: Transfers, tuples: Coo) -> DeviceTuples:
    rows, cols, values = map(transfers.send, (tuples.rows, tuples.cols, tuples.values))
    return DeviceTuples(tuples.shape, rows, cols, values, tuples.base)


def _fetched_csr(device: Device, matrix: DeviceCsr) -> Csr:
    row_ptr, col_idx, values = (download(device, array) for array in matrix[1:4])
    return Csr(matrix.shape, row_ptr, col_idx, values, matrix.base)


def _build(request: Build, transfers: Transfers) -> Job:
    require_row_pointers(request.tuples.shape, request.widths)
    device, tuples = transfers.device, _sent_tuples(transfers, request.tuples)
    arguments = tuples, request.dup, request.target, request.widths
    module, fetch = build_module(device, *arguments), partial(_fetched_csr, device)
    return _job(transfers, module, lambda queue: build(queue, *arguments), fetch, waits=True)


def _rebuild(request: Build, transfers: Transfers) -> Job:
    dup, target, widths = request.dup, request.target, request.widths
    if reads(dup, "i") or reads(dup, "j"):
        raise UnsupportedError("a plan on a GPU cannot give a map the position of an entry")
    require_plan_size(request.tuples.count)
    require_row_pointers(request.tuples.shape, widths)
    device, tuples = transfers.device, _sent_tuples(transfers, request.tuples)
    shape, rows, cols, values, base = tuples
    make_plan = partial(
        _run, device, lambda queue: DevicePlan(queue, shape, rows, cols, widths, base)
    )
    plan = make_plan()
    out = Buffer(device, plan.nnz, target.dtype).fill(0xFF)
    job = _job(
        transfers,
        plan.module(values, dup, target),
        lambda queue: plan.fold(queue, values, dup, target, out),
        lambda _: _fetched_csr(device, DeviceCsr(shape, plan.row_ptr, plan.col_idx, out, base)),
    )
    without_plan = partial(_run, device, lambda queue: build(queue, tuples, dup, target, widths))
    return replace(
        job,
        run_conversion=event_timer(device, make_plan, waits=True),
        run_without_plan=event_timer(device, without_plan, waits=True),
    )


def _reduce_to_scalar(transfers: Transfers, matrix: DeviceCsr, monoid: Monoid) -> Job:
    device = transfers.device
    has_positions = reads(monoid, "i") or reads(monoid, "j")
    widths = (matrix.row_ptr.itemsize, matrix.col_idx.itemsize) if has_positions else ()
    states = Buffer(device, reduce.ScalarReduction.state_bytes(device))
    reduction = _run(
        device, lambda queue: reduce.ScalarReduction(queue, matrix.values, monoid, states, *widths)
    )

    def work(queue: Queue) -> None:
        reduction.run(queue, **reduce.positions_of(queue, matrix, monoid))

    def fetch(queue: Queue) -> Vector:
        reduction.send(queue)
        queue.wait()
        return Vector(reduction.total(queue), np.ones(1, bool))

    return _job(transfers, reduction.module, work, lambda _: _run(device, fetch))


def _reduce(request: Reduction, transfers: Transfers) -> Job:
    device, monoid, given = transfers.device, request.monoid, request.matrix

    def sent(array: Array, is_read: bool) -> Region:
        return transfers.send(array) if is_read else Region(0, len(array), array.dtype)

    row_ptr = sent(given.row_ptr, request.axis != "all" or reads(monoid, "i"))
    col_idx = sent(given.col_idx, request.axis == "cols" or reads(monoid, "j"))
    matrix = DeviceCsr(given.shape, row_ptr, col_idx, transfers.send(given.values), given.base)
    if request.axis == "all":
        return _reduce_to_scalar(transfers, matrix, monoid)
    scatters = reduce.can_scatter(monoid, given.nnz, given.shape[1])

    def per_row(queue: Queue) -> DeviceVector:
        positions = reduce.positions_of(queue, matrix, monoid)
        return reduce.reduce_rows(queue, matrix, monoid, True, **positions)

    def per_column(queue: Queue) -> DeviceVector:
        if scatters:
            entries = col_idx, matrix.values, given.shape[1]
            vector = reduce.scatter_reduce(queue, *entries, monoid, base=given.base)
            if not queue.wait() & NOT_FINITE:
                return vector
        columns = transposed(queue, matrix)
        positions = {"row_idx": columns.col_idx}
        if reads(monoid, "j"):
            positions["col_idx"] = tuples_of(queue, columns).rows
        return reduce.reduce_rows(queue, columns, monoid, True, **positions)

    def fetch(vector: DeviceVector) -> Vector:
        return Vector(download(device, vector.values), download(device, vector.present))

    if request.axis == "rows":
        return _job(transfers, reduce.rows_module(device, matrix, monoid), per_row, fetch)
    if scatters:
        module = reduce.scatter_module(device, col_idx, matrix.values, monoid)
    else:
        module = reduce.rows_module(device, matrix, monoid)
    return _job(transfers, module, per_column, fetch, waits=True)


def _csr2coo(request: KernelCall, transfers: Transfers) -> Job:
    arguments, device = request.arguments, transfers.device
    algorithm = arguments.choices.get("algorithm")
    algorithm = algorithm or choose_algorithm(arguments.shape[0], arguments.nnz)
    row_ptr = transfers.send(arguments.inputs["row_ptr"])
    row_idx = output_buffer(request, device, "row_idx")
    return _job(
        transfers,
        csr2coo_module(device, row_ptr, row_idx),
        lambda queue: expand_rows(queue, row_ptr, row_idx, arguments.base, algorithm),
        lambda _: {"row_idx": row_idx.download()},
        algorithm=algorithm,
    )


def _coo2csr(request: KernelCall, transfers: Transfers) -> Job:
    arguments, device = request.arguments, transfers.device
    row_idx = transfers.send(arguments.inputs["row_idx"])
    row_ptr = output_buffer(request, device, "row_ptr")
    return _job(
        transfers,
        coo2csr_module(device, row_idx, row_ptr),
        lambda queue: compress_rows(queue, row_idx, row_ptr, arguments.base),
        lambda _: {"row_ptr": row_ptr.download()},
    )


def _csr2csc(request: KernelCall, transfers: Transfers) -> Job:
    """The sort always moves a value, so a pattern gets one byte for each entry."""
    arguments, device = request.arguments, transfers.device
    sent = {name: transfers.send(array) for name, array in arguments.inputs.items()}
    values = sent["values"] if "values" in sent else Buffer(device, arguments.nnz).fill(0)
    matrix = DeviceCsr(arguments.shape, sent["row_ptr"], sent["col_idx"], values, arguments.base)
    like = DeviceTuples(matrix.shape[::-1], matrix.col_idx, matrix.col_idx, values)

    def fetch(result: DeviceCsr) -> Arrays:
        arrays = _fetched_csr(device, result).arrays.values()
        return dict(zip(arguments.outputs, arrays, strict=False))

    module = build_module(device, like, *moving(values.dtype), arguments.widths)
    return _job(transfers, module, lambda queue: transposed(queue, matrix), fetch, waits=True)


def _spmv(request: Product, transfers: Transfers) -> Job:
    require_layout(request)
    arguments, product = request.arguments, DeviceProduct(request, transfers)
    row_ptr, col_idx, values, x = product.inputs.values()
    matrix = DeviceCsr(arguments.shape, row_ptr, col_idx, values, arguments.base)
    alpha, beta = (arguments.inputs[name].item() for name in ("alpha", "beta"))
    job = _job(
        transfers,
        spmv_module(transfers.device, matrix),
        lambda queue: multiply(queue, matrix, x, product.y, alpha, beta),
        lambda _: product.download(),
    )
    return product.updating(job)


def _sort(request: KernelCall, transfers: Transfers) -> Job:
    """It takes the arguments of coosort or csrsort."""
    arguments, device, widths = request.arguments, transfers.device, request.arguments.widths
    sent = {name: transfers.send(array) for name, array in arguments.inputs.items()}
    outputs = {name: output_buffer(request, device, name) for name in arguments.outputs}
    shape, cols, base = arguments.shape, sent["col_idx"], arguments.base

    def work(queue: Queue) -> None:
        if "row_ptr" in sent:
            rows = tuples_of(queue, DeviceCsr(shape, sent["row_ptr"], cols, cols, base)).rows
        else:
            rows = sent["row_idx"]
        sort_indices(queue, shape, rows, cols, dict(outputs), base)

    def fetch(_: None) -> Arrays:
        return {name: buffer.download() for name, buffer in outputs.items()}

    module = sort_indices_module(device, shape, widths.ptr, widths.index)
    return _job(transfers, module, work, fetch, waits=True)


_Prepare = Callable[[Any, Transfers], Job]
_OPERATIONS: dict[str, _Prepare] = {
    "build": _build,
    "rebuild": _rebuild,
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
