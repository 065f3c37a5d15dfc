"""The process from which plugins' processes are forked.

It has imported all that a plugin's process needs, which makes a fresh one cheap. It never loads a
plugin itself, so no child starts with an advantage, or with another plugin's libraries.
"""

import mmap
import os
import random
import sys
import warnings
from dataclasses import dataclass
from functools import partial

from spbench.bench.plugins.host import Host
from spbench.bench.worker import Worker, interpreter, serve
from spbench.core.errors import CrashError
from spbench.kernels.compiler.library import library

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
"""Libraries read these once, as they load."""
_ANSWER_SECONDS = 120
_PADS, _MOST_PAD_BYTES, _MOST_PAD_PAGES = 8, 1 << 16, 512


def _padding(seed: int) -> list[object]:
    """While this is held, later allocations and libraries lie at addresses that the seed chose.

    A fork keeps its parent's addresses, and these may favour one of two plugins. With a new seed
    for each pair of processes, such luck averages out.
    """
    rng = random.Random(seed)
    on_heap = [bytearray(rng.randrange(_MOST_PAD_BYTES)) for _ in range(_PADS)]
    mapped = [mmap.mmap(-1, rng.randrange(1, _MOST_PAD_PAGES) * mmap.PAGESIZE) for _ in on_heap]
    return [*on_heap, *mapped]


class Forker:
    """Lives in the parent."""

    def __init__(self) -> None:
        library()

    def fork(self, seed: int, scratch: str, descriptor: int) -> int:
        with warnings.catch_warnings(action="ignore"):  # BLAS restarts its threads after a fork.
            child = os.fork()
        if not child:
            os.setpgid(0, 0)
            _held = _padding(seed)
            serve(Host(), descriptor, scratch)
            sys.exit()
        os.setpgid(child, child)  # The child may not have done so yet.
        os.close(descriptor)
        return child

    def status(self, child: int) -> int | None:
        has_ended, status = os.waitpid(child, os.WNOHANG)
        return os.waitstatus_to_exitcode(status) if has_ended else None


@dataclass
class _Child:
    pid: int
    parent: Worker
    status: int | None = None

    def poll(self) -> int | None:
        if self.status is None:
            try:
                self.status = self.parent.call("status", self.pid, timeout=_ANSWER_SECONDS)
            except CrashError:  # No one knows how it ends once its parent is gone.
                self.status = 1
        return self.status


class Parent:
    def __init__(self, threads: int | None) -> None:
        """Its children's libraries use so many threads, or else as many as they like."""
        environment = dict.fromkeys(_THREAD_VARIABLES, str(threads)) if threads else {}
        self._start = partial(Worker, interpreter(f"{__name__}:Forker", environment))
        self._worker = self._start()

    def child(self, seed: int = 0) -> Worker:
        """A fresh process with a Host. Children of one seed have the same addresses."""
        if not self._worker.alive:
            self._worker = self._start()
        parent = self._worker

        def start(descriptor: int, scratch: str) -> _Child:
            pid = parent.call("fork", seed, scratch, file=descriptor, timeout=_ANSWER_SECONDS)
            return _Child(pid, parent)

        return Worker(start, frozen_when_idle=True)

    def close(self) -> None:
        self._worker.close()
