"""The memory of a command, summed over all its processes."""

import re
import subprocess
import time
from contextlib import suppress
from pathlib import Path


def _tree(pid):
    children = []
    with suppress(OSError):
        children = [
            int(child)
            for task in Path(f"/proc/{pid}/task").iterdir()
            for child in (task / "children").read_text().split()
        ]
    return [pid, *(inner for child in children for inner in _tree(child))]


def _kibibytes(pid, is_first):
    """A page that the processes share is counted for the first alone."""
    with suppress(OSError):
        text = Path(f"/proc/{pid}/smaps_rollup").read_text()
        names = "Rss" if is_first else "Private_Clean|Private_Dirty"
        return sum(map(int, re.findall(rf"^(?:{names}):\s*(\d+)", text, re.MULTILINE)))
    return 0


def run_watched(command, **options):
    """Returns the exit code, what it printed as errors, and the most MiB that it was seen with."""
    most = 0
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as job:
        while job.poll() is None:
            most = max(most, sum(_kibibytes(pid, pid == job.pid) for pid in _tree(job.pid)))
            time.sleep(0.002)
        return job.returncode, job.stderr.read(), most / 1024
