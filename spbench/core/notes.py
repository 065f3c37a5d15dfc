"""Notes, warnings and progress for the user. The command line shows them on standard error."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

LOGGER = logging.getLogger("spbench")
_HELD: ContextVar[list[str] | None] = ContextVar("held_notes", default=None)


class _Warning(str):
    """A remark that -q does not hide."""


def is_warning(message: str) -> bool:
    return isinstance(message, _Warning)


def note(message: str) -> None:
    held = _HELD.get()
    if held is None:
        LOGGER.log(logging.WARNING if is_warning(message) else logging.INFO, message)
    else:
        held.append(message)


def warn(message: str) -> None:
    """For what a user would mind not being told."""
    note(_Warning(message))


@contextmanager
def held_notes() -> Iterator[list[str]]:
    """Gathers the notes of this thread in a list, instead of logging them."""
    notes: list[str] = []
    token = _HELD.set(notes)
    try:
        yield notes
    finally:
        _HELD.reset(token)


@contextmanager
def one_note(name: str = "") -> Iterator[None]:
    """Joins the block's notes into one, and its warnings too. Each starts with `name`."""
    notes: list[str] = []
    try:
        with held_notes() as notes:
            yield
    finally:
        for kind in (str, _Warning):
            if message := "; ".join(dict.fromkeys(text for text in notes if type(text) is kind)):
                note(kind(message if message.startswith(name) else f"{name}: {message}"))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


Progress = Callable[[str], None]
"""Takes the name of the step that begins."""
ShareListener = Callable[[int, int | None], None]
_LISTENER: ContextVar[ShareListener | None] = ContextVar("share_listener", default=None)


def share_listener() -> ShareListener | None:
    """The function to call, from any thread, with the bytes that are done, and their total if it
    is known."""
    return _LISTENER.get()


@contextmanager
def shares_sent_to(listener: ShareListener | None) -> Iterator[None]:
    token = _LISTENER.set(listener)
    try:
        yield
    finally:
        _LISTENER.reset(token)


def printable(text: str) -> str:
    """Escapes line ends and control characters, which a terminal would obey."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


_MOST_LISTED = 20


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more
