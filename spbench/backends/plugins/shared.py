"""A problem's arrays in memory that several processes map."""

import mmap
import os
import tempfile
import weakref
from typing import IO, NamedTuple

import numpy as np

from spbench.core.types import Array
from spbench.problems.problem import Problem, Slot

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


def _memory_file() -> IO[bytes]:
    """Not in /dev/shm, which has 64 MB in a container."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("spbench"), "r+b")
    return tempfile.TemporaryFile()


class SharedArrays:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem  # so that no other takes its id, by which this is found
        self.file, self.places = _memory_file(), list[Place]()
        weakref.finalize(self, self.file.close)
        signature, end = problem.signature, 0
        arrays = [(name, Slot(len(x), x.dtype), False) for name, x in signature.inputs.items()]
        if not signature.allocates:
            arrays += [(name, slot, True) for name, slot in signature.outputs.items()]
        for name, slot, is_output in arrays:
            self.places.append(Place(name, slot, end, is_output))
            if not is_output:
                self.file.seek(end)
                self.file.write(np.ascontiguousarray(signature.inputs[name]).data)
            end += slot.nbytes + GUARD_BYTES
            end += -end % mmap.ALLOCATIONGRANULARITY
        self.file.truncate(end)
        self.file.flush()
