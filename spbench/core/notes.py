"""Remarks for the user that are not errors. The command line prints them on standard error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LOGGER = logging.getLogger("spbench")
_HELD: ContextVar[list[str] | None] = ContextVar("held_notes", default=None)


class _Warning(str):
    """A remark that -q does not hide."""


def note(message: str) -> None:
    held = _HELD.get()
    if held is None:
        LOGGER.log(logging.WARNING if isinstance(message, _Warning) else logging.INFO, message)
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
