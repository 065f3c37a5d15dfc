"""The arrays and matrices that a call on a GPU returns, unless it was given CuPy's."""

import ctypes
from dataclasses import dataclass
from sys import is_finalizing
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from spbench.core.errors import KernelError
from spbench.core.matrix import Shape
from spbench.kernels.gpu.driver import ffi
from spbench.kernels.gpu.memory import Region
from spbench.kernels.gpu.queue import DEFAULT_STREAM, Queue

_DLPACK_CUDA, _DLPACK_ROCM = 2, 10
_NO_ORDERING = -1
"""The stream by which a DLPack consumer says that it orders the work itself."""
_capsule_content = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _TensorStart(ctypes.Structure):
    """The first members of DLPack's DLTensor."""

    _fields_ = (("data", ctypes.c_void_p), ("device", ctypes.c_int32 * 2))


def stream_number(named: int) -> int:
    """Both interfaces name the default stream by 1, where the driver has 0."""
    return DEFAULT_STREAM if named == 1 else named


class DeviceArray(Region):
    """Other libraries take it with no copy, by DLPack or by the CUDA array interface."""

    def __init__(self, queue: Queue, size: int, dtype: np.dtype[Any]) -> None:
        super().__init__(0, size, dtype)
        self.device, self.shape = queue.device, (size,)
        self.writer: int | None = None
        """The stream that may still be writing it."""
        # These two streams last as long as the process, and a caller's may not.
        is_lasting = queue.stream_number in (DEFAULT_STREAM, queue.device.stream_number)
        self._only_stream = queue.stream_number if is_lasting else None
        if size:
            self.address = queue.device.allocate(size * dtype.itemsize, queue.stream)

    def read_on(self, stream: int | None) -> None:
        if stream != self._only_stream:
            self._only_stream = None

    def written_on(self, stream: int) -> None:
        self.read_on(stream)
        self.writer = stream

    def __del__(self) -> None:
        """If other streams may use the memory, it is not reused before their work is done."""
        if not self.address or is_finalizing():
            return
        device, functions = self.device, self.device.vendor.functions
        try:
            callers_context = device.make_current()
        except KernelError:  # as in a forked child
            return
        if self._only_stream is None:
            functions["finish_all"]()
        device.free(self.address, device.stream if self._only_stream else ffi.NULL)
        if callers_context:
            functions["enter"](callers_context)

    def __repr__(self) -> str:
        return f"<{self.size} elements of {self.dtype} on {self.device.name}>"

    def __reduce__(self) -> Any:
        raise TypeError("an array on a GPU cannot be pickled or copied; give it to CuPy first")

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        self.read_on(None)
        return self.interface(1 if self.writer == DEFAULT_STREAM else self.writer)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_ROCM if self.device.vendor.hip else _DLPACK_CUDA, self.device.number

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: object = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """NumPy makes the capsule, which keeps this array alive, for a view that is never read."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("spbench's arrays are exported without a copy, on their own GPU")
        consumers = stream_number(stream or DEFAULT_STREAM)
        self.read_on(consumers)
        if self.writer not in (None, consumers) and consumers != _NO_ORDERING:
            with self.device.current():
                self.device.vendor.call("finish_all")
        interface = self.interface(None) | {"data": (self.address or 1, False)}
        capsule = np.asarray(SimpleNamespace(__array_interface__=interface, of=self)).__dlpack__()
        tensor = _TensorStart.from_address(_capsule_content(capsule, b"dltensor"))
        tensor.data, tensor.device = self.address, self.__dlpack_device__()
        return capsule


@dataclass(frozen=True)
class DeviceMatrix:
    """CSR or CSC on a device, under the names that SciPy and CuPy give its parts."""

    format: str
    shape: Shape
    indptr: Any
    indices: Any
    data: Any
    has_canonical_format: bool = True


class DeviceVector(NamedTuple):
    """A slot for each row or column. `values` means something only where `present` is true."""

    values: Any
    present: Any
