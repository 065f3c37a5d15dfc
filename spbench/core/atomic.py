"""Files that appear whole or not at all, and temporary files that do not outlive the process."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from spbench.core.signals import cleaned_up_by, signals_held

DRAFT_PREFIX = ".spbench-"

scratch: Path | None = None
"""A worker's folder for temporary files. Its parent removes it, even if the worker is killed."""


def _sync(path: Path) -> None:
    """Otherwise a power cut could lose the old content and leave the new one unwritten."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _swap_folders(draft: Path, path: Path, old: Path) -> None:
    """A rename replaces only an empty folder, so the old one steps aside first."""
    if path.exists():
        path.rename(old)
    draft.rename(path)


def _restore_and_remove(old: Path, path: Path) -> None:
    """Puts the old folder back if no new one took its place, and removes the workspace."""
    if old.exists() and not path.exists():
        old.rename(path)
    shutil.rmtree(old.parent)


class Drafts:
    """Files and folders that are written under temporary names. Each gets the mode of what it
    replaces."""

    def __init__(self, clean_ups: ExitStack) -> None:
        self._clean_ups = clean_ups
        self.renames: list[Callable[[], object]] = []

    @contextmanager
    def file(self, path: Path) -> Iterator[IO[bytes]]:
        draft = path.with_name(DRAFT_PREFIX + os.urandom(16).hex())
        self._clean_ups.enter_context(cleaned_up_by(draft.unlink))
        with draft.open("x+b") as stream:
            if replaces := path.exists():
                draft.chmod(path.stat().st_mode)
            yield stream
            if replaces:
                stream.flush()
                os.fsync(stream.fileno())
        self.renames.append(partial(draft.replace, path))

    @contextmanager
    def folder(self, path: Path) -> Iterator[Path]:
        """Yields an empty folder, which will replace `path` and all that it holds."""
        workspace = path.with_name(DRAFT_PREFIX + os.urandom(16).hex())
        draft, old = workspace / "new", workspace / "old"
        self._clean_ups.enter_context(cleaned_up_by(partial(_restore_and_remove, old, path)))
        draft.mkdir(parents=True)
        yield draft
        if path.exists():
            for written in (*draft.iterdir(), draft):
                _sync(written)
            draft.chmod(path.stat().st_mode)
        self.renames.append(partial(_swap_folders, draft, path, old))


@contextmanager
def all_or_none() -> Iterator[Drafts]:
    """The drafts get their names together if the block succeeds, and are removed otherwise."""
    with ExitStack() as clean_ups:
        drafts = Drafts(clean_ups)
        yield drafts
        with signals_held():
            for rename in drafts.renames:
                rename()


@contextmanager
def atomic_write(path: Path) -> Iterator[IO[bytes]]:
    """Yields a temporary file, which replaces `path` if the block succeeds."""
    with all_or_none() as drafts, drafts.file(path) as stream:
        yield stream


@contextmanager
def temporary_folder() -> Iterator[Path]:
    import tempfile

    if scratch:
        scratch.mkdir(mode=0o700, exist_ok=True)
    folder = tempfile.TemporaryDirectory(prefix="spbench-", dir=scratch)
    with cleaned_up_by(folder.cleanup):
        yield Path(folder.name)
