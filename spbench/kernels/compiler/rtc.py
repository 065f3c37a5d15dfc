"""NVRTC and hiprtc, which compile GPU kernels at run time, and the cache in front of them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import cffi

from spbench.core.algebra import Operator
from spbench.core.errors import CompileError, KernelError, UnavailableError, UnsupportedError
from spbench.kernels.compiler.cache import digest, entry, templates
from spbench.kernels.compiler.diagnostics import blame, first_error
from spbench.kernels.compiler.header import specialise
from spbench.kernels.compiler.spec import NOT_COMPILABLE, Spec


def rocm_path() -> Path:
    return Path(os.environ.get("ROCM_PATH") or "/opt/rocm")


def find_rocm_library(name: str) -> Path | None:
    """The file's own name tells its version."""
    return next((path.resolve() for path in sorted(rocm_path().glob(f"lib/lib{name}.so*"))), None)


def _loaded_library(name: str) -> Path | None:
    maps = Path("/proc/self/maps")
    lines = maps.read_text(errors="replace").splitlines() if maps.exists() else []
    paths = (Path(line.split(maxsplit=5)[-1]) for line in lines if f"/lib{name}" in line)
    return next((path for path in paths if re.match(rf"lib{name}(-\w+)?\.so", path.name)), None)


def open_rocm_library(ffi: Any, name: str) -> Any:
    """The one that is loaded already, or else from ROCM_PATH, or wherever the loader finds it.

    PyTorch brings its own runtime, and a second one would know nothing of its memory.
    """
    found = _loaded_library(name) or find_rocm_library(name)
    try:
        return ffi.dlopen(str(found or name))
    except OSError as error:
        cause = f"cannot be loaded ({str(error).split('.  ')[0]})" if found else "was not found"
        raise UnavailableError(
            f"lib{name} {cause}; install ROCm, or set ROCM_PATH to where it is"
        ) from None


CALLS = {
    "Version": "int *, int *",
    "CreateProgram": "void **, const char *, const char *, int, const char **, const char **",
    "CompileProgram": "void *, int, const char **",
    "GetProgramLogSize": "void *, size_t *",
    "GetProgramLog": "void *, char *",
    "GetCodeSize": "void *, size_t *",
    "GetCode": "void *, char *",
    "DestroyProgram": "void **",
}
NVRTC_CALLS = {"GetNumSupportedArchs": "int *", "GetSupportedArchs": "int *"}
THREADS = 256
"""The threads of a block, unless a family's macros say otherwise."""
_ATOMICS = {
    **{"min": "MIN", "max": "MAX", "plus": "ADD", "count": "ADD"},
    **{"lor": "OR", "bor": "OR", "land": "AND", "band": "AND"},
    **dict.fromkeys(("lxor", "eq", "bxor", "bxnor"), "XOR"),
}
_INCLUDE = re.compile(r'^#include "((?:gpu|include)/\w+\.\w+)"$', re.M)


@dataclass(frozen=True)
class Target:
    architecture: str
    """Such as sm_90 or gfx90a:sramecc+:xnack-."""
    flags: tuple[str, ...]
    wave: int


class GpuCompiler(Protocol):
    @property
    def hip(self) -> bool: ...

    @property
    def version(self) -> str: ...

    @property
    def release(self) -> tuple[int, int]: ...

    @property
    def architectures(self) -> Sequence[int]:
        """The compute capabilities that it compiles for, such as 90. Only NVRTC tells them."""

    def compile(self, source: str, flags: Sequence[str]) -> bytes: ...


@dataclass(frozen=True)
class Rtc:
    hip: bool

    def symbol(self, call: str) -> str:
        return f"hiprtc{call}" if self.hip else f"nvrtc{call.replace('Code', 'CUBIN')}"

    @property
    def calls(self) -> dict[str, str]:
        """The parameters of each function, by its symbol."""
        calls = CALLS if self.hip else CALLS | NVRTC_CALLS
        return {self.symbol(call): parameters for call, parameters in calls.items()}

    @cached_property
    def _ffi(self) -> Any:
        ffi = cffi.FFI()
        ffi.cdef("".join(f"int {symbol}({given});" for symbol, given in self.calls.items()))
        return ffi

    @cached_property
    def _library(self) -> Any:
        if self.hip:
            return open_rocm_library(self._ffi, "hiprtc")
        try:
            from cuda.pathfinder import load_nvidia_dynamic_lib

            return self._ffi.dlopen(load_nvidia_dynamic_lib("nvrtc").abs_path)
        except (ImportError, OSError, RuntimeError):
            raise UnavailableError("NVRTC was not found") from None

    def _call(self, call: str, *arguments: Any) -> int:
        status: int = getattr(self._library, self.symbol(call))(*arguments)
        if status and call != "CompileProgram":
            raise KernelError(f"{self.symbol(call)} returned {status}")
        return status

    def _fetch(self, what: str, program: Any) -> bytes:
        size = self._ffi.new("size_t *")
        self._call(f"Get{what}Size", program, size)
        content = self._ffi.new("char[]", size[0] + 1)
        self._call(f"Get{what}", program, content)
        return bytes(self._ffi.buffer(content, size[0]))

    @cached_property
    def release(self) -> tuple[int, int]:
        numbers = self._ffi.new("int[2]")
        self._call("Version", numbers, numbers + 1)
        return numbers[0], numbers[1]

    @cached_property
    def architectures(self) -> list[int]:
        count = self._ffi.new("int *")
        self._call("GetNumSupportedArchs", count)
        capabilities = self._ffi.new("int[]", count[0])
        self._call("GetSupportedArchs", capabilities)
        return list(capabilities)

    @cached_property
    def version(self) -> str:
        major, minor = self.release
        if self.hip:  # whose numbers are the same in every release
            return (
                found.name
                if (found := _loaded_library("hiprtc") or find_rocm_library("hiprtc"))
                else "hiprtc"
            )
        return f"NVRTC {major}.{minor}"

    def compile(self, source: str, flags: Sequence[str]) -> bytes:
        ffi, program = self._ffi, self._ffi.new("void **")
        self._call("CreateProgram", program, source.encode(), b"kernel.cu", 0, ffi.NULL, ffi.NULL)
        try:
            words = [ffi.new("char[]", flag.encode()) for flag in flags]
            if status := self._call("CompileProgram", program[0], len(words), words):
                log = self._fetch("ProgramLog", program[0]).decode(errors="replace").strip("\0\n")
                raise CompileError(log or f"{self.version} returned {status}")
            return self._fetch("Code", program[0])
        finally:
            self._call("DestroyProgram", program)


NVRTC, HIPRTC = Rtc(hip=False), Rtc(hip=True)


def cuda_target(architecture: str, wave: int = 32) -> Target:
    flags = ("-std=c++17", "--fmad=false", "--device-int128", "-default-device", "-lineinfo")
    return Target(architecture, (*flags, f"-arch={architecture}"), wave)


def hip_target(architecture: str, wave: int) -> Target:
    flags = ("-std=c++17", "-O3", "-ffp-contract=off", "-fwrapv", "-Wno-c++11-narrowing")
    return Target(architecture, (*flags, f"--offload-arch={architecture}"), wave)


def is_float_sum(op: Operator) -> bool:
    return op.name == "plus" and op.type.kind in "fc"


def has_atomic(op: Operator) -> bool:
    """A float sum would take its order, and so its last bits, from the race between the blocks."""
    return op.name in _ATOMICS and not op.user_defined and not is_float_sum(op)


def _gpu_source(spec: Spec, hip: bool, wave: int) -> str:
    macros = {"HIP": int(hip), "WAVE": wave, "THREADS": THREADS, **spec.family.macros}
    if op := spec.op:
        macros |= {
            "FLOAT_SUM": int(is_float_sum(op)),
            "REAL_TYPE": op.type.real.c_name if is_float_sum(op) else "void",
        }
        if has_atomic(op):
            macros["ATOMIC"] = f"ATOMIC_{_ATOMICS[op.name]}"
    return specialise(spec, "gpu", **{f"SPB_{name}": value for name, value in macros.items()})


def whole_source(spec: Spec, hip: bool, wave: int) -> str:
    """With the templates written in, so that the compiler needs no files."""
    left = dict(templates("gpu"))

    def expand(text: str) -> str:
        text = text.replace("#pragma once\n", "")
        return _INCLUDE.sub(lambda match: expand(left.pop(match[1], "")), text)

    return expand(_gpu_source(spec, hip, wave))


def gpu_binary(spec: Spec, compiler: GpuCompiler, target: Target) -> tuple[bytes, str]:
    """A kernel family's module, and its origin."""
    if spec.hash == NOT_COMPILABLE:
        raise UnsupportedError("a GPU cannot call an operator in a shared library")
    source, version = whole_source(spec, compiler.hip, target.wave), digest(compiler.version)
    slot = entry(spec.name, source, *target.flags)
    if found := slot.find(version):
        return found.content, "cached"
    try:
        binary = compiler.compile(source, target.flags)
    except CompileError as error:
        failure = f"{compiler.version} cannot compile {spec.name}: {first_error(error)}"
        raise blame(error, spec.stages) or UnavailableError(failure) from None
    slot.store(version, binary, ".hsaco" if compiler.hip else ".cubin")
    return binary, "compiled"
