"""A user's kernels as a back end. Each plugin has a process of its own: in one process, two builds
that link the same library name would both run the first one's code."""

import ctypes
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from spbench.backends import BACKENDS, Backend, Role
from spbench.backends.implementation import Implementation
from spbench.backends.job import Job, KernelInfo, Settings
from spbench.backends.plugins.shared import SharedArrays
from spbench.core.arguments import Arguments, Arrays
from spbench.core.errors import CrashError, HangError, InputError
from spbench.core.worker import Worker
from spbench.ops import OPERATIONS
from spbench.problems.problem import Problem

_LOAD_SECONDS = 10
"""The least time that a plugin gets for its imports."""
_current_core = getattr(ctypes.CDLL(None), "sched_getcpu", lambda: -1)


_Shared = WeakValueDictionary[int, SharedArrays]
"""The arrays of the problems that are being measured, by the id of each problem."""


class Plugin(Implementation):
    """Its worker starts at once, and again after a crash. It is offered every operation, since
    only the worker knows which ones it defines."""

    def __init__(self, path: str, timeout: float, shared: _Shared) -> None:
        super().__init__(self._probe)
        self.implements(*OPERATIONS)(self._prepare)
        self.path, self._timeout, self._shared = path, timeout, shared
        self._keys = count()
        self._start()

    def _start(self) -> None:
        self.worker = Worker("spbench.backends.plugins.host:Host", frozen_when_idle=True)
        self._loaded = False
        self._failure: CrashError | HangError | None = None

    def _load(self) -> None:
        if not self.worker.alive:
            self._start()
        if not self._loaded:
            self.worker.call("load", self.path, timeout=max(self._timeout, _LOAD_SECONDS))
            self._loaded = True

    def _probe(self, settings: Settings) -> str:
        with suppress(CrashError, HangError):  # Its results will show these.
            self._load()
        return self.path

    def defines(self, op: str) -> bool:
        self._load()
        return bool(self.worker.call("defines", op, timeout=_LOAD_SECONDS))

    def examine(self, arguments: Arguments, threads: int) -> list[Arrays]:
        self._load()
        return list(self.worker.call("examine", arguments, threads, timeout=self._timeout))

    def _prepare(self, problem: Problem, settings: Settings) -> Job:
        without_arrays = replace(problem.arguments, inputs={})  # They go by shared memory.
        self._load()
        shared = self._shared.get(id(problem)) or SharedArrays(problem)
        self._shared[id(problem)] = shared
        worker, key = self.worker, next(self._keys)

        def call(method: str, *arguments: Any, file: int | None = None) -> Any:
            if not worker.alive:
                raise self._failure or CrashError("its process has ended")
            try:
                return worker.call(method, key, *arguments, timeout=self._timeout, file=file)
            except (CrashError, HangError) as error:
                self._failure = error
                raise

        def close(_in_use: SharedArrays = shared) -> None:
            if worker.alive:
                call("free")

        task = without_arrays, shared.places, settings.threads
        kernel = KernelInfo(call("prepare", *task, file=shared.file.fileno()), "prebuilt")
        return Job(
            lambda calls: call("run", calls, _current_core()),
            lambda: problem.assemble(call("fetch")),
            kernel,
            close=close,
        )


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
        self._backends: dict[tuple[str, str], PluginBackend] = {}
        self._shared: _Shared = WeakValueDictionary()

    def plugin(self, name: str, path: str, timeout: float) -> Plugin:
        if (name, path) not in self._backends:
            require_usable(name, path)
            plugin = Plugin(path, timeout, self._shared)
            self._backends[name, path] = PluginBackend(name, "c", threaded=True, plugin=plugin)
        return self._backends[name, path].plugin

    def backends(self, paths: Mapping[str, str], timeout: float) -> dict[str, Backend]:
        for name, path in paths.items():
            self.plugin(name, path, timeout)
        return {name: self._backends[name, path] for name, path in paths.items()}

    def close(self) -> None:
        workers = [backend.plugin.worker for backend in self._backends.values()]
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.close()


def require_usable(name: str, path: str) -> None:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise InputError(f"a plugin's name is letters, digits and _ . + -, and cannot be {name!r}")
    if name.lower() in (*BACKENDS, "all"):
        raise InputError(f"a plugin cannot take the name {name!r}, which --backend already has")
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises in a forbidden folder)
        raise InputError(f"the plugin {name}: there is no file {path}")
