"""A prepared operation, as a back end hands it to the runner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from time import perf_counter
from typing import Any, NamedTuple, Protocol, TypeVar

from spbench.core.signature import Arrays
from spbench.core.types import Array

Timer = Callable[[int], float]
"""Makes so many calls, and returns the seconds that they took together."""
T = TypeVar("T")


@dataclass(frozen=True)
class Settings:
    threads: int = 1
    device: int = 0
    jit: str = "on"
    fuse: bool = True
    """Whether several monoids share one pass."""


@dataclass(frozen=True)
class KernelInfo:
    name: str
    origin: str
    method: str | None = None
    """For our own build: the way in which it sorted the tuples."""


class Hosted(Protocol):
    """A job in another process, as a plugin's is. The first three methods start it afresh."""

    prepare_seconds: float
    """What the plugin's last prepare took, or 0 if it has none."""

    def restart(self, seed: int) -> None:
        """Frees the job and starts a new process, whose addresses the seed chooses."""

    def await_start(self) -> None: ...

    def prepare(self) -> None: ...

    def cores_used(self) -> float:
        """The mean number of cores that its process has kept busy since it was prepared."""


@dataclass(frozen=True)
class Job:
    run: Timer
    fetch: Callable[[], Any]
    """Runs the operation once more, and returns its output as host arrays."""
    kernel: KernelInfo
    transfer: Callable[[], float] | None = None
    """On a GPU, the seconds that it took to send the input and to fetch the last output."""
    close: Callable[[], object] = lambda: None
    """Releases what is held outside this process."""
    allocates: bool = False
    """Whether a conversion allocates its output inside the clock, and so finds its size there."""
    run_conversion: Timer | None = None
    """The making of a back end's own layout from CSR, or of rebuild's plan."""
    run_without_plan: Timer | None = None
    """For rebuild: the same back end's build."""
    hosted: Hosted | None = None


def host_timer(call: Callable[[], object]) -> Timer:
    def run(count: int) -> float:
        start = perf_counter()
        for _ in repeat(None, count):
            _result = call()  # The last result is freed after the clock stops.
        return perf_counter() - start

    return run


def threaded_job(
    use_threads: Callable[[], object],
    call: Callable[[], Any],
    convert: Callable[[Any], Any],
    kernel: KernelInfo,
) -> Job:
    """For a library with one thread count for the process, which another job may have changed."""
    timer = host_timer(call)

    def run(count: int) -> float:
        use_threads()
        return timer(count)

    def fetch() -> Any:
        use_threads()
        return convert(call())

    return Job(run, fetch, kernel)


def updating_job(job: Job, y: Array, start: Callable[[], Array]) -> Job:
    """For a product that updates `y` in place. The one that is verified begins from `start()`."""

    def fetch() -> Arrays:
        y[:] = start()
        job.fetch()
        return {"y": y}

    return replace(job, fetch=fetch)


def restoring_job(
    restore: Callable[[], object],
    call: Callable[[], object],
    output: Callable[[], Any],
    kernel: KernelInfo,
) -> Job:
    """For a call that changes what it starts from, which is restored outside the clock."""
    once = host_timer(call)

    def afresh() -> float:
        restore()
        return once(1)

    def fetch() -> Any:
        afresh()
        return output()

    return Job(lambda count: sum(afresh() for _ in range(count)), fetch, kernel)


def fastest(choices: Sequence[T], timer: Callable[[T], Timer]) -> T:
    """The choice that wins a short trial, where the best call depends on the input."""

    def best_time(choice: T) -> float:
        run = timer(choice)
        first = run(1)
        count = max(1, int(1e-4 / max(first, 1e-7)))
        trials = 1 if first > 0.1 else 3
        return min(first, *(run(count) / count for _ in range(trials)))

    return min(choices, key=best_time) if len(choices) > 1 else choices[0]


class Traffic(NamedTuple):
    """The bytes that must really move, which the floor streams: the input that a kernel cannot
    skip, and all of the output."""

    read: int
    written: int
