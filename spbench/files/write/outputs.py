"""Checks the files that a user names as outputs, and opens them so that no failure harms them."""

import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from spbench.core.atomic import Drafts, all_or_none
from spbench.core.errors import InputError
from spbench.files.formats.registry import files_of

_ANYONE_MAY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_STANDARD_OUTPUT = 1


@contextmanager
def _errors_of_writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) and _descriptor_of(path) == _STANDARD_OUTPUT:
            raise  # The command then ends quietly, as it does for `-`.
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def _mode_of(path: Path) -> int | None:
    """Returns None if there is no such file. Unlike Path.exists, it raises for a loop of links."""
    try:
        return path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None


def _descriptor_of(path: Path) -> int | None:
    """The open descriptor that an existing path, such as /dev/stdout or /dev/fd/3, stands for."""
    descriptors = Path("/dev/fd").resolve()
    while path.parent.resolve() != descriptors:
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name)


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or an open descriptor, which cannot be replaced."""
    mode = _mode_of(path)
    if mode is None:
        return False
    return not stat.S_ISREG(mode) or _descriptor_of(path) is not None


def _require_not_read_only(path: Path) -> None:
    """A rename would replace a read-only file, and os.access allows root everything."""
    if not (path.stat().st_mode & _ANYONE_MAY_WRITE and os.access(path, os.W_OK)):
        raise InputError(f"cannot write {path}: it is read-only")


def _require_writable_parent(path: Path) -> None:
    folder = path.resolve().parent
    if not folder.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: the folder {folder} is read-only")


def require_writable(path: Path) -> None:
    """Refuses, before long work, an output that cannot or must not be written."""
    with _errors_of_writing(path):
        mode = _mode_of(path)
        if not path.parent.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {path.parent}")
        if mode is not None and stat.S_ISDIR(mode):
            raise InputError(f"cannot write {path}: it is a folder")
        if is_stream(path):
            return
        if mode is not None:
            _require_not_read_only(path)
        _require_writable_parent(path)


def require_writable_folder(path: Path, files: Collection[str]) -> None:
    """A folder is replaced as a whole, so it must be new, be empty, or hold exactly these files."""
    with _errors_of_writing(path):
        _require_writable_parent(path)
        mode = _mode_of(path)
        if mode is None:
            return
        if not stat.S_ISDIR(mode):
            raise InputError(f"cannot write the folder {path}: it is a file")
        if path.samefile("."):
            raise InputError(f"cannot write {path}: it is the current folder; name a new one")
        held = sorted(path.iterdir())
        others = [item for item in held if item.name not in files or not item.is_file()]
        if held and (others or len(held) < len(files)):
            name = (others or held)[0].name
            raise InputError(
                f"cannot write {path}: it holds {name}, which would be lost; name a new folder"
            )
        for item in [path, *held]:
            _require_not_read_only(item)


def input_at(output: Path, inputs: Iterable[str | Path]) -> str | Path | None:
    """The input that is this output too, under any name. `-` is standard input."""
    with _errors_of_writing(output):
        mode = _mode_of(output)
    if mode is None or not stat.S_ISREG(mode):
        return None
    for name in inputs:
        with suppress(OSError):  # The reader of that input will say what is wrong with it.
            statuses = [os.fstat(0)] if name == "-" else map(Path.stat, files_of(name))
            if any(os.path.samestat(status, output.stat()) for status in statuses):
                return name
    return None


def require_not_an_input(output: Path, inputs: Iterable[str | Path], loss: str = "") -> None:
    """`loss` ends the message."""
    if name := input_at(output, inputs):
        shown = "standard input" if name == "-" else f"the input {name}"
        raise InputError(f"cannot write {output}: that would replace {shown}{loss}")


@contextmanager
def _written_to_descriptor(descriptor: int) -> Iterator[IO[bytes]]:
    """Keeps what `>> log` or an earlier command has put there. The content goes through a
    temporary file, because some writers seek."""
    import tempfile

    with tempfile.TemporaryFile() as draft:
        yield draft
        draft.seek(0)
        with os.fdopen(descriptor, "wb", closefd=False) as stream:
            shutil.copyfileobj(draft, stream)


def _opened(path: Path, drafts: Drafts) -> AbstractContextManager[IO[bytes]]:
    if not is_stream(path):
        return drafts.file(path.resolve())
    descriptor = _descriptor_of(path)
    if descriptor is not None and path.is_file():
        return _written_to_descriptor(descriptor)
    return path.open("wb")


class Outputs:
    """What a command writes. It all takes the place of the old files together, or none does."""

    def __init__(self, drafts: Drafts) -> None:
        self._drafts = drafts

    @contextmanager
    def file(self, path: Path) -> Iterator[IO[bytes]]:
        """The caller has called `require_writable`."""
        with _errors_of_writing(path), _opened(path, self._drafts) as stream:
            yield stream

    @contextmanager
    def folder(self, path: Path, files: Collection[str]) -> Iterator[Path]:
        """An empty folder for these files."""
        with _errors_of_writing(path), self._drafts.folder(path.resolve()) as draft:
            yield draft
            require_writable_folder(path, files)  # A file may have been put there meanwhile.


@contextmanager
def writing_outputs(main: Path) -> Iterator[Outputs]:
    """An error in giving them their names is blamed on the `main` one."""
    with ExitStack() as renaming:
        yield Outputs(renaming.enter_context(all_or_none()))
        with _errors_of_writing(main):
            renaming.close()


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A stream whose content takes the place of `path` if the block ends without an error."""
    require_writable(path)
    with writing_outputs(path) as outputs, outputs.file(path) as stream:
        yield stream
