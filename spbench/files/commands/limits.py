"""--memory and --tmpdir."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from spbench.core.budget import within_budget
from spbench.core.errors import InputError
from spbench.files.write.outputs import is_stream
from spbench.kernels.compiler.library import default_threads


@dataclass(frozen=True)
class Limits:
    memory: int | None = None
    tmpdir: Path | None = None
    processes: int = 1
    """So many share the default of the memory."""

    def applied(self, threads: int | None, output: str = "-") -> AbstractContextManager[None]:
        """A job spills beside its output, since the system's folder is often in memory."""
        folder = self.tmpdir
        if folder and not (os.path.isdir(folder) and os.access(folder, os.W_OK)):  # noqa: PTH112
            raise InputError(f"--tmpdir must be a folder that can be written, and {folder} is not")
        if not folder and output != "-" and (Path(output).is_dir() or not is_stream(Path(output))):
            folder = Path(output).resolve().parent
        return within_budget(self.memory, folder, threads or default_threads(), self.processes)
