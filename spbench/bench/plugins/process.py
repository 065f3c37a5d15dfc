"""A process that has loaded a plugin, as spbench's own process sees it."""

from typing import Any

from spbench.bench.plugins.parent import Parent
from spbench.core.errors import CrashError, HangError

_LOAD_SECONDS = 10
"""The least time that a plugin gets for its imports."""


class PluginProcess:
    def __init__(self, parent: Parent, path: str, timeout: float, seed: int = 0) -> None:
        """It starts to load the plugin, so that several can do that at once."""
        self.parent, self.path, self.timeout = parent, path, timeout
        self.worker = parent.child(seed)
        self.worker.ask("load", path)
        self._runs_on: str | None = None
        self._failure: Exception | None = None

    def await_loading(self) -> str:
        """Returns the name of our own back end on the plugin's kind of device."""
        if self._runs_on is None:
            try:
                self._runs_on = self.worker.answer(max(self.timeout, _LOAD_SECONDS))
            except Exception:
                self.worker.close()
                raise
        return self._runs_on

    def call(self, method: str, *arguments: Any, file: int | None = None) -> Any:
        if not self.worker.alive:
            raise self._failure or CrashError("its process has ended")
        self.await_loading()
        try:
            return self.worker.call(method, *arguments, timeout=self.timeout, file=file)
        except (CrashError, HangError) as error:
            self._failure = error
            self.worker.close()  # After a fault on a GPU it still runs, but cannot use the GPU.
            raise
