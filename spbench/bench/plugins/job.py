"""One problem in a plugin's process, which a gate moves to a fresh process for each round."""

import ctypes
from dataclasses import replace
from itertools import count
from typing import Any

from spbench.bench.plugins.process import PluginProcess
from spbench.bench.plugins.shared import SharedArrays
from spbench.bench.problems.problem import Problem
from spbench.kernels.job import Job, KernelInfo, Settings

_current_core = getattr(ctypes.CDLL(None), "sched_getcpu", lambda: -1)
_keys = count()


class PluginJob:
    def __init__(
        self, process: PluginProcess, problem: Problem, shared: SharedArrays, settings: Settings
    ) -> None:
        self._process = self._first_process = process
        self._problem, self._shared, self._settings = problem, shared, settings
        self._key, self._runs_on = next(_keys), process.await_loading()
        self.prepare()

    def _call(self, method: str, *arguments: Any, file: int | None = None) -> Any:
        return self._process.call(method, self._key, *arguments, file=file)

    def _usage(self) -> tuple[float, float]:
        """The CPU time of the process so far, and the time for which it was allowed to run."""
        return self._process.call("cpu_seconds"), self._process.worker.awake_seconds

    def prepare(self) -> None:
        without_arrays = replace(self._problem.arguments, inputs={})  # They go by shared memory.
        task = without_arrays, self._shared.places, self._settings
        file = self._shared.file.fileno()
        self._name, self.prepare_seconds = self._call("prepare", *task, file=file)
        self._usage_at_start = self._usage()

    def restart(self, seed: int) -> None:
        """On a GPU the process stays. A new one would take a second to open the device, and what
        differs between runs there is where the arrays lie, which preparing changes."""
        old = self._process
        self._close()
        if self._runs_on == "c":
            self._process = PluginProcess(old.parent, old.path, old.timeout, seed)

    def await_start(self) -> None:
        self._process.await_loading()

    def cores_used(self) -> float:
        (cpu, awake), (cpu_before, awake_before) = self._usage(), self._usage_at_start
        return (cpu - cpu_before) / (awake - awake_before)

    def _close(self) -> None:
        try:
            if self._process.worker.alive:
                self._call("free")
        finally:
            if self._process is not self._first_process:  # The first one serves other jobs too.
                self._process.worker.close()

    def as_job(self) -> Job:
        job = Job(
            lambda calls: self._call("run", calls, _current_core()),
            lambda: self._problem.assemble(self._call("fetch")),
            KernelInfo(self._name, "prebuilt"),
            close=self._close,
            hosted=self,
        )
        if self._runs_on == "c":
            return job
        from spbench.kernels.gpu.backend import device_of

        device = device_of(self._runs_on, self._settings)

        def run(calls: int) -> float:
            # This process may still be emptying the caches, and the plugin's stream would not wait.
            device.finish()
            return job.run(calls)

        return replace(job, run=run, transfer=lambda: self._call("transfer_seconds"))
