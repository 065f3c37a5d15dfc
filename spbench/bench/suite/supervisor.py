"""Runs cases in another process, so that a crash, a hang or lack of memory fails only one."""

from time import perf_counter
from typing import NamedTuple

from spbench.bench.case import Case
from spbench.bench.loading import Loader
from spbench.bench.running import Bench
from spbench.bench.suite.spec import Task
from spbench.bench.timing.result import MatrixInfo, Result, describe_machine
from spbench.bench.timing.runner import status_for
from spbench.bench.worker import Worker, interpreter
from spbench.core.errors import InputError, SpbenchError
from spbench.core.notes import held_notes
from spbench.files.read.inputs import Source
from spbench.kernels.compiler.library import default_threads


class Outcome(NamedTuple):
    results: list[Result]
    notes: list[str]


class Runner:
    """Lives in the other process, and runs the cases there."""

    def __init__(self) -> None:
        self._loader = Loader(for_all_types=True)
        self._bench = Bench(self._loader)
        self._notes: list[str] = []
        self._read_seconds = 0.0

    def check(self, case: Case) -> None:
        with held_notes():  # Running the case gives the same notes.
            self._bench.candidates(case)

    def read(self, source: Source) -> None:
        start = perf_counter()
        if not source.generated:
            with held_notes() as self._notes:
                self._loader.keep(source)
        self._read_seconds = perf_counter() - start

    def run(self, case: Case) -> Outcome:
        start = perf_counter() - self._read_seconds  # The case's time includes reading its file.
        self._read_seconds = 0
        with held_notes() as notes:
            results = self._bench.run(case)
        seconds = perf_counter() - start
        for result in results:
            result.case_seconds = seconds
        return Outcome(results, [*self._notes, *notes])

    def close(self) -> None:
        self._bench.close()


def failure(case: Case, error: Exception) -> Outcome:
    """The outcome of a case that failed as a whole: one result for each of its back ends."""
    message = f"out of memory: {error}" if isinstance(error, MemoryError) else str(error)
    options, matrix = case.options, MatrixInfo(case.source.name, 0, 0, 0, 0, "")
    params = {name: value for name, value in options.own.items() if value not in (None, "auto")}
    params |= {"type": options.type.name} if options.type else {}
    results = [
        Result(case.op, name, default_threads(), matrix, params, status_for(error))
        for name in case.setup.backend_names
    ]
    for result in results:
        result.message, result.machine = message, describe_machine()
        result.bad_input = isinstance(error, InputError | MemoryError)
    return Outcome(results, [])


class Supervisor:
    def __init__(self) -> None:
        self._worker: Worker | None = None
        self._unreadable: tuple[Source, Exception] | None = None

    @property
    def _runner(self) -> Worker:
        if not self._worker or not self._worker.alive:
            self._worker = Worker(interpreter(f"{__name__}:Runner"))
        return self._worker

    def check(self, task: Task) -> None:
        """Raises if the task's back ends cannot run here."""
        self._runner.call("check", task.case, timeout=max(task.timeout, 60))

    def run(self, task: Task) -> Outcome:
        case = task.case
        if self._unreadable and self._unreadable[0] == case.source:  # It would only fail again.
            return failure(case, self._unreadable[1])
        try:
            self._runner.call("read", case.source, timeout=task.timeout)
        except (SpbenchError, MemoryError) as error:
            self._unreadable = case.source, error
            return failure(case, error)
        try:
            outcome: Outcome = self._runner.call("run", case, timeout=task.timeout)
            return outcome
        except (SpbenchError, MemoryError) as error:
            return failure(case, error)

    def close(self) -> None:
        if self._worker and self._worker.alive:
            try:
                self._worker.call("close", timeout=10)
            finally:
                self._worker.close()
