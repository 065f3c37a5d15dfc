"""Runs cases on a Dask cluster.

Each host works through one matrix at a time, on one of its workers. The client hands over each
case by itself, so a result is stored as it finishes, and a lost worker costs only its current case.
"""

import fcntl
import os
import tempfile
import time
import uuid
from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spbench import __version__
from spbench.bench.suite.spec import Task
from spbench.bench.suite.supervisor import Outcome, Supervisor, failure
from spbench.core.errors import CrashError, UnavailableError
from spbench.core.extras import install_command
from spbench.core.notes import note

try:
    import distributed
    from distributed.comm import get_address_host
except ImportError:
    raise UnavailableError(f"--scheduler needs Dask: {install_command('dask')}") from None

_CONNECT_SECONDS, _POLL_SECONDS, _IDLE_SECONDS = 15, 1, 300
_ATTEMPTS = 3
_supervisors: dict[str, Supervisor] = {}
"""On a worker, this holds the supervisor of the run that it last served."""


@contextmanager
def _whole_host() -> Iterator[None]:
    """Waits until no other case of this user runs on this host. One could come from another suite,
    or from a worker that reaches the scheduler by another address."""
    with Path(tempfile.gettempdir(), f"spbench-{os.getuid()}.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _serve(run: str, version: str, task: Task | None) -> Outcome | None:
    """Runs a task on a worker. A call with no task says that the run is over."""
    if version != __version__:
        raise UnavailableError(f"it has spbench {__version__}, and the client has {version}")
    # Dask sets this, and it would slow down the kernels that allocate.
    os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)
    with _whole_host():
        for finished in [other for other in _supervisors if other != run or not task]:
            _supervisors.pop(finished).close()
        return _supervisors.setdefault(run, Supervisor()).run(task) if task else None


@dataclass
class _Lane:
    """The tasks that are left of one matrix, and the worker that runs them."""

    worker: str
    tasks: deque[Task]
    future: Any = None


class _Dispatch:
    def __init__(self, client: Any, matrices: Sequence[Sequence[Task]]) -> None:
        self._client, self._run = client, uuid.uuid4().hex
        self._waiting = deque(deque(tasks) for tasks in matrices)
        self._lanes: dict[str, _Lane] = {}
        self._uses, self._losses = Counter[str](), Counter[str]()

    def _submit(self, worker: str, task: Task | None) -> Any:
        return self._client.submit(
            _serve, self._run, __version__, task, workers=[worker], pure=False
        )

    def _hand_out(self, workers: Sequence[str]) -> None:
        for worker in sorted(workers, key=lambda worker: self._uses[worker]):
            if self._waiting and (host := get_address_host(worker)) not in self._lanes:
                self._lanes[host] = _Lane(worker, self._waiting.popleft())
                self._uses[worker] += 1
        for lane in self._lanes.values():
            lane.future = lane.future or self._submit(lane.worker, lane.tasks[0])

    def _outcome(self, lane: _Lane, workers: Sequence[str]) -> Outcome | None:
        """Raises ConnectionError if the worker was lost."""
        try:
            if lane.future.done():
                outcome: Outcome = lane.future.result(timeout=_CONNECT_SECONDS)
                return outcome
        except (distributed.KilledWorker, CancelledError, TimeoutError):
            raise ConnectionError from None
        except Exception as error:
            raise UnavailableError(
                f"the worker {lane.worker} cannot run spbench: {error}"
            ) from None
        if lane.worker not in workers:
            raise ConnectionError
        return None

    def _collect(self, workers: Sequence[str]) -> Iterator[tuple[Task, Outcome]]:
        for host, lane in list(self._lanes.items()):
            task = lane.tasks[0]
            try:
                if outcome := self._outcome(lane, workers):
                    lane.future = None
                    yield lane.tasks.popleft(), outcome
                if not lane.tasks:
                    del self._lanes[host]
            except ConnectionError:
                note(f"lost the worker {lane.worker}; its matrix goes to another")
                self._lanes.pop(host).future.cancel()
                self._losses[task.id] += 1
                if self._losses[task.id] == _ATTEMPTS:
                    error = CrashError(f"{_ATTEMPTS} workers were lost while they ran it")
                    yield lane.tasks.popleft(), failure(task.case, error)
                if lane.tasks:
                    self._waiting.appendleft(lane.tasks)

    def outcomes(self) -> Iterator[tuple[Task, Outcome]]:
        last_busy = time.monotonic()
        while self._waiting or self._lanes:
            workers = list(self._client.nthreads())
            yield from self._collect(workers)
            self._hand_out(workers)
            if futures := [lane.future for lane in self._lanes.values()]:
                with suppress(TimeoutError, CancelledError):
                    distributed.wait(futures, _POLL_SECONDS, "FIRST_COMPLETED")
                last_busy = time.monotonic()
            elif self._waiting:
                if time.monotonic() - last_busy > _IDLE_SECONDS:
                    raise UnavailableError("the cluster has no workers; --resume goes on later")
                note("waiting for a worker")
                time.sleep(_POLL_SECONDS)
        farewells = [
            self._submit(worker, None) for worker in self._client.nthreads() if self._uses[worker]
        ]
        with suppress(TimeoutError, CancelledError):
            distributed.wait(farewells, _CONNECT_SECONDS)


def on_cluster(address: str, matrices: Sequence[Sequence[Task]]) -> Generator[tuple[Task, Outcome]]:
    try:
        with distributed.Client(address, timeout=_CONNECT_SECONDS) as client:
            yield from _Dispatch(client, matrices).outcomes()
    except UnavailableError:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise UnavailableError(f"cannot use the scheduler {address}: {error}") from None
