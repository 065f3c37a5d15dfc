"""The standard streams: notes, errors and progress, and what happens if one is closed or full."""

import io
import logging
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TextIO

import click

from spbench.core.errors import InputError
from spbench.core.notes import LOGGER, shares_sent_to


class _StandardOutput(io.FileIO):
    """Reports the first failed write. It drops later ones, such as Python's flush at exit."""

    _failed = False

    def write(self, content: Any) -> int:
        if self._failed:
            return len(content)
        try:
            return super().write(content)
        except OSError as error:
            self._failed = True
            if isinstance(error, BrokenPipeError):
                raise
            raise InputError(f"cannot write standard output: {error.strerror}") from None


class _StandardError(io.FileIO):
    """A message that cannot be shown changes neither the work nor the exit code."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError:
            return len(content)


def _open_if_closed(descriptor: int, flags: int) -> None:
    """Otherwise the next file to be opened would get this number, and with it stray output.
    The lower descriptors must be open already."""
    try:
        os.fstat(descriptor)
    except OSError:
        os.set_inheritable(os.open(os.devnull, flags), True)


def _text_stream(file: io.FileIO, original: TextIO | None) -> TextIO:
    encoding = original.encoding if original else "utf-8"
    errors = original.errors if original else "backslashreplace"
    return io.TextIOWrapper(io.BufferedWriter(file), encoding, errors, line_buffering=True)


def guard_standard_streams() -> None:
    """A stream that the calling program has already replaced is left alone."""
    # Input and output are opened the wrong way round, so that using them still fails.
    _open_if_closed(0, os.O_WRONLY)
    _open_if_closed(1, os.O_RDONLY)
    _open_if_closed(2, os.O_WRONLY)
    if sys.stdin is None:
        sys.stdin = os.fdopen(0, closefd=False)
    if sys.stdout is sys.__stdout__:
        sys.stdout = _text_stream(_StandardOutput(1, "w", closefd=False), sys.stdout)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _text_stream(_StandardError(2, "w", closefd=False), sys.stderr)


_SECONDS_BETWEEN_DRAWS = 0.1
_BAR_WIDTH = 16
_LEAST_TELLING_SHARE = 0.01
"""Less of a job than this says nothing of how long the rest will take."""


def _be_quiet(ctx: click.Context, param: click.Parameter, given: bool) -> None:
    if given:
        LOGGER.setLevel(logging.WARNING)


QUIET_OPTION = click.Option(
    ["-q", "--quiet"],
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_be_quiet,
    help="Show no notes and no progress. Warnings and errors are still shown.",
)


def _is_quiet() -> bool:
    return LOGGER.level > logging.INFO


def _shows_progress() -> bool:
    return sys.stderr.isatty() and not _is_quiet()


def _wrapped(text: str) -> str:
    """A terminal would break the lines within words."""
    from textwrap import TextWrapper

    from rich.console import Console

    width = Console(stderr=True).width
    wrapper = TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, text.split("\n")))


def tell(kind: str, message: str) -> None:
    if kind == "note" and _is_quiet():
        return
    # A message may quote a file or its name, which must not steer the terminal.
    safe = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in message)
    text = f"{kind}: {safe}"
    print(_wrapped(text) if sys.stderr.isatty() else text, file=sys.stderr)


class _Notes(logging.Handler):
    """Prints each distinct note once."""

    def __init__(self) -> None:
        super().__init__()
        self._told: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._told:
            self._told.add(message)
            tell("note" if record.levelno < logging.WARNING else "warning", message)


@contextmanager
def show_notes() -> Iterator[None]:
    handler = _Notes()
    LOGGER.setLevel(logging.INFO)
    LOGGER.addHandler(handler)
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)
        LOGGER.setLevel(logging.INFO)


class _StepLine:
    """The current step, and how far it has come once it has lasted a moment."""

    def __init__(self, draw: Callable[[str], None]) -> None:
        self._draw, self._step, self._begun_at, self._drawn_at = draw, "", 0.0, 0.0
        self._done = self._total = 0

    def begin(self, step: str) -> None:
        self._step, self._begun_at = step, time.monotonic()
        self._drawn_at, self._done, self._total = self._begun_at, 0, 0
        self._draw(f"{step} ...")

    def advance(self, done: int, total: int | None) -> None:
        from rich.filesize import decimal

        now = time.monotonic()
        # A file, its tuples and the whole job may all tell. The largest is shown while it does.
        is_lesser = (total or 0) < self._total and now - self._drawn_at < 1
        if is_lesser:
            return
        if done < self._done:  # Another pass has begun, with a rate of its own.
            self._begun_at = self._drawn_at
        self._done, self._total = done, total or 0
        if now - self._drawn_at < _SECONDS_BETWEEN_DRAWS:
            return
        self._drawn_at, rate = now, done / max(now - self._begun_at, 1e-6)
        text = f"{decimal(done)}, {decimal(int(rate))}/s"
        if total and done:
            share = min(done / total, 1)
            bar = ("#" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
            text = f"[{bar}] {share:.0%}, {text}"
            if _LEAST_TELLING_SHARE <= share < 1:
                text += f", {timedelta(seconds=math.ceil((total - done) / rate))} left"
        self._draw(f"{self._step} ... {text}")


@contextmanager
def show_progress(output: str = "") -> Iterator[Callable[[str], None]]:
    """One line that names the current step. It has no animation, whose thread would take time
    from the kernels being measured. It is left out if `output` is `-` and goes to a terminal."""
    if not _shows_progress() or (output == "-" and sys.stdout.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from spbench.core.notes import printable

    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        line = _StepLine(lambda text: live.update(Text(printable(text), "dim"), refresh=True))
        with shares_sent_to(line.advance):
            yield line.begin


@contextmanager
def show_bar() -> Iterator[Callable[[int, int, str], None]]:
    """Yields a function of the count that is done, the total and a label. Like the line of
    `show_progress`, the bar is drawn only when that function is called."""
    from rich import progress
    from rich.console import Console

    from spbench.core.notes import printable

    columns = (
        *(progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()),
        progress.TextColumn("{task.description}", markup=False),
    )
    hidden = not _shows_progress()
    with progress.Progress(
        *columns, console=Console(stderr=True), auto_refresh=False, transient=True, disable=hidden
    ) as bar:
        task = bar.add_task("")
        yield lambda done, total, label: bar.update(
            task, completed=done, total=total, description=printable(label), refresh=True
        )
