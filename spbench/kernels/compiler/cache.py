"""Compiled kernels on disk, as FOLDER/NAME-KEY/COMPILER-CHECKSUM.SUFFIX.

The key covers all that goes into a kernel but the compiler. A file gets its name by one rename, and
the name holds a checksum of its content. So no lock is needed, and a damaged file is never loaded.
"""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from spbench.core.atomic import DRAFT_PREFIX, atomic_write
from spbench.core.notes import note
from spbench.kernels.compiler.library import installed

_ENTRY = re.compile(r"(.+)-[0-9a-f]{32}")
_FILE = re.compile(r"([0-9a-f]{32})-([0-9a-f]{32})\.\w+")
_DRAFT = re.compile(rf"{re.escape(DRAFT_PREFIX)}[0-9a-f]{{32}}")
"""What a killed process leaves."""
_INPUT = "input.npz"
_LONGEST_NAME = 120


def digest(*parts: str | bytes) -> str:
    content = hashlib.blake2b(digest_size=16)
    for part in parts:
        data = os.fsencode(part)
        content.update(len(data).to_bytes(8, "little") + data)
    return content.hexdigest()


def cache_folder() -> Path:
    if chosen := os.environ.get("SPBENCH_CACHE"):
        return Path(chosen).absolute()
    # Importing platformdirs for this would take longer than all the rest of a look-up.
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    home = os.path.expanduser(usual)  # noqa: PTH111 (which, unlike Path's, takes a user with no home)
    return Path(os.environ.get("XDG_CACHE_HOME") or home, "spbench").absolute()


@cache
def templates(platform: str) -> dict[str, str]:
    """The text of all that a platform's kernels may include, by the name that includes it."""
    root = installed("csrc")
    return {
        str(path.relative_to(root)): path.read_text()
        for folder in ("include", platform)
        for path in sorted((root / folder).rglob("*"))
        if path.suffix
    }


class Found(NamedTuple):
    path: Path
    content: bytes


@dataclass(frozen=True)
class Entry:
    folder: Path

    def find(self, compiler: str | None) -> Found | None:
        """An intact file from this compiler; from any, on a machine that has none."""
        with suppress(OSError):
            for path in sorted(self.folder.iterdir()):
                match = _FILE.fullmatch(path.name)
                if match and compiler in (None, match[1]):
                    content = path.read_bytes()
                    if digest(content) == match[2]:
                        return Found(path, content)
        return None

    def store(self, compiler: str, content: bytes, suffix: str) -> Path | None:
        """None, after a note, if the cache cannot take it."""
        path = self.folder / f"{compiler}-{digest(content)}{suffix}"
        try:
            self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.folder.mkdir(exist_ok=True)
            with atomic_write(path) as stream:
                stream.write(content)
            return path
        except OSError as error:
            note(
                f"the cache {self.folder.parent} cannot be written ({error.strerror}), so each run "
                "compiles again; SPBENCH_CACHE can name another folder"
            )
            return None

    @property
    def name(self) -> str:
        return self.folder.name.rpartition("-")[0]

    @property
    def input_file(self) -> Path:
        """Where the input of a logged call is kept, for the command that replays it."""
        return self.folder / _INPUT

    def files(self) -> list[Path]:
        """Only what spbench put there: the cache may be a folder that holds other things."""
        ours = (_FILE.fullmatch, _DRAFT.fullmatch, _INPUT.__eq__)
        return [path for path in self.folder.iterdir() if any(test(path.name) for test in ours)]


def entry(name: str, *key: str) -> Entry:
    return Entry(cache_folder() / f"{name[:_LONGEST_NAME]}-{digest(*key)}")


def entries() -> Iterator[Entry]:
    for path in sorted(cache_folder().glob("*-*")):
        if _ENTRY.fullmatch(path.name) and path.is_dir():
            yield Entry(path)


def clear() -> int:
    """Returns the number of files removed."""
    removed = 0
    for cached in entries():
        for path in cached.files():
            path.unlink(missing_ok=True)
            removed += 1
        with suppress(OSError):  # another process may be filling it
            cached.folder.rmdir()
    return removed
