"""What is stored with results so that runs can be told apart later: the time, label and commit."""

import re
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime

from spbench.bench.timing.result import Result

_GIT_SECONDS = 10
# These options keep git from writing its index and from starting a daemon that watches the files.
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false")
_STATUS = ("status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no")


@dataclass(frozen=True)
class Provenance:
    label: str | None = None
    commit: str | None = None
    dirty: bool | None = None

    def stamp(self, result: Result) -> None:
        """Marks a result that has just been measured."""
        result.timestamp = datetime.now(UTC)
        result.label, result.commit, result.dirty = self.label, self.commit, self.dirty


def current_provenance(label: str | None) -> Provenance:
    """Asks git about the working directory. Call it before the run writes to any tracked file."""
    try:
        status = subprocess.run(
            [*_GIT, *_STATUS],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):  # There is no git, or no repository.
        return Provenance(label)
    commit = re.search(rb"^# branch\.oid ([0-9a-f]+)$", status, re.M)
    if not commit:  # The repository has no commit yet.
        return Provenance(label)
    dirty = any(not line.startswith(b"#") for line in status.splitlines())
    return Provenance(label, commit[1].decode(), dirty)
