"""Calls a plugin on arrays in the host's memory."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from time import perf_counter

import numpy as np

from spbench.bench.plugins.guarded import guarded
from spbench.bench.plugins.problem import (
    GARBAGE,
    POISON,
    Kernels,
    checkable,
    describe,
    starting_values,
)
from spbench.bench.plugins.shared import Place
from spbench.core.errors import KernelError
from spbench.core.signature import Arguments, Arrays, Slot
from spbench.core.types import Array
from spbench.kernels.job import host_timer


def _restore(arguments: Arguments, outputs: Arrays) -> None:
    for name, array in starting_values(arguments).items():
        outputs[name][:] = array


def _move_to(core: int) -> None:
    """Cores differ in speed and in what their caches hold, and a process tends to stay on its own.
    The mask is restored at once, so a plugin's threads may go anywhere."""
    if core >= 0 and core in (allowed := os.sched_getaffinity(0)):
        os.sched_setaffinity(0, {core})
        os.sched_setaffinity(0, allowed)


class CpuJob:
    def __init__(
        self, kernels: Kernels, arguments: Arguments, written: Mapping[Place, Array], threads: int
    ) -> None:
        """`written` has the bytes of each output, with their guard."""
        self._arguments, self._written = arguments, written
        self._outputs = {place.name: place.array_in(raw) for place, raw in written.items()}
        described = describe(arguments, arguments.inputs, self._outputs, threads)
        start = perf_counter()
        self._bound = kernels.bind(described, arguments, self._outputs)
        self.prepare_seconds = perf_counter() - start

    def run(self, count: int, core: int) -> float:
        """Starts on the `core` that the caller has just left free."""
        timer = host_timer(self._bound.call)
        _move_to(core)
        if count > 1:  # The first of a batch of short calls would pay for waking this process.
            timer(1 + count // 4)
        return timer(count)

    def fetch(self) -> Arrays:
        for raw in self._written.values():
            raw.fill(POISON)
        _restore(self._arguments, self._outputs)
        arrays = checkable(self._arguments, self._bound.fetch())
        for place, raw in self._written.items():
            if (raw[place.slot.nbytes :] != POISON).any():
                raise KernelError(f"the plugin wrote past the end of output.{place.name}")
        return arrays

    def transfer_seconds(self) -> float:
        return 0.0

    def free(self) -> None:
        self._bound.free()


def _guarded_calls(
    kernels: Kernels, arguments: Arguments, threads: int, at_end: bool, garbage: Sequence[int]
) -> list[Arrays]:
    inputs = {
        name: guarded(Slot(len(array), array.dtype), at_end, array)
        for name, array in arguments.inputs.items()
    }
    outputs = {name: guarded(slot, at_end) for name, slot in arguments.outputs.items()}
    signature = replace(arguments.signature, allocates=False)
    arguments = replace(arguments, signature=signature, inputs=inputs)
    bound = kernels.bind(describe(arguments, inputs, outputs, threads), arguments, outputs)
    results = []
    try:
        for byte in garbage:
            for array in outputs.values():
                array.view(np.uint8).fill(byte)
            _restore(arguments, outputs)
            arrays = checkable(arguments, bound.fetch())
            results.append({name: array.copy() for name, array in arrays.items()})
    finally:
        bound.free()
    return results


def examine_on_cpu(kernels: Kernels, arguments: Arguments, threads: int) -> list[Arrays]:
    """The outputs of several calls whose arrays end at guard pages, and of one more whose arrays
    start at them."""
    at_the_end = _guarded_calls(kernels, arguments, threads, True, GARBAGE)
    return at_the_end + _guarded_calls(kernels, arguments, threads, False, GARBAGE[:1])
