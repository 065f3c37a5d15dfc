"""A user's kernels as a back end. Each plugin has a process of its own: in one process, two builds
that link the same library name would both run the first one's code.
"""

import ctypes
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from spbench.bench.plugins.shared import SharedArrays
from spbench.bench.problems.problem import Problem
from spbench.bench.worker import Worker
from spbench.core.errors import CrashError, HangError, InputError
from spbench.core.operations import OPERATIONS
from spbench.core.signature import Arguments, Arrays
from spbench.kernels.backends import BACKENDS, Backend, Implementation, Role
from spbench.kernels.job import Job, KernelInfo, Preparation, Settings

_ASK, _NO_RANDOM_ADDRESSES = 0xFFFFFFFF, 0x40000
_personality = getattr(ctypes.CDLL(None), "personality", lambda _: -1)


@contextmanager
def fixed_addresses() -> Iterator[bool]:
    """For the processes that this thread starts in the block. Yields whether the system allows it,
    which Docker's default profile does not."""
    before = _personality(ctypes.c_ulong(_ASK))
    is_allowed = before >= 0 and _personality(ctypes.c_ulong(before | _NO_RANDOM_ADDRESSES)) >= 0
    try:
        yield is_allowed
    finally:
        if is_allowed:
            _personality(ctypes.c_ulong(before))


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
        self.runs_on = "c"
        """The name of our own back end on its kind of device. Loading it tells the truth."""
        self._start()

    def _start(self) -> None:
        with fixed_addresses() as self.has_fixed_addresses:
            self.worker = Worker("spbench.bench.plugins.host:Host", frozen_when_idle=True)
        self._loaded = False
        self._failure: CrashError | HangError | None = None

    def _load(self) -> None:
        if not self.worker.alive:
            self._start()
        if not self._loaded:
            timeout = max(self._timeout, _LOAD_SECONDS)
            self.runs_on = self.worker.call("load", self.path, timeout=timeout)
            self._loaded = True

    def _call(self, method: str, *arguments: Any, file: int | None = None) -> Any:
        try:
            return self.worker.call(method, *arguments, timeout=self._timeout, file=file)
        except (CrashError, HangError) as error:
            self._failure = error
            self.worker.close()  # After a fault on a GPU it still runs, but cannot use the GPU.
            raise

    def _probe(self, settings: Settings) -> str:
        if self.runs_on != "c":
            BACKENDS[self.runs_on].probe(settings)
        return self.path

    def as_backend(self, name: str) -> "PluginBackend":
        with suppress(CrashError, HangError):  # Its results will show these.
            self._load()
        return PluginBackend(name, self.runs_on, threaded=self.runs_on == "c", plugin=self)

    def defines(self, op: str) -> bool:
        self._load()
        return bool(self.worker.call("defines", op, timeout=_LOAD_SECONDS))

    def examine(self, arguments: Arguments, settings: Settings) -> list[Arrays]:
        self._load()
        return list(self._call("examine", arguments, settings))

    def _prepare(self, problem: Problem, settings: Settings) -> Job:
        without_arrays = replace(problem.arguments, inputs={})  # They go by shared memory.
        self._load()
        shared = self._shared.get(id(problem)) or SharedArrays(problem)
        self._shared[id(problem)] = shared
        worker, key = self.worker, next(self._keys)

        def call(method: str, *arguments: Any, file: int | None = None) -> Any:
            if not worker.alive:
                raise self._failure or CrashError("its process has ended")
            return self._call(method, key, *arguments, file=file)

        def close(_in_use: SharedArrays = shared) -> None:
            if worker.alive:
                call("free")

        task = without_arrays, shared.places, settings
        name, seconds = call("prepare", *task, file=shared.file.fileno())
        job = Job(
            lambda calls: call("run", calls, _current_core()),
            lambda: problem.assemble(call("fetch")),
            KernelInfo(name, "prebuilt"),
            close=close,
            preparation=Preparation(seconds, lambda: call("prepare_again")),
        )
        if self.runs_on == "c":
            return job
        from spbench.kernels.gpu.backend import device_of

        device = device_of(self.runs_on, settings)

        def run(calls: int) -> float:
            # This process may still be emptying the caches, and the plugin's stream would not wait.
            device.finish()
            return job.run(calls)

        return replace(job, run=run, transfer=lambda: call("transfer_seconds"))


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
        self._shared: _Shared = WeakValueDictionary()

    def plugin(self, name: str, path: str, timeout: float) -> Plugin:
        if (name, path) not in self._plugins:
            require_usable(name, path)
            self._plugins[name, path] = Plugin(path, timeout, self._shared)
        return self._plugins[name, path]

    def backends(self, paths: Mapping[str, str], timeout: float) -> dict[str, Backend]:
        # All processes start before any is waited for.
        plugins = {name: self.plugin(name, path, timeout) for name, path in paths.items()}
        return {name: plugin.as_backend(name) for name, plugin in plugins.items()}

    @property
    def have_random_addresses(self) -> bool:
        return not all(plugin.has_fixed_addresses for plugin in self._plugins.values())

    def close(self) -> None:
        workers = [plugin.worker for plugin in self._plugins.values()]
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
