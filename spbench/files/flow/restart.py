"""Work that goes by an expectation, and starts over if the rest of the input proves it wrong."""

from collections.abc import Callable
from typing import NoReturn, TypeVar

T = TypeVar("T")


class _StartOverError(Exception):
    pass


def start_over() -> NoReturn:
    """Voids what was done with the batches so far. The caller must have changed its own state, so
    that the next try gets further."""
    raise _StartOverError


def retried(work: Callable[[], T]) -> T:
    while True:
        try:
            return work()
        except _StartOverError:
            continue
