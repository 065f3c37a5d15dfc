"""What a plugin's process does: it loads the plugin, and holds a job for each problem.

on_gpu.py is imported late, because a plugin on the CPU need not wait for the GPU modules.
"""

import os
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from spbench.bench.plugins.library import Library
from spbench.bench.plugins.on_cpu import CpuJob, examine_on_cpu
from spbench.bench.plugins.problem import Kernels
from spbench.bench.plugins.script import Script
from spbench.bench.plugins.shared import Place
from spbench.core.errors import UnsupportedError
from spbench.core.signature import Arguments, Arrays
from spbench.kernels.job import Settings

if TYPE_CHECKING:
    from spbench.bench.plugins.on_gpu import GpuJob


class Host:
    def __init__(self) -> None:
        self._jobs: dict[int, CpuJob | GpuJob] = {}

    def load(self, path: str) -> str:
        """Returns what the plugin runs on."""
        self._kernels: Kernels = Script(path) if path.lower().endswith(".py") else Library(path)
        return self.runs_on

    @classmethod
    def loaded(cls, path: str) -> "Host":
        host = cls()
        host.load(path)
        return host

    @property
    def runs_on(self) -> str:
        return self._kernels.runs_on

    def defines(self, op: str) -> bool:
        return self._kernels.function_name(op) is not None

    def examine(self, arguments: Arguments, settings: Settings) -> list[Arrays]:
        if self.runs_on == "c":
            return examine_on_cpu(self._kernels, arguments, settings.threads)
        from spbench.bench.plugins.on_gpu import examine_on_gpu

        return examine_on_gpu(self._kernels, arguments, settings)

    def prepare(
        self, key: int, arguments: Arguments, places: list[Place], settings: Settings, file: int
    ) -> tuple[str, float]:
        """Returns the function's name, and the seconds that the plugin's prepare took."""
        try:
            memory = {place: place.mapped(file) for place in places}
        finally:
            os.close(file)
        op = arguments.signature.name
        if not (name := self._kernels.function_name(op)):
            raise UnsupportedError(f"the plugin does not define {op}")
        inputs = {
            place.name: place.array_in(raw) for place, raw in memory.items() if not place.is_output
        }
        arguments = replace(arguments, inputs=inputs)
        if self.runs_on == "c":
            written = {place: raw for place, raw in memory.items() if place.is_output}
            self._jobs[key] = CpuJob(self._kernels, arguments, written, settings.threads)
        else:
            from spbench.bench.plugins import on_gpu

            self._jobs[key] = on_gpu.GpuJob(self._kernels, arguments, settings)
        return name, self._jobs[key].prepare_seconds if self.defines("prepare") else 0.0

    def cpu_seconds(self) -> float:
        return time.process_time()

    def run(self, key: int, count: int, core: int) -> float:
        return self._jobs[key].run(count, core)

    def fetch(self, key: int) -> Arrays:
        return self._jobs[key].fetch()

    def transfer_seconds(self, key: int) -> float:
        return self._jobs[key].transfer_seconds()

    def free(self, key: int) -> None:
        if job := self._jobs.pop(key, None):
            job.free()
