"""A problem's arrays in memory that several processes map."""

import mmap
import os
import tempfile
import weakref
from typing import IO, NamedTuple

import numpy as np

from spbench.bench.problems.problem import Problem
from spbench.core.signature import Slot
from spbench.core.types import Array

GUARD_BYTES = 64
"""After each array. Those after an output show whether a kernel wrote past its end."""


class Place(NamedTuple):
    name: str
    slot: Slot
    offset: int
    is_output: bool

    def mapped(self, file: int) -> Array:
        """Its bytes with their guard. An input is read-only, so a write to it crashes."""
        access = mmap.ACCESS_WRITE if self.is_output else mmap.ACCESS_READ
        memory = mmap.mmap(file, self.slot.nbytes + GUARD_BYTES, access=access, offset=self.offset)
        return np.frombuffer(memory, np.uint8)

    def array_in(self, mapped: Array) -> Array:
        return mapped[: self.slot.nbytes].view(self.slot.dtype)


def _memory_file() -> IO[bytes]:
    """Not in /dev/shm, which has 64 MB in a container."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("spbench"), "r+b")
    return tempfile.TemporaryFile()


class SharedArrays:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem  # This is found by the problem's id, which no other may take.
        self.file = _memory_file()
        self.places: list[Place] = []
        weakref.finalize(self, self.file.close)
        arguments, end = problem.arguments, 0
        slots = [
            (name, Slot(len(array), array.dtype), False) for name, array in arguments.inputs.items()
        ]
        if not arguments.signature.allocates:
            slots += [(name, slot, True) for name, slot in arguments.outputs.items()]
        for name, slot, is_output in slots:
            self.places.append(Place(name, slot, end, is_output))
            if not is_output:
                self.file.seek(end)
                self.file.write(np.ascontiguousarray(arguments.inputs[name]).data)
            end += slot.nbytes + GUARD_BYTES
            end += -end % mmap.ALLOCATIONGRANULARITY
        self.file.truncate(end)
        self.file.flush()
