"""What one back end made of one problem."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from spbench.backends.job import KernelInfo
from spbench.measure.statistics import Seconds


@dataclass(frozen=True)
class MatrixInfo:
    name: str
    rows: int
    cols: int
    nnz: int
    tuples: int
    digest: str
    read_seconds: float


class Speedup(NamedTuple):
    """The fastest peer's median over ours. The ends come from the ends of the two intervals."""

    ratio: float
    low: float
    high: float
    peer: str


@dataclass
class Result:
    op: str
    backend: str
    threads: int
    matrix: MatrixInfo
    params: dict[str, Any]
    bytes: int
    status: str = "success"
    device: str | None = None
    message: str | None = None
    verified: bool | None = None
    kernel: KernelInfo | None = None
    value: str | dict[str, Any] | None = None
    stopped_early: bool = False
    prepare_seconds: float | None = None
    seconds: Seconds | None = None
    transfer_seconds: float | None = None
    floor_seconds: float | None = None
    speedup: Speedup | None = None
    replay: str = ""

    @property
    def gbps(self) -> float | None:
        if not self.seconds or self.stopped_early:
            return None
        return self.bytes / self.seconds.median / 1e9

    @property
    def floor_fraction(self) -> float | None:
        if not self.seconds or self.stopped_early or not self.floor_seconds:
            return None
        return self.floor_seconds / self.seconds.median
