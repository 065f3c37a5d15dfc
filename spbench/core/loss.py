"""The rule on wrong results and lost data.

A result is right, or the call fails and names the flag that says what the user wants. Beyond what
a flag asks for, only --lossy may change or drop what the output could have held. Code that is
about to do so calls `lose`, and goes on only if that returns.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from spbench.core.errors import InputError
from spbench.core.notes import note

_WAY_TO_ACCEPT: ContextVar[str | None] = ContextVar("way_to_accept", default="convert with --lossy")
"""How the user of the current call would accept a loss. It is None if they have."""


@contextmanager
def losses(accepted: bool, flag: str = "--lossy") -> Iterator[None]:
    """For a call that has the flag. Its threads must copy the caller's context."""
    token = _WAY_TO_ACCEPT.set(None if accepted else f"give {flag}")
    try:
        yield
    finally:
        _WAY_TO_ACCEPT.reset(token)


def is_lossy() -> bool:
    return _WAY_TO_ACCEPT.get() is None


def way_to_accept() -> str:
    return f"to accept the loss, {_WAY_TO_ACCEPT.get()}"


def lose(cause: str, remedy: str = "") -> None:
    """Refuses the loss, unless the user has accepted it. `remedy` is a way to avoid it."""
    if is_lossy():
        note(f"accepted a loss: {cause}")
    else:
        raise InputError(f"{cause}; {remedy}{remedy and ', or '}{way_to_accept()}")
