"""GPUs made of a CPU: the real kernel source and the real host code, over a stand-in driver."""

import ctypes
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from spbench.core.errors import CompileError
from spbench.kernels.backends import Backend
from spbench.kernels.compiler.cache import digest, entry
from spbench.kernels.compiler.rtc import GpuCompiler
from spbench.kernels.gpu import driver
from spbench.kernels.gpu.backend import Gpu

HERE = Path(__file__).parent
SOURCES = digest(*(path.read_text() for path in sorted(HERE.glob("*.*"))))
FLAGS = ["-std=c++17", "-shared", "-fPIC", "-ffp-contract=off", "-fno-strict-aliasing", "-pipe"]


def shared_library(source, *flags):
    with tempfile.NamedTemporaryFile() as output:
        command = ["g++", *FLAGS, f"-I{HERE}", "-o", output.name, "-x", "c++", "-", *flags]
        done = subprocess.run(command, input=source, capture_output=True, text=True)
        if done.returncode:
            raise CompileError(done.stderr)
        return Path(output.name).read_bytes()


@dataclass(frozen=True)
class CpuCompiler:
    hip: bool
    fault: tuple[str, str] | None = None
    """Text to replace in each kernel that has it."""
    release = 13, 0
    architectures = (90,)

    @property
    def version(self):
        return f"emulation {digest(SOURCES, repr(self))}"

    def compile(self, source, flags):
        source = source.replace(*self.fault) if self.fault else source
        text = f'#include "device.h"\n{source}\nMODULE_EXPORTS\n'
        options = (
            "-Og",
            "-fwrapv",
            "-fno-threadsafe-statics",
            "-nostdlib",
            "-lgcc",
            "-Wl,-Bsymbolic",
            f"-DEMULATE_HIP={self.hip:d}",
        )
        library = shared_library(text, *options)
        return len(library).to_bytes(8, "little") + library


@cache
def _driver_library():
    slot = entry("emulated_driver", SOURCES)
    if found := slot.find(SOURCES):
        return found.content
    flags = "-O2", "-U_FORTIFY_SOURCE", "-Wl,-Bsymbolic", "-Wall", "-Werror"
    library = shared_library('#include "driver.cpp"\n', *flags)
    slot.store(SOURCES, library, ".so")
    return library


@dataclass(frozen=True)
class Emulated(Backend):
    hip: bool = False
    wave: int = 32
    devices: int = 1
    memory: int = 1 << 30
    pools: bool = True
    chunk_bytes: int = 1 << 16
    """With none, each piece of work space has guard pages of its own."""
    fault: tuple[str, str] | None = None
    card: str = "emulator"
    gcn_name: str = "gfx942:sramecc+:xnack-"
    capability: int = 90
    driver_version: int = 13000
    compiler: GpuCompiler | None = None
    """In place of the one that compiles for the CPU."""

    @property
    def implementation(self):
        return _machine(self)[0]

    @property
    def library(self):
        return _machine(self)[1]


@cache
def _machine(backend):
    """Each has a copy of the driver to itself."""
    with tempfile.NamedTemporaryFile(suffix=".so") as file:
        file.write(_driver_library())
        file.flush()
        library, opened = ctypes.CDLL(file.name), driver.ffi.dlopen(file.name)
    library.configure(backend.wave, backend.devices, ctypes.c_size_t(backend.memory), backend.pools)
    names = backend.card.encode(), backend.gcn_name.encode()
    library.identify(*names, backend.capability, backend.driver_version)
    library.seconds_waited.restype = ctypes.c_double
    vendor = driver.HIP if backend.hip else driver.CUDA
    compiler = backend.compiler or CpuCompiler(backend.hip, backend.fault)
    return Gpu(
        replace(vendor, open=lambda: opened, compiler=compiler, chunk_bytes=backend.chunk_bytes)
    ), library


EMULATED_32 = Emulated("emulated32", "emulated32")
EMULATED_64 = Emulated("emulated64", "emulated64", hip=True, wave=64, chunk_bytes=0)
