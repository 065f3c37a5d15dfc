"""Calls a plugin on arrays in a GPU's memory, and times it by events on our stream."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from math import prod
from time import perf_counter
from typing import Any

import numpy as np

from spbench.bench.plugins.problem import (
    GARBAGE,
    POISON,
    Kernels,
    Stream,
    checkable,
    describe,
    starting_values,
)
from spbench.core.errors import CrashError, KernelError
from spbench.core.signature import Arguments, Arrays, Slot
from spbench.core.types import Array
from spbench.kernels.gpu.backend import device_of
from spbench.kernels.gpu.clock import event_timer
from spbench.kernels.gpu.device import Device
from spbench.kernels.gpu.driver import DriverError, ffi
from spbench.kernels.gpu.memory import Buffer
from spbench.kernels.job import Settings, Timer

_ZONE_BYTES = 4096
"""What a block of 256 threads writes with 16-byte stores. It also keeps the driver's alignment."""
_AROUND_INPUTS = 0xFF
"""It reads as NaN or -1, so a value from outside an input is likely to spoil the result."""
_ON_THE_HOST = "alpha", "beta"
"""A kernel takes these by value, and the vendors' libraries read them on the host."""


class _ZonedBuffer(Buffer):
    """An array between two guard zones, which show whether a kernel wrote outside it.

    An input is not marked as read-only, since PyTorch refuses such arrays.
    """

    def __init__(self, device: Device, slot: Slot, label: str) -> None:
        super().__init__(device, 0, slot.dtype)
        self._label = label
        self._whole = Buffer(device, slot.nbytes + 2 * _ZONE_BYTES)
        if slot.size:  # The array interface requires a null address for an empty array.
            self.address = self._whole.address + _ZONE_BYTES
            self.size = slot.size

    def fill(self, byte: int) -> "_ZonedBuffer":
        self._whole.fill(byte)
        self._zone_byte = byte
        return self

    def upload(self, array: Array) -> None:
        if self.nbytes:
            source = ffi.from_buffer(np.ascontiguousarray(array))
            self.device.vendor.call("upload", self.address, source, self.nbytes)

    def require_intact_zones(self) -> None:
        for place, offset in (("before the start", 0), ("past the end", _ZONE_BYTES + self.nbytes)):
            if (self._whole.download(_ZONE_BYTES, offset) != self._zone_byte).any():
                raise KernelError(f"the plugin wrote {place} of {self._label}")


def _downloaded(device: Device, name: str, array: Any) -> Array:
    """An output on the device, which may be one that the plugin allocated."""
    interface = getattr(array, "__cuda_array_interface__", None)
    if interface is None:
        raise KernelError(
            f"what the plugin returned as {name} is not on the GPU: it has no "
            "__cuda_array_interface__"
        )
    shape, dtype = interface["shape"], np.dtype(interface["typestr"])
    is_dense = prod(shape) <= 1 or tuple(interface.get("strides") or ()) in ((), (dtype.itemsize,))
    if len(shape) > 1 or not is_dense:
        raise KernelError(f"what the plugin returned as {name} is not a contiguous 1-D array")
    copy = np.empty(prod(shape), dtype)
    if copy.nbytes:
        device.vendor.call("download", ffi.from_buffer(copy), interface["data"][0], copy.nbytes)
    return copy


class GpuJob:
    def __init__(self, kernels: Kernels, arguments: Arguments, settings: Settings) -> None:
        # Like our own build on a GPU, a plugin's gets its outputs reserved outside the clock.
        signature = replace(arguments.signature, allocates=False)
        self._arguments = arguments = replace(arguments, signature=signature)
        self._device = device = device_of(kernels.runs_on, settings)
        self._outputs = {
            name: _ZonedBuffer(device, slot, f"output.{name}").fill(POISON)
            for name, slot in arguments.outputs.items()
        }
        self._inputs = {
            name: _ZonedBuffer(device, Slot(len(array), array.dtype), f"input.{name}")
            for name, array in arguments.inputs.items()
            if name not in (*_ON_THE_HOST, *signature.updated)
        }
        self._sending_seconds, self._fetching_seconds = self._send(), 0.0
        inputs = {**arguments.inputs, **self._inputs}
        described = describe(arguments, inputs, self._outputs, settings.threads)
        described.stream = Stream(device.stream_number)
        described.device = device.number
        start = perf_counter()
        with self._awaited():
            self._bound = kernels.bind(described, arguments, self._outputs)
        self.prepare_seconds = perf_counter() - start

    def _send(self) -> float:
        for name, buffer in self._inputs.items():
            buffer.fill(_AROUND_INPUTS)
            # The first touch of each shared page is slow, and is no part of a transfer.
            self._arguments.inputs[name][:: mmap.PAGESIZE // buffer.dtype.itemsize].copy()
        self._device.finish()
        start = perf_counter()
        for name, buffer in self._inputs.items():
            buffer.upload(self._arguments.inputs[name])
        self._restore()
        self._device.finish()
        return perf_counter() - start

    def _restore(self) -> None:
        for name, array in starting_values(self._arguments).items():
            self._outputs[name].upload(array)

    @contextmanager
    def _awaited(self) -> Iterator[None]:
        """Waits for the plugin's work. A kernel's fault shows only then, and every later call of
        the process fails too. So it is a crash, whatever error the plugin has made of it."""
        try:
            self._device.enter()
            yield
        finally:
            try:
                self._device.finish()
            except DriverError as error:
                raise CrashError(f"a kernel faulted on the GPU: {error}") from None

    @cached_property
    def _timer(self) -> Timer:
        return event_timer(self._device, self._bound.call)

    def run(self, count: int, core: int) -> float:
        with self._awaited():
            return self._timer(count)

    def fetch(self, garbage: int = POISON) -> Arrays:
        with self._awaited():
            for buffer in self._outputs.values():
                buffer.fill(garbage)
            self._restore()
            outputs = self._bound.fetch()
        start = perf_counter()
        arrays = {name: _downloaded(self._device, name, array) for name, array in outputs.items()}
        self._fetching_seconds = perf_counter() - start
        self._require_no_stray_writes()
        return checkable(self._arguments, arrays)

    def _require_no_stray_writes(self) -> None:
        for buffer in (*self._outputs.values(), *self._inputs.values()):
            buffer.require_intact_zones()
        for name, buffer in self._inputs.items():
            sent = np.ascontiguousarray(self._arguments.inputs[name])
            if not np.array_equal(buffer.download().view(np.uint8), sent.view(np.uint8)):
                raise KernelError(f"the plugin changed input.{name}")

    def transfer_seconds(self) -> float:
        return self._sending_seconds + self._fetching_seconds

    def free(self) -> None:
        with self._awaited():
            self._bound.free()


def examine_on_gpu(kernels: Kernels, arguments: Arguments, settings: Settings) -> list[Arrays]:
    """The outputs of several calls, each of which starts from other garbage."""
    job = GpuJob(kernels, arguments, settings)
    try:
        return [job.fetch(byte) for byte in GARBAGE]
    finally:
        job.free()
