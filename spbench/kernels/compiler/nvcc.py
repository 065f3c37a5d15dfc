"""From CUDA source with host code to a loaded library, through the cache or nvcc."""

import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from spbench.core.atomic import temporary_folder
from spbench.core.errors import CompileError, UnavailableError
from spbench.core.processor import cpu_features
from spbench.kernels.compiler.cache import entry
from spbench.kernels.compiler.cc import Compiler, identify, open_built
from spbench.kernels.compiler.diagnostics import first_error

# Hidden symbols keep apart the libraries that one source gives for different types.
_FLAGS = "-std=c++17", "-O3", "-shared", "-Xcompiler=-fPIC,-fvisibility=hidden"


def find_nvcc() -> Compiler | None:
    """On PATH, or else in NVIDIA's wheels, a conda environment or CUDA_HOME."""
    program = shutil.which("nvcc")
    with suppress(ImportError):
        from cuda.pathfinder import find_nvidia_binary_utility

        program = program or find_nvidia_binary_utility("nvcc")
    return identify(program) if program else None


def _compile(nvcc: Compiler, source: str, flags: Sequence[str], output: Path) -> None:
    source_file = output.with_suffix(".cu")
    source_file.write_text(source)
    # The nvcc in NVIDIA's 13.0 wheel looks for the runtime in lib64, and the wheels put it in lib.
    libraries = Path(nvcc.command[0]).resolve().parent.parent / "lib"
    command = [*nvcc.command, *flags, f"-L{libraries}", "-o", str(output), str(source_file)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise CompileError(done.stderr.strip() or f"it exited with {done.returncode}")


def load_cuda_library(ffi: Any, name: str, source: str, architecture: str) -> tuple[Any, str]:
    """The library and its origin. Raises UnavailableError if it is not cached and cannot be
    compiled here."""
    nvcc, flags = find_nvcc(), (*_FLAGS, f"-arch={architecture}")
    slot = entry(name, source, *flags, cpu_features())
    if found := slot.find(nvcc.identity if nvcc else None):
        with suppress(OSError):  # as from another C library, or a folder mounted noexec
            return ffi.dlopen(str(found.path), ffi.RTLD_NOW), "cached"
    if not nvcc:
        raise UnavailableError("nvcc was not found")
    try:
        with temporary_folder() as folder:
            built = folder / "library.so"
            _compile(nvcc, source, flags, built)
            return open_built(ffi, slot, nvcc, built), "compiled"
    except (CompileError, OSError) as error:
        raise UnavailableError(f"nvcc cannot compile {name}: {first_error(error)}") from None
