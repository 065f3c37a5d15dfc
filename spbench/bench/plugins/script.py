"""A plugin that is a Python file of functions on arrays."""

import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from spbench.bench.plugins.problem import AnyArrays, declared_device
from spbench.core.errors import InputError, KernelError, UnsupportedError
from spbench.core.signature import Arguments

_RUNS_ON = "SPBENCH_RUNS_ON"


def _explained(error: BaseException, path: str) -> str:
    lines = [
        frame.lineno
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename == path
    ]
    place = f"{path}, line {lines[-1]}" if lines else path
    return f"{place}: {type(error).__name__}: {error}"


class Script:
    def __init__(self, path: str) -> None:
        """The text is compiled afresh: a cached copy can outlive an edit made within a second."""
        self.path, self.module = path, ModuleType("spbench_plugin")
        self.module.__file__ = path
        sys.modules["spbench_plugin"] = self.module
        sys.path.insert(0, str(Path(path).absolute().parent))
        try:
            exec(compile(Path(path).read_bytes(), path, "exec"), vars(self.module))
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot load {_explained(error, path)}") from None
        self.runs_on = declared_device(path, _RUNS_ON, getattr(self.module, _RUNS_ON, None))

    def function_name(self, op: str) -> str | None:
        return op if callable(getattr(self.module, op, None)) else None

    def bind(
        self, described: SimpleNamespace, arguments: Arguments, outputs: AnyArrays
    ) -> "_Bound":
        return _Bound(self, described, arguments, outputs)


class _Bound:
    def __init__(
        self, plugin: Script, problem: SimpleNamespace, arguments: Arguments, outputs: AnyArrays
    ) -> None:
        self._plugin, self._problem, self._arguments = plugin, problem, arguments
        self._outputs = outputs
        self.call = self._guarded(problem.op)
        self._guarded("prepare")()

    def _guarded(self, name: str) -> Callable[[], Any]:
        function, problem = getattr(self._plugin.module, name, lambda _: None), self._problem
        path = self._plugin.path  # A closure over self would keep the arrays until a collection.

        def call() -> Any:
            try:
                return function(problem)
            except NotImplementedError as error:
                raise UnsupportedError(str(error) or f"{name} does not take this case") from None
            except Exception as error:
                raise KernelError(_explained(error, path)) from None

        return call

    def fetch(self) -> AnyArrays:
        slots, result = self._arguments.outputs, self.call()
        if self._plugin.function_name("export") and result is None:
            if self._arguments.signature.allocates:
                result = tuple(np.empty(*slot) for slot in slots.values())
                vars(self._problem.output).update(zip(slots, result, strict=True))
            exported = self._guarded("export")()
            result = result if exported is None else exported
        if result is None and not self._arguments.signature.allocates:
            return self._outputs
        given = result if isinstance(result, tuple) else (result,)
        if len(given) != len(slots) or result is None:
            raise KernelError(f"{self._problem.op} must return {', '.join(slots)}")
        return dict(zip(slots, given, strict=True))

    def free(self) -> None:
        self._guarded("free")()
