"""From C source to a loaded library, through the cache or `$CC`."""

import os
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spbench.core.atomic import temporary_folder
from spbench.core.errors import CompileError, UnavailableError
from spbench.core.processor import cpu_features
from spbench.kernels.compiler.cache import Entry, digest, entry, templates
from spbench.kernels.compiler.library import ffi, installed


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    identity: str


def find_compiler() -> Compiler | None:
    """`$CC` may carry flags. It is split into words as a shell would, and no shell runs it."""
    try:
        words = shlex.split(os.environ.get("CC", "")) or ["cc"]
    except ValueError:
        return None
    program = shutil.which(words[0])
    return identify(program, *words[1:]) if program else None


def identify(program: str, *flags: str) -> Compiler:
    # Asking it for its version would take longer than the whole look-up.
    status = Path(program).stat()
    identity = digest(program, *flags, f"{status.st_size} {status.st_mtime_ns}")
    return Compiler((program, *flags), identity)


def _run(compiler: Compiler, source: str, flags: Sequence[str], output: Path) -> None:
    import subprocess

    command = [*compiler.command, *flags, f"-I{installed('csrc')}", "-pipe", "-shared"]
    command += ["-o", str(output), "-x", "c", "-", "-lm"]
    done = subprocess.run(
        command,
        input=source,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"LC_ALL": "C"},  # its messages are searched for the user's line
    )
    if done.returncode or not output.exists():
        raise CompileError(done.stderr.strip() or f"{command[0]} exited with {done.returncode}")


def open_built(loader: Any, slot: Entry, compiler: Compiler, built: Path) -> Any:
    """Stores a new library, and opens it with the FFI `loader`."""
    if stored := slot.store(compiler.identity, built.read_bytes(), ".so"):
        with suppress(OSError):
            return loader.dlopen(str(stored), loader.RTLD_NOW)
    return loader.dlopen(str(built), loader.RTLD_NOW)


def load_library(
    name: str, source: str, flags: Sequence[str], may_compile: bool = True
) -> tuple[Any, str]:
    """The library and its origin. Raises UnavailableError if it is not cached and cannot be
    compiled here, and CompileError if the compiler refuses it."""
    compiler = find_compiler()
    # Flags in $CC may use more of the CPU's features than ours do.
    slot = entry(name, source, *templates("cpu").values(), *flags, cpu_features())
    if found := slot.find(compiler.identity if compiler else None):
        with suppress(OSError):  # as from another C library, or a folder mounted noexec
            return ffi.dlopen(str(found.path), ffi.RTLD_NOW), "cached"
    if not may_compile:
        raise UnavailableError("it is not in the cache")
    if not compiler:
        raise UnavailableError(f"there is no C compiler ({os.environ.get('CC') or 'cc'})")
    try:
        with temporary_folder() as folder:
            built = folder / "kernel.so"
            _run(compiler, source, flags, built)
            return open_built(ffi, slot, compiler, built), "compiled"
    except OSError as error:
        raise CompileError(str(error)) from None
