"""Standard error: notes, errors, and progress on a terminal."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

from spbench.core.notes import LOGGER
from spbench.core.progress import shares_sent_to

_SECONDS_BETWEEN_DRAWS = 0.1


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


def tell(kind: str, message: str) -> None:
    if kind == "note" and _is_quiet():
        return
    # A message may quote a file or its name, which must not steer the terminal.
    safe = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in message)
    print(f"{kind}: {safe}", file=sys.stderr)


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
    """The current step, and the share of it that is done once it has lasted a moment."""

    def __init__(self, draw: Callable[[str], None]) -> None:
        self._draw, self._step, self._drawn_at = draw, "", 0.0

    def _show(self, text: str) -> None:
        self._drawn_at = time.monotonic()
        self._draw(text)

    def begin(self, step: str) -> None:
        self._step = step
        self._show(f"{step} ...")

    def advance(self, share: float) -> None:
        if time.monotonic() - self._drawn_at >= _SECONDS_BETWEEN_DRAWS:
            self._show(f"{self._step} ... {share:.0%}")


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

    from spbench.report.cells import printable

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

    from spbench.report.cells import printable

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
