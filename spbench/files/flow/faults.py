"""A fault in a file, and how it gets the name of that file."""

from collections.abc import Iterator
from contextlib import contextmanager

from spbench.core.errors import InputError


class FormatError(Exception):
    """A fault in a file. `within` adds the file's name, which a reader does not know."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line

    def within(self, name: str) -> InputError:
        place = name if self.line is None else f"{name}, line {self.line}"
        return InputError(f"{place}: {self}")


@contextmanager
def faults_of(name: str) -> Iterator[None]:
    """Whatever goes wrong in reading a file becomes an InputError that names the file."""
    try:
        yield
    except FormatError as error:
        raise error.within(name) from None
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror or error}") from error
