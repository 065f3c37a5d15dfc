"""The table of back ends. A back end's code is imported only when it is used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Literal, TypeVar

import numpy as np

from spbench.core.errors import UnsupportedError, unknown
from spbench.core.matrix import Vector
from spbench.core.operations import OPERATIONS
from spbench.core.types import Array
from spbench.kernels.job import Job, KernelInfo, Settings, Timer, Traffic
from spbench.kernels.requests import Prepare, Reduction, Request

_Function = TypeVar("_Function", bound=Prepare)


class Implementation:
    """`probe` gives a line on what the back end would run on, or raises UnavailableError.

    Only our own back ends have the other two. `floor` times the streaming of so many bytes on
    their device, and `evictor` gives a call that empties its caches.
    """

    def __init__(
        self,
        probe: Callable[[Settings], str],
        floor: Callable[[Traffic, Settings, Sequence[Array]], Timer] | None = None,
        evictor: Callable[[Settings], Callable[[], None]] | None = None,
    ) -> None:
        self.probe = probe
        self.floor = floor
        self.evictor = evictor
        self.operations: dict[str, Prepare] = {}

    def implements(self, *names: str) -> Callable[[_Function], _Function]:
        """A decorator for the function that prepares these operations."""
        for name in names:
            if name not in OPERATIONS:
                raise ValueError(f"{name!r} is not in the table of operations")

        def register(prepare: _Function) -> _Function:
            self.operations |= dict.fromkeys(names, prepare)
            return prepare

        return register


def separately(request: Reduction, prepare: Callable[[Request], Job]) -> Job:
    """Several monoids as one pass each, which is what a peer does."""
    jobs = {name: prepare(part) for name, part in request.parts.items()}

    def fetch() -> Vector:
        outputs = {name: job.fetch() for name, job in jobs.items()}
        first, *others = outputs.values()
        values = np.zeros(len(first.values), request.monoid.type.dtype)
        for name, output in outputs.items():
            values[name] = output.values
        # A slot on which the passes disagree must fail the check, whichever pass is right.
        disputed = any((other.present != first.present).any() for other in others)
        return Vector(values, first.present[:0] if disputed else first.present)

    kernels = [job.kernel for job in jobs.values()]
    origin = next((kernel.origin for kernel in kernels if kernel.origin != "prebuilt"), "prebuilt")
    return Job(
        lambda count: sum(job.run(count) for job in jobs.values()),
        fetch,
        KernelInfo(",".join(kernel.name for kernel in kernels), origin),
        next(iter(jobs.values())).transfer,
        lambda: [job.close() for job in jobs.values()],
    )


Role = Literal["spbench", "peer", "plugin"]


@dataclass(frozen=True)
class Backend:
    name: str
    device_owner: str
    """The name of our own back end on the same device, which has that device's floor."""
    source: str = ""
    """Where its Implementation is, as MODULE:NAME in this package."""
    threaded: bool = False
    threaded_ops: tuple[str, ...] = ()
    """The operations for which an otherwise serial back end takes threads."""
    linger: float = 0
    """Seconds after a call by which its idle threads have gone to sleep."""
    own_layouts: tuple[str, ...] = ()
    """The layouts that only it can make from CSR. They are timed wherever its CSR is."""

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def role(self) -> Role:
        return "spbench" if self.name == self.device_owner else "peer"

    @property
    def is_ours(self) -> bool:
        return self.role == "spbench"

    @property
    def implementation(self) -> Implementation:
        found: Implementation = resolve_name(f"{__package__}.{self.source}")
        return found

    def probe(self, settings: Settings) -> str:
        return self.implementation.probe(settings)

    def has(self, op: str) -> bool:
        return op in self.implementation.operations

    def is_threaded(self, op: str) -> bool:
        return self.threaded or op in self.threaded_ops

    def fuses(self, settings: Settings) -> bool:
        return settings.fuse and self.is_ours

    def prepare(self, request: Request, settings: Settings) -> Job:
        prepare = request.own_jobs.get(self.name) or self.implementation.operations.get(request.op)
        if not prepare:
            raise UnsupportedError(f"{self.name} has no {request.op}")
        if isinstance(request, Reduction) and request.parts and not self.fuses(settings):
            return separately(request, lambda part: self.prepare(part, settings))
        if request.user_defined and not self.is_ours:
            raise UnsupportedError(f"{self.name} takes built-in types and operators only")
        return prepare(request, settings)

    def floor(self, traffic: Traffic, settings: Settings, inputs: Sequence[Array] = ()) -> Timer:
        floor = self.implementation.floor
        assert floor, "only our own back ends have a floor"
        return floor(traffic, settings, inputs)

    def evictor(self, settings: Settings) -> Callable[[], None]:
        evictor = self.implementation.evictor
        assert evictor, "only our own back ends have an evictor"
        return evictor(settings)


# The seconds for which idle threads spin, in our own pool and under OpenMP.
_POOL_SPIN = 7e-4
_OPENMP_SPIN = 0.01

BACKENDS = {
    backend.name: backend
    for backend in (
        Backend("c", "c", "cpu.backend:C", threaded=True, linger=_POOL_SPIN),
        Backend("scipy", "c", "peers.scipy:SCIPY", threaded_ops=("read", "write")),
        Backend("graphblas", "c", "peers.graphblas:GRAPHBLAS", threaded=True, linger=_OPENMP_SPIN),
        Backend(
            "mkl",
            "c",
            "peers.mkl:MKL",
            threaded=True,
            linger=_OPENMP_SPIN,
            own_layouts=("optimized",),
        ),
        Backend("cuda", "cuda", "gpu.backend:CUDA"),
        Backend("cusparse", "cuda", "peers.cusparse:CUSPARSE", own_layouts=("optimized",)),
        Backend("hip", "hip", "gpu.backend:HIP"),
        Backend("rocsparse", "hip", "peers.rocsparse:ROCSPARSE", own_layouts=("optimized",)),
    )
}


def backend_named(name: str) -> Backend:
    if name not in BACKENDS:
        raise unknown("back end", name, BACKENDS)
    return BACKENDS[name]
