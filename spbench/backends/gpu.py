"""Our own kernels on a GPU of either vendor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from time import perf_counter
from typing import Any

from spbench.backends.job import Job, KernelInfo, Settings, Timer, fastest
from spbench.core.errors import UnsupportedError
from spbench.gpu import driver
from spbench.gpu.build import GpuBuilder
from spbench.gpu.clock import event_timer, stream_launches
from spbench.gpu.coo2csr import coo2csr_launch
from spbench.gpu.csr2coo import choose_algorithm, csr2coo_launch
from spbench.gpu.csr2csc import Transposer
from spbench.gpu.device import Buffer, Device, Transfers, open_device
from spbench.gpu.reduce import RowReduction, ScalarReduction
from spbench.ops.build import BuildProblem
from spbench.ops.conversions.coo2csr import Coo2csrProblem
from spbench.ops.conversions.csr2csc import Csr2cscProblem
from spbench.ops.csr2coo import Csr2cooProblem
from spbench.ops.reduce import ReduceProblem
from spbench.problems.problem import Traffic


def device_job(
    link: Transfers, call: Callable[[], object], download: Callable[[], Any], kernel: KernelInfo
) -> Job:
    """`call` queues the operation on the device's stream."""
    device = link.device
    timer = cache(partial(event_timer, device, call))  # a Python function's call needs none

    def fetch() -> Any:
        device.enter()
        call()
        device.finish()
        start = perf_counter()
        output = download()
        link.fetched = perf_counter() - start
        return output

    return Job(lambda count: timer()(count), fetch, kernel, link.seconds)


@cache
def _evictor(device: Device) -> Callable[[], None]:
    return stream_launches(device, 4 * device.l2_bytes, 0)[-1]


@dataclass(frozen=True)
class Gpu:
    vendor: driver.Vendor

    def device(self, settings: Settings) -> Device:
        return open_device(self.vendor, settings.device)

    def probe(self, settings: Settings) -> str:
        return f"{self.device(settings).name}, {self.vendor.compiler.version}"

    def prepare_csr2coo(self, problem: Csr2cooProblem, settings: Settings) -> Job:
        link, matrix, way = Transfers(self.device(settings)), problem.matrix, problem.algorithm
        way = choose_algorithm(matrix.shape[0], matrix.nnz) if way == "auto" else way
        out = Buffer(link.device, matrix.nnz, matrix.col_idx.dtype).fill(0xFF)
        launch = csr2coo_launch(link.device, link.send(matrix.row_ptr), out, matrix.base, way)
        kernel = KernelInfo(f"{launch.module.spec.name}:{way}", launch.module.origin)
        return device_job(link, launch, out.download, kernel)

    def prepare_reduce(self, problem: ReduceProblem, settings: Settings) -> Job:
        if problem.axis == "cols":
            raise UnsupportedError("the GPU kernels reduce to a scalar or per row, not per column")
        link = Transfers(self.device(settings))
        kind = ScalarReduction if problem.axis == "all" else RowReduction
        return self._job(link, kind(link, problem.matrix, problem.monoid))

    def prepare_build(self, problem: BuildProblem, settings: Settings) -> Job:
        link = Transfers(self.device(settings))
        task = problem.tuples, problem.dup, problem.target, problem.widths
        return self._job(link, GpuBuilder(link, *task))

    def prepare_coo2csr(self, problem: Coo2csrProblem, settings: Settings) -> Job:
        link, signature = Transfers(self.device(settings)), problem.signature
        out = Buffer(link.device, *signature.outputs["row_ptr"]).fill(0xFF)
        launch = coo2csr_launch(
            link.device, link.send(signature.inputs["row_idx"]), out, signature.base
        )
        kernel = KernelInfo(launch.module.spec.name, launch.module.origin)
        return device_job(link, launch, lambda: {"row_ptr": out.download()}, kernel)

    def prepare_csr2csc(self, problem: Csr2cscProblem, settings: Settings) -> Job:
        link = Transfers(self.device(settings))
        job = self._job(link, Transposer(link, problem.matrix, problem.numeric))
        return replace(job, fetch=lambda: problem.from_transpose(job.fetch()))

    def _job(
        self, link: Transfers, work: ScalarReduction | RowReduction | GpuBuilder | Transposer
    ) -> Job:
        kernel = KernelInfo(work.module.spec.name, work.module.origin)
        return device_job(link, work.run, work.result, kernel)

    def floor(self, traffic: Traffic, settings: Settings) -> Timer:
        device = self.device(settings)
        timer = partial(event_timer, device)
        return timer(fastest(stream_launches(device, *traffic), timer))

    def evictor(self, settings: Settings) -> Callable[[], None]:
        return _evictor(self.device(settings))


CUDA, HIP = Gpu(driver.CUDA), Gpu(driver.HIP)
