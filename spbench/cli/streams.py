"""Standard error: notes, errors, and progress on a terminal."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spbench.core.notes import LOGGER


def tell(kind: str, message: str) -> None:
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
            tell("note", message)


@contextmanager
def show_notes() -> Iterator[None]:
    handler = _Notes()
    LOGGER.setLevel(logging.INFO)
    LOGGER.addHandler(handler)
    try:
        yield
    finally:
        LOGGER.removeHandler(handler)


@contextmanager
def show_progress() -> Iterator[Callable[[str], None]]:
    """One line that names the current step. It has no animation, whose thread would take time
    from the kernels being measured."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from spbench.report.cells import printable

    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        yield lambda step: live.update(Text(f"{printable(step)} ...", "dim"), refresh=True)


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
    hidden = not sys.stderr.isatty()
    with progress.Progress(
        *columns, console=Console(stderr=True), auto_refresh=False, transient=True, disable=hidden
    ) as bar:
        task = bar.add_task("")
        yield lambda done, total, label: bar.update(
            task, completed=done, total=total, description=printable(label), refresh=True
        )
