"""A user's kernels as a back end. Each plugin has a process of its own: in one process, two builds
that link the same library name would both run the first one's code.
"""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from spbench.bench.plugins.job import PluginJob
from spbench.bench.plugins.parent import Parent
from spbench.bench.plugins.process import PluginProcess
from spbench.bench.plugins.shared import SharedArrays
from spbench.bench.problems.problem import Problem
from spbench.core.errors import CrashError, HangError, InputError
from spbench.core.operations import OPERATIONS
from spbench.core.signature import Arguments, Arrays
from spbench.kernels.backends import BACKENDS, Backend, Implementation, Role
from spbench.kernels.job import Job, Settings

_Shared = WeakValueDictionary[int, SharedArrays]
"""The arrays of the problems that are being measured, by the id of each problem."""


class Plugin(Implementation):
    """It is offered every operation, since only its process knows which ones it defines."""

    def __init__(
        self,
        path: str,
        start: Callable[[int | None], PluginProcess],
        threads: int | None,
        shared: _Shared,
    ) -> None:
        """Its first process starts at once, with libraries that use so many `threads`."""
        super().__init__(self._probe)
        self.implements(*OPERATIONS)(self._prepare)
        self.path, self._start, self._shared = path, start, shared
        self._first_threads = threads
        self.processes = {threads: start(threads)}
        self.runs_on = "c"
        """The name of our own back end on its kind of device. Loading it tells the truth."""

    def _process(self, threads: int | None = None) -> PluginProcess:
        """There is one for each thread count on a CPU. It starts again after a crash."""
        if threads is None or self.runs_on != "c":
            threads = self._first_threads
        if threads not in self.processes or not self.processes[threads].worker.alive:
            self.processes[threads] = self._start(threads)
        self.runs_on = self.processes[threads].await_loading()
        return self.processes[threads]

    def _probe(self, settings: Settings) -> str:
        if self.runs_on != "c":
            BACKENDS[self.runs_on].probe(settings)
        return self.path

    def as_backend(self, name: str) -> "PluginBackend":
        with suppress(CrashError, HangError):  # Its results will show these.
            self._process()
        return PluginBackend(name, self.runs_on, threaded=self.runs_on == "c", plugin=self)

    def defines(self, op: str) -> bool:
        return bool(self._process().call("defines", op))

    def examine(self, arguments: Arguments, settings: Settings) -> list[Arrays]:
        return list(self._process().call("examine", arguments, settings))

    def _prepare(self, problem: Problem, settings: Settings) -> Job:
        process = self._process(settings.threads)
        shared = self._shared.get(id(problem)) or SharedArrays(problem)
        self._shared[id(problem)] = shared
        return PluginJob(process, problem, shared, settings).as_job()


@dataclass(frozen=True)
class PluginBackend(Backend):
    plugin: Plugin = field(kw_only=True)

    @property
    def role(self) -> Role:
        return "plugin"

    @property
    def implementation(self) -> Implementation:
        return self.plugin


class Plugins:
    """The plugins of one run. All get the same buffers, since where an array lies in memory can
    change a kernel's time by more than a gate allows."""

    def __init__(self) -> None:
        self._plugins: dict[tuple[str, str], Plugin] = {}
        self._parents: dict[int | None, Parent] = {}
        self._shared: _Shared = WeakValueDictionary()

    def _parent(self, threads: int | None) -> Parent:
        if threads not in self._parents:
            self._parents[threads] = Parent(threads)
        return self._parents[threads]

    def plugin(self, name: str, path: str, timeout: float, threads: int | None = None) -> Plugin:
        def start(threads: int | None) -> PluginProcess:
            return PluginProcess(self._parent(threads), path, timeout)

        if (name, path) not in self._plugins:
            require_usable(name, path)
            self._plugins[name, path] = Plugin(path, start, threads, self._shared)
        return self._plugins[name, path]

    def backends(
        self, paths: Mapping[str, str], timeout: float, threads: int
    ) -> dict[str, Backend]:
        # All processes start before any is waited for.
        plugins = {name: self.plugin(name, path, timeout, threads) for name, path in paths.items()}
        return {name: plugin.as_backend(name) for name, plugin in plugins.items()}

    def close(self) -> None:
        processes = [
            each for plugin in self._plugins.values() for each in plugin.processes.values()
        ]
        for process in processes:
            process.worker.dismiss()
        for process in processes:
            process.worker.close()
        for parent in self._parents.values():
            parent.close()


def require_usable(name: str, path: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise InputError(f"a plugin's name is letters, digits and _ . + -, and cannot be {name!r}")
    if name.lower() in (*BACKENDS, "all"):
        raise InputError(f"a plugin cannot take the name {name!r}, which --backend already has")
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises in a forbidden folder)
        raise InputError(f"the plugin {name}: there is no file {path}")
