"""Our own kernels on the CPU."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import repeat
from pathlib import Path
from time import perf_counter
from typing import Any

from spbench.backends.job import Job, KernelInfo, Settings, Timer, fastest, host_timer, writing_job
from spbench.compiler.library import check, current_isa
from spbench.core.matrix import Coo
from spbench.cpu.build import Builder
from spbench.cpu.call import Call
from spbench.cpu.conversion import blank, conversion_call
from spbench.cpu.csr2coo import csr2coo_call
from spbench.cpu.reduce import empty_result, reduce_call
from spbench.cpu.stream import stream_calls
from spbench.files.reading import read_stored
from spbench.files.writing import write_matrix
from spbench.ops.build import BuildProblem
from spbench.ops.csr2coo import Csr2cooProblem
from spbench.ops.read import ReadProblem
from spbench.ops.reduce import ReduceProblem
from spbench.ops.write import WriteProblem
from spbench.problems.conversion import Conversion
from spbench.problems.problem import Traffic


def probe(settings: Settings) -> str:
    return f"{current_isa()} kernels"


def _info(call: Call) -> KernelInfo:
    return KernelInfo(call.kernel.name, call.kernel.origin)


def _timer(call: Call) -> Timer:
    """With no Python frame around the kernel, as a peer's routine has none."""

    def run(count: int) -> float:
        kernel, start = call.unchecked, perf_counter()
        for _ in repeat(None, count):
            if status := kernel():
                check(status)
        return perf_counter() - start

    return run


def _job(call: Call, output: Any) -> Job:
    def fetch() -> Any:
        call()
        return output

    return Job(_timer(call), fetch, _info(call))


def prepare_csr2coo(problem: Csr2cooProblem, settings: Settings) -> Job:
    matrix, out = problem.matrix, problem.blank_output()
    return _job(csr2coo_call(matrix.row_ptr, out, matrix.base, settings.threads), out)


def prepare_reduce(problem: ReduceProblem, settings: Settings) -> Job:
    task = problem.matrix, problem.monoid, problem.axis
    out = empty_result(*task)
    return _job(reduce_call(*task, out, settings.threads, settings.jit), out)


def prepare_build(problem: BuildProblem, settings: Settings) -> Job:
    task = problem.tuples, problem.dup, problem.target, problem.widths
    builder = Builder(*task, settings.threads, settings.jit)
    return Job(host_timer(builder.run), builder.matrix, _info(builder.call))


def prepare_conversion(problem: Conversion, settings: Settings) -> Job:
    given = problem.signature
    out = {name: blank(*slot) for name, slot in given.outputs.items()}
    numbers = {"base": given.base} | {name: int(value) for name, value in given.facts.items()}
    call = conversion_call(
        problem.op, given.shape, given.widths, given.inputs, out, settings.threads, **numbers
    )
    return _job(call, out)


def prepare_read(problem: ReadProblem, settings: Settings) -> Job:
    reading = replace(problem.reading, threads=settings.threads)

    def call() -> Coo:
        return read_stored(problem.path, reading).tuples

    return Job(host_timer(call), call, KernelInfo(f"read_{problem.stored.format}", "prebuilt"))


def prepare_write(problem: WriteProblem, settings: Settings) -> Job:
    call = partial(write_matrix, problem.path, problem.stored.tuples, settings.threads)
    return writing_job(problem.path, call, KernelInfo("write_mtx", "prebuilt"))


def floor(traffic: Traffic, settings: Settings) -> Timer:
    return _timer(fastest(stream_calls(*traffic, settings.threads), _timer))


@cache
def largest_cache() -> int:
    files = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max((int(each.read_text().rstrip("K\n")) << 10 for each in files), default=0)


@cache
def evictor(settings: Settings) -> Callable[[], None]:
    """Reads several times the largest cache, on the threads that the operation uses."""
    return stream_calls(max(4 * largest_cache(), 128 << 20), 0, settings.threads)[0]
