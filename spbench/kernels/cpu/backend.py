"""Our own kernels on the CPU."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import repeat
from time import perf_counter
from typing import Any

import numpy as np

from spbench.core.algebra import set_empty_total
from spbench.core.matrix import Csr, Vector
from spbench.core.operations import CONVERSIONS
from spbench.core.processor import largest_cache
from spbench.core.types import Array, type_of
from spbench.kernels.backends import Implementation
from spbench.kernels.compiler.families import product_family
from spbench.kernels.compiler.library import check, current_isa
from spbench.kernels.compiler.lookup import Kernel
from spbench.kernels.compiler.spec import Spec
from spbench.kernels.cpu import spgemm
from spbench.kernels.cpu.build import Builder
from spbench.kernels.cpu.call import Call, handle_for
from spbench.kernels.cpu.conversion import aligned_empty, conversion_call
from spbench.kernels.cpu.plan import TupleOrder
from spbench.kernels.cpu.reduce import empty_result, reduce_call, result_length
from spbench.kernels.cpu.stream import stream_calls, stream_calls_on
from spbench.kernels.job import (
    Job,
    KernelInfo,
    Settings,
    Timer,
    Traffic,
    fastest,
    host_timer,
    updating_job,
)
from spbench.kernels.requests import Build, KernelCall, Product, Reduction

_LARGE_INPUT = 1 << 27
"""From so many bytes on the floor reads the input itself, in a call for each array. A copy would
take much memory, and the further calls take no time to speak of."""
_LARGE_SINGLE_INPUT = 1 << 23
"""One array takes only one call, and so is read from fewer bytes on. A copy may lie in slower or
faster memory than the input does."""
_POISON = 0xA5
"""Fills a conversion's outputs, so that an element that its kernel skips is caught."""


def _probe(settings: Settings) -> str:
    return f"{current_isa()} kernels"


def _kernel_timer(kernel: Callable[[], int]) -> Timer:
    """It puts no Python frame around the kernel, as a peer's routine has none."""

    def run(count: int) -> float:
        start = perf_counter()
        for _ in repeat(None, count):
            if status := kernel():
                check(status)
        return perf_counter() - start

    return run


def _timer(call: Call) -> Timer:
    return _kernel_timer(call.status)


def _joint_timer(calls: Sequence[Call]) -> Timer:
    def call_all() -> None:
        for call in calls:
            call()

    return host_timer(call_all)


def _floor(traffic: Traffic, settings: Settings, inputs: Sequence[Array]) -> Timer:
    large = _LARGE_SINGLE_INPUT if len(inputs) == 1 else _LARGE_INPUT
    if not inputs or traffic.read < large:
        return _timer(fastest(stream_calls(*traffic, settings.threads), _timer))
    return _joint_timer(
        fastest(stream_calls_on(inputs, traffic.written, settings.threads), _joint_timer)
    )


@cache
def _evictor(settings: Settings) -> Callable[[], None]:
    """Reads several times the largest cache, on the threads that the operation uses."""
    return stream_calls(max(4 * largest_cache(), 128 << 20), 0, settings.threads)[0]


C = Implementation(_probe, _floor, _evictor)


def _kernel_info(kernel: Kernel) -> KernelInfo:
    return KernelInfo(kernel.name, kernel.origin)


def _job(call: Call, output: Any) -> Job:
    def fetch() -> Any:
        call()
        return output

    return Job(_timer(call), fetch, _kernel_info(call.kernel))


@C.implements("reduce")
def _reduce(request: Reduction, settings: Settings) -> Job:
    matrix, monoid, axis = request.matrix, request.monoid, request.axis
    out = empty_result(result_length(matrix, axis), monoid)
    call = reduce_call(matrix, monoid, axis, out, settings.threads, settings.jit)

    def fetch() -> Vector:
        call()
        if axis == "all" and not matrix.nnz:
            set_empty_total(out.values, monoid)
        return out

    return Job(_timer(call), fetch, _kernel_info(call.kernel))


@C.implements("build")
def _build(request: Build, settings: Settings) -> Job:
    builder = Builder(
        request.tuples, request.dup, request.target, request.widths, settings.threads, settings.jit
    )
    builder.run()  # Only a run tells the method.
    kernel = replace(_kernel_info(builder.kernel), method=builder.method)
    return Job(host_timer(builder.run), builder.matrix, kernel)


@C.implements("rebuild")
def _rebuild(request: Build, settings: Settings) -> Job:
    tuples, dup, target, threads = request.tuples, request.dup, request.target, settings.threads
    make_plan = partial(TupleOrder, tuples, request.widths, threads)
    order = make_plan()
    out = np.empty(order.nnz, target.dtype)
    out.view(np.uint8).fill(_POISON)
    kernel, fold = order.folder(dup, type_of(tuples.values.dtype), target, settings.jit, tuples)
    timer = _kernel_timer(partial(fold, handle_for(threads), tuples.values, out))

    def fetch() -> Csr:
        timer(1)
        return order.matrix(out)

    builder = Builder(tuples, dup, target, request.widths, threads, settings.jit)
    job = Job(timer, fetch, _kernel_info(kernel))
    return replace(
        job, run_conversion=host_timer(make_plan), run_without_plan=host_timer(builder.run)
    )


@C.implements(*CONVERSIONS)
def _conversion(request: KernelCall, settings: Settings) -> Job:
    outputs = {name: aligned_empty(*slot) for name, slot in request.arguments.outputs.items()}
    for array in outputs.values():
        array.view(np.uint8).fill(_POISON)
    return _job(conversion_call(request.arguments, outputs, settings.threads), outputs)


@C.implements("spmv", "spmm")
def _product(request: Product, settings: Settings) -> Job:
    arguments, y = request.arguments, request.fresh_y()
    arrays = {name: array for name, array in arguments.inputs.items() if name != "y"}
    numbers = {"base": arguments.base, **arguments.numbers, "nrhs": request.nrhs}
    family, source = product_family(request.op, request.layout), type_of(y.dtype)
    block: dict[str, Any] = {**arrays, **numbers, "out_y": y}
    call = Call(Spec(family, source=source, widths=arguments.widths), settings.threads, **block)
    timer, kernel = _timer(call), _kernel_info(call.kernel)
    return updating_job(Job(timer, partial(timer, 1), kernel), y, request.fresh_y)


@C.implements("spgemm")
def _spgemm(request: KernelCall, settings: Settings) -> Job:
    """Both steps are timed, with the allocation between them, as each peer's are."""
    a, b = request.factors
    call = partial(spgemm.multiply, a, b, handle_for(settings.threads))
    kernel = _kernel_info(spgemm.kernel_for(a.values.dtype, a.widths, current_isa()))
    return Job(host_timer(call), lambda: call()[0].arrays, kernel, allocates=True)
