"""The result of one back end on one problem.

These classes are also the JSON format. A new field needs a default, so that old files still open.
"""

import platform
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from spbench.bench.problems.options import PLAIN, Variant
from spbench.bench.problems.problem import SparseProduct
from spbench.bench.timing.statistics import Positive, Seconds
from spbench.core.processor import cpu_name
from spbench.kernels.backends import Role
from spbench.kernels.compiler.library import current_isa, usable_cores
from spbench.kernels.job import KernelInfo


@dataclass(frozen=True)
class Machine:
    cpu: str
    cores: int
    isa: str = ""
    system: str = ""
    host: str = ""

    @property
    def kind(self) -> str:
        """The description without the host's name, which differs at each run in CI."""
        return ", ".join(filter(None, (self.cpu, f"{self.cores} cores", self.isa, self.system)))


def describe_machine() -> Machine:
    system = f"{platform.system()} {platform.machine()}"
    return Machine(cpu_name(), usable_cores(), current_isa(), system, platform.node())


Status = Literal[
    "success", "wrong", "not_implemented", "unavailable", "crashed", "timeout", "error"
]
VerdictName = Literal["pass", "slower", "inconclusive"]
FAILURES = ("wrong", "crashed", "timeout", "error")
FLOOR_VERSION = 2
"""Floors of different versions are not comparable. Version 1 streamed a result's `bytes`, in one
stream for each thread."""


@dataclass(frozen=True)
class MatrixInfo:
    name: str
    rows: int
    cols: int
    nnz: int
    tuples: int
    digest: str
    read_seconds: float = 0


@dataclass(frozen=True)
class Speedup:
    """The fastest peer's median over ours. The ends come from the ends of the two intervals."""

    ratio: Positive
    low: Positive
    high: Positive
    peer: str


@dataclass(frozen=True)
class PreparationVerdict:
    """The median times of a plugin's prepare, and of the baseline's."""

    verdict: VerdictName
    threshold: float
    pairs: int
    seconds: float
    baseline_seconds: float


@dataclass(frozen=True)
class Verdict:
    """A back end's time over the baseline's. With too few pairs, `low` and `high` are None."""

    verdict: VerdictName
    baseline: str
    threshold: float
    pairs: int
    ratio: Positive
    low: Positive | None
    high: Positive | None
    cases: int = 1
    """The number of cases in the whole command."""
    blocks: tuple[Positive, ...] = ()
    """The median ratio of each block of the pairs. Several cases pool these."""
    preparation: PreparationVerdict | None = None
    """If this is worse than the kernel's verdict, it is `verdict` too."""


@dataclass
class Result:
    op: str
    backend: str
    threads: int
    matrix: MatrixInfo
    params: dict[str, Any]
    status: Status
    bytes: int = 0
    role: Role = "spbench"
    device: str | None = None
    message: str | None = None
    bad_input: bool = False
    verified: bool | None = None
    kernel: KernelInfo | None = None
    value: str | dict[str, Any] | None = None
    stopped_early: bool = False
    skips_input: bool = False
    padding: float | None = None
    layout_bytes: int | None = None
    product: SparseProduct | None = None
    convert_seconds: float | None = None
    break_even: int | None = None
    break_even_low: int | None = None
    break_even_high: int | None = None
    csr_seconds: Positive | None = None
    prepare_seconds: float | None = None
    seconds: Seconds | None = None
    transfer_seconds: float | None = None
    floor_version: int = 1
    floor_bytes: int | None = None
    floor_seconds: Positive | None = None
    gbps: float | None = None
    floor_fraction: Positive | None = None
    speedup: Speedup | None = None
    allocates: bool = False
    size_given: bool = False
    like_for_like: Speedup | None = None
    gate: Verdict | None = None
    declined: bool = False
    """Whether the back end did not take a case that a gate's baseline ran."""
    warnings: list[str] = field(default_factory=list)
    replay: str = ""
    machine: Machine | None = None
    case: str | None = None
    case_seconds: float | None = None
    timestamp: Annotated[datetime, Meta(tz=True)] | None = None
    label: str | None = None
    commit: str | None = None
    dirty: bool | None = None

    @property
    def layout(self) -> str:
        """It is empty unless the operation has layouts."""
        return str(self.params.get("layout", ""))

    @property
    def variant(self) -> Variant:
        side = self.params.get("block_dim", 0) if self.layout else 0
        return Variant(self.layout, side, str(self.params.get("reorder", PLAIN.reorder)))

    @property
    def has_bandwidth(self) -> bool:
        """Where input may stay unread, neither GB/s nor a floor is claimed."""
        return not (self.stopped_early or self.skips_input)

    def fail(self, status: Status, message: str) -> None:
        """A result that has failed has no time."""
        self.status, self.message = status, message
        self.verified = False if status == "wrong" else None
        self.seconds = self.gbps = self.floor_fraction = self.gate = None

    def set_time(self, seconds: Seconds) -> None:
        self.seconds = seconds
        if self.has_bandwidth:
            self.gbps = self.bytes / seconds.median / 1e9

    def set_floor(self, size: int, floor: Seconds | None) -> None:
        if self.seconds and floor:
            self.floor_bytes, self.floor_seconds = size, floor.median
            self.floor_fraction = floor.median / self.seconds.median
