"""A plugin that is a shared library, by the interface in spbench.h."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from spbench.bench.plugins.problem import AnyArrays, Stream, declared_device
from spbench.core.errors import InputError, KernelError, UnsupportedError
from spbench.core.signature import Arguments, Arrays
from spbench.kernels.compiler.library import NOT_IMPLEMENTED, ffi, library, status_name

_PREFIX = "spbench_plugin_"


class Library:
    def __init__(self, path: str) -> None:
        try:
            self._library = ctypes.CDLL(str(Path(path).absolute()))
        except OSError as error:
            raise InputError(
                f"cannot load {error}; a plugin is a shared library, or a file NAME.py"
            ) from None
        if not hasattr(self._library, _PREFIX + "version"):
            raise InputError(
                f"{path} is no plugin: it needs the line "
                f"`const int {_PREFIX}version = SPBENCH_PLUGIN_VERSION;`"
            )
        theirs = ctypes.c_int.in_dll(self._library, _PREFIX + "version").value
        if theirs != (ours := library().SPBENCH_PLUGIN_VERSION):
            raise InputError(
                f"{path} was built for version {theirs} of the plugin interface, and this spbench "
                f"has version {ours}; build it with the header in `spbench --include-dir`"
            )
        self.runs_on = declared_device(path, _PREFIX + "runs_on", self._text(_PREFIX + "runs_on"))

    def _text(self, name: str) -> str | None:
        if not hasattr(self._library, name):
            return None
        address = ctypes.addressof(ctypes.c_char.in_dll(self._library, name))
        return ctypes.string_at(address).decode(errors="replace")

    def function_name(self, op: str) -> str | None:
        name = _PREFIX + op
        if hasattr(self._library, name):
            return name
        if hasattr(self._library, f"_Z{len(name)}{name}P15spbench_problem"):  # as C++ spells it
            raise UnsupportedError(f'{name} lacks extern "C"; put SPBENCH_EXPORT before it')
        return None

    def function(self, name: str, result: str = "int") -> Any:
        if not self.function_name(name):
            return lambda problem: 0
        address = ctypes.cast(self._library[_PREFIX + name], ctypes.c_void_p).value
        return ffi.cast(f"{result}(*)(spbench_problem *)", address)

    def bind(
        self, described: SimpleNamespace, arguments: Arguments, outputs: AnyArrays
    ) -> "_Bound":
        return _Bound(self, described, arguments, outputs)


def _refuse(what: str, status: int) -> None:
    kind = UnsupportedError if status == NOT_IMPLEMENTED else KernelError
    raise kind(f"{_PREFIX}{what} returned {status_name(status)}")


class _Bound:
    def __init__(
        self, plugin: Library, described: SimpleNamespace, arguments: Arguments, outputs: AnyArrays
    ) -> None:
        self._described, self._kept = described, list[Any]()
        self._problem = ffi.new("spbench_problem *")
        self._fill(self._problem, described)
        self._function, self._free = plugin.function(described.op), plugin.function("free", "void")
        self._export = plugin.function("export")
        self._slots, self._outputs = arguments.outputs, outputs
        self._allocates = arguments.signature.allocates
        if status := plugin.function("prepare")(self._problem):
            _refuse("prepare", status)

    @property
    def call(self) -> Callable[[], Arrays | None]:
        return self._allocate_and_call if self._allocates else self._call

    def _fill(self, struct: Any, members: SimpleNamespace) -> None:
        for name, value in vars(members).items():
            if isinstance(value, SimpleNamespace):
                self._fill(getattr(struct, name), value)
            elif isinstance(value, str | np.ndarray):
                self._kept.append(
                    ffi.new("char[]", value.encode())
                    if isinstance(value, str)
                    else ffi.from_buffer(value)
                )
                setattr(struct, name, self._kept[-1])
            elif isinstance(value, Stream):
                setattr(struct, name, ffi.cast("void *", value))
            elif interface := getattr(value, "__cuda_array_interface__", None):
                setattr(struct, name, ffi.cast("void *", interface["data"][0]))
            elif value is not None:
                setattr(struct, name, value)

    def _call(self) -> Arrays | None:
        if status := self._function(self._problem):
            _refuse(self._described.op, status)
        return None

    def _allocate_and_call(self) -> Arrays | None:
        arrays = {name: np.empty(*slot) for name, slot in self._slots.items()}
        for name, array in arrays.items():
            setattr(self._problem.output, name, ffi.from_buffer(array))
        self._call()
        return arrays

    def fetch(self) -> AnyArrays:
        outputs = self.call() or self._outputs
        if status := self._export(self._problem):
            _refuse("export", status)
        return outputs

    def free(self) -> None:
        self._free(self._problem)
