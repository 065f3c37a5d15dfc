"""Enough of CuPy for the example plugin. An emulated GPU's memory is the host's."""

import ctypes
import tempfile
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from emulation import shared_library

from spbench.kernels.gpu import backend
from spbench.kernels.gpu.memory import Transfers
from spbench.kernels.job import Settings

int32 = np.int32


class ndarray:
    def __init__(self, owner):
        self.owner, interface = owner, owner.__cuda_array_interface__
        self.__cuda_array_interface__ = interface
        assert interface["version"] == 3
        assert interface["stream"] != 0, "the interface forbids it"
        assert not interface["data"][1], "PyTorch refuses a read-only array"
        (size,), self.address = interface["shape"], interface["data"][0]
        dtype = np.dtype(interface["typestr"])
        memory = (ctypes.c_char * (size * dtype.itemsize)).from_address(self.address)
        self.on_host = np.frombuffer(memory, dtype)

    def sum(self):
        device = backend.CUDA.device(Settings())
        return ndarray(Transfers(device).send(self.on_host.sum(keepdims=True)))


asarray = ndarray


class RawKernel:
    def __init__(self, source, name):
        source = f"""#include "plugins/cuda_runtime.h"
        {source}
        extern "C" void run(unsigned blocks, unsigned threads, void **addresses) {{
            launch_by_addresses({name}, blocks, threads, addresses);
        }}"""
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(shared_library(source))
            self._run = ctypes.CDLL(file.name).run

    def __call__(self, grid, block, arguments):
        values = [np.array(getattr(argument, "address", argument)) for argument in arguments]
        addresses = np.array([value.ctypes.data for value in values])
        self._run(*grid, *block, ctypes.c_void_p(addresses.ctypes.data))


def _from_external(stream):
    assert stream.__cuda_stream__() == (0, stream)
    return nullcontext()


cuda = SimpleNamespace(Stream=SimpleNamespace(from_external=_from_external))
