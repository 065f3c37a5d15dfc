"""One GPU: whether it can run our kernels, its stream and its memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from spbench.core.errors import UnavailableError
from spbench.core.extras import install_command
from spbench.core.notes import counted
from spbench.kernels.compiler.rtc import GpuCompiler, cuda_target, hip_target
from spbench.kernels.gpu import driver
from spbench.kernels.gpu.driver import DriverError, Vendor, ffi, new

_OLDEST_CARD = 70
_OLDEST_CARD_OF_CUDA_13 = 75


def _downgrade() -> str:
    """Where both releases of NVRTC are installed, the newer one is loaded."""
    return f"run pip uninstall nvidia-cuda-nvrtc, and {install_command('cuda12')}"


def require_compatible(card: str, capability: int, release: int, compiler: GpuCompiler) -> None:
    """`capability` is 70 for sm_70, and `release` is 12040 for a driver that supports CUDA 12.4.

    A driver loads the binaries of any NVRTC of its own major release or an older one.
    """
    card = f"{card} (sm_{capability})"
    driver_major, driver_minor = release // 1000, release % 1000 // 10
    supports = f"the driver supports CUDA {driver_major}.{driver_minor}"
    if capability < _OLDEST_CARD:
        raise UnavailableError(
            f"{card} is too old: the kernels need sm_{_OLDEST_CARD} or newer; choose another GPU "
            "with --device, or use --backend c"
        )
    if driver_major < 12:
        raise UnavailableError(f"{supports}, which is too old; install driver 525 or newer")
    needs_cuda_12 = driver_major == 12 or capability < _OLDEST_CARD_OF_CUDA_13
    try:
        version = compiler.version
    except UnavailableError:
        cure = install_command("cuda12" if needs_cuda_12 else "cuda")
        raise UnavailableError(f"NVRTC was not found: {cure}") from None
    if capability not in compiler.architectures:
        is_too_old = capability < min(compiler.architectures)
        cure = _downgrade() if is_too_old else "install a newer NVRTC"
        raise UnavailableError(f"{version} cannot compile for {card}; {cure}")
    if compiler.release[0] > driver_major:
        raise UnavailableError(
            f"{supports}, and cannot load what {version} compiles; update the driver, or "
            f"{_downgrade()}"
        )


_FASTEST_CYCLE_RATE = 3e9  # above any NVIDIA GPU's clock, so that a delay is never too short
_KEPT_SHARE = 1 / 8
"""The share of a device's memory that our pool keeps between calls, once they have needed it."""


class Device:
    def __init__(self, vendor: Vendor, number: int) -> None:
        self.vendor, self.number = vendor, number
        device, name = vendor.result("get", number), ffi.new("char[256]")
        vendor.call("name", name, len(name), device)
        self.name = ffi.string(name).decode(errors="replace")
        attributes = {
            key: vendor.result("attribute", code, device) for key, code in vendor.attributes.items()
        }
        self.wave: int = attributes["wave"]
        self.multiprocessors: int = attributes["multiprocessors"]
        self.l2_bytes: int = attributes["l2_bytes"]
        if self.wave not in (32, 64):
            raise UnavailableError(
                f"arch_mismatch: {self.name} has wavefronts of {self.wave} lanes, and the kernels "
                "need 32 or 64; choose another GPU with --device"
            )
        if vendor.hip:
            self.target = hip_target(vendor.hip_architecture(number), self.wave)
            self.name = self.name or self.target.architecture  # Some ROCm versions give no name.
            self.ticks_per_second: float = 1e3 * attributes["wall_clock_khz"]
        else:
            capability = 10 * attributes["major"] + attributes["minor"]
            require_compatible(self.name, capability, vendor.result("version"), vendor.compiler)
            self.target = cuda_target(f"sm_{capability}", self.wave)
            self.ticks_per_second = _FASTEST_CYCLE_RATE
        self.context = vendor.result("retain", device)
        self.enter()
        # A blocking stream, so that the plain copies wait for it, and it for them.
        self.stream = vendor.result("stream", 0)
        self.stream_number = int(ffi.cast("uintptr_t", self.stream))
        self.events = vendor.result("event", 0), vendor.result("event", 0)
        # Some virtual GPUs have no pools.
        self._pool = self._new_pool() if attributes["pools"] else None

    def _new_pool(self) -> Any:
        properties = ffi.new("int[]", driver.POOL_PROPERTIES_BYTES // 4)
        properties[0:4] = driver.PINNED, 0, driver.ON_DEVICE, self.number
        pool = self.vendor.result("pool", properties)
        kept = ffi.new("uint64_t *", int(_KEPT_SHARE * self._memory()[1]))
        self.vendor.call("set_pool", pool, driver.RELEASE_THRESHOLD, kept)
        return pool

    def enter(self) -> None:
        """Each thread has its own current device."""
        self.vendor.call("enter", self.context)

    def finish(self) -> None:
        self.vendor.call("finish", self.stream)

    def allocate(self, size: int, stream: Any = None) -> int:
        """With a stream, the memory comes from the pool, for work that is queued there later."""
        address, functions = new("uint64_t *"), self.vendor.functions
        if stream is None or self._pool is None:
            call, status = "allocate", functions["allocate"](address, size)
        else:
            call, status = "take", functions["take"](address, size, self._pool, stream)
        if status == driver.OUT_OF_MEMORY:
            raise self.too_little_memory(size)
        if status:
            raise self.vendor.error(call, status)
        taken: int = address[0]
        return taken

    def free(self, address: int, stream: Any = None) -> None:
        """It ignores errors, since it runs wherever an array happens to be collected."""
        if stream is None or self._pool is None:
            self.vendor.functions["free"](address)
        else:
            self.vendor.functions["give_back"](address, stream)

    def _memory(self) -> tuple[int, int]:
        """The bytes that are free, and all bytes."""
        sizes = ffi.new("size_t[2]")
        self.vendor.call("memory", sizes, sizes + 1)
        return sizes[0], sizes[1]

    def too_little_memory(self, size: int) -> UnavailableError:
        free, total = self._memory()
        return UnavailableError(
            f"too little memory on {self.name}: {size:,} more bytes are needed, and {free:,} "
            f"of {total:,} are free. Use a smaller matrix, a narrower --type or another --device"
        )

    def make_current(self) -> Any:
        """Enters the device, and returns the context that the caller must enter again, if any."""
        current = new("void **")
        self.vendor.functions["current"](current)
        if current[0] == self.context:
            return None
        self.enter()
        return current[0]

    @contextmanager
    def current(self) -> Iterator[None]:
        callers_context = self.make_current()
        try:
            yield
        finally:
            if callers_context:
                self.vendor.call("enter", callers_context)


@cache
def find_device(vendor: Vendor, number: int) -> Device:
    try:
        vendor.call("init", 0)
        count = vendor.result("count")
        if number < count:
            previous, device = vendor.result("current"), Device(vendor, number)
            if previous:  # It decides which device the caller's library works on.
                vendor.call("enter", previous)
            return device
    except DriverError as error:
        if error.status not in (driver.NO_DEVICE, driver.INVALID_DEVICE):
            advice = "check that the driver is loaded, and that the GPU is free and visible"
            raise UnavailableError(f"{error}; {advice}") from None
        count = 0
    if not count:
        raise UnavailableError(
            f"the driver finds no {vendor.maker} GPU; check that one is fitted and visible to this "
            "process, or use --backend c"
        )
    found = counted(count, f"{vendor.maker} GPU")
    raise UnavailableError(f"there is no device {number}: give --device below {count} ({found})")


def open_device(vendor: Vendor, number: int) -> Device:
    device = find_device(vendor, number)
    device.enter()
    return device
