"""The configurations that the kernel tests run on."""

from dataclasses import dataclass

import pytest
from emulation import EMULATED_32, EMULATED_64
from kernels.test_operations import BACKENDS_WITH

from spbench.core.errors import UnavailableError
from spbench.kernels.backends import BACKENDS
from spbench.kernels.compiler.library import available_isas
from spbench.kernels.job import Settings


@dataclass(frozen=True)
class Engine:
    backend: str
    threads: int = 1
    isa: str = "portable"
    jit: str = "off"

    def __str__(self):
        return f"c-{self.isa}-{self.threads}" if self.backend == "c" else self.backend

    def has(self, op):
        """An emulated GPU has what a real one has."""
        return ("cuda" if self.backend in EMULATED else self.backend) in BACKENDS_WITH[op]

    def job(self, problem):
        backend, settings = BACKENDS[self.backend], Settings(self.threads, jit=self.jit)
        backend.probe(settings)
        return backend.prepare(problem, settings)

    def run(self, problem):
        return self.job(problem).fetch()


CPU_ENGINES = [Engine("c", threads, isa) for isa in available_isas() for threads in (1, 2, 7)]
GRAPHBLAS = Engine("graphblas", 2)


def can_run(name):
    try:
        return bool(BACKENDS[name].probe(Settings()))
    except UnavailableError:
        return False


def skip_unless_available(name):
    if not can_run(name):
        pytest.skip(f"{name} cannot run here")


REAL_GPUS = [name for name in ("cuda", "hip") if can_run(name)]
EMULATED = {backend.name: backend for backend in (EMULATED_32, EMULATED_64)}
GPU_ENGINES = [Engine(name) for name in (*EMULATED, *REAL_GPUS)]
ENGINES = CPU_ENGINES + GPU_ENGINES
