"""Clean-ups that run however the process is told to end, and steps that no signal interrupts."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from types import FrameType

ENDING_SIGNALS = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGALRM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGXCPU,
)
"""Terminals, batch systems and `timeout` end a process with one of these."""

_clean_ups: list[Callable[[], None]] = []


def _handlers() -> dict[signal.Signals, object]:
    """Only the main thread runs handlers, and may change them."""
    if threading.current_thread() is not threading.main_thread():
        return {}
    return {number: signal.getsignal(number) for number in ENDING_SIGNALS}


@contextmanager
def signals_held() -> Iterator[None]:
    """Python's handlers wait until the block ends."""
    held: list[Callable[[], object]] = []

    def hold(handler: Callable[..., object], *arguments: object) -> None:
        held.append(partial(handler, *arguments))

    def run_handlers() -> None:
        while held:
            held.pop(0)()

    with ExitStack() as afterwards:
        afterwards.callback(run_handlers)
        for number, handler in _handlers().items():
            if callable(handler):
                afterwards.callback(signal.signal, number, handler)
                signal.signal(number, partial(hold, handler))
        yield


def _clean_up_and_die(number: int, frame: FrameType | None) -> None:
    for clean_up in _clean_ups[::-1]:
        with suppress(OSError):
            clean_up()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@contextmanager
def cleaned_up_by(clean_up: Callable[[], None]) -> Iterator[None]:
    """Calls `clean_up` when the block ends, or before a signal ends the process within it.

    A signal that is ignored, as under nohup, or that has a handler is left as it is. Outside the
    block no signal is caught, because a Python handler cannot run while a kernel hangs.
    """
    caught = [number for number, handler in _handlers().items() if handler == signal.SIG_DFL]
    _clean_ups.append(clean_up)
    try:
        for number in caught:
            signal.signal(number, _clean_up_and_die)
        yield
    finally:
        try:
            with signals_held(), suppress(OSError):
                _clean_ups.remove(clean_up)
                clean_up()
        finally:
            for number in caught:
                signal.signal(number, signal.SIG_DFL)


def forget_clean_ups() -> None:
    """For a forked child, which must leave its parent's clean-ups and handlers to the parent."""
    _clean_ups.clear()
    for number, handler in _handlers().items():
        if callable(handler):
            signal.signal(number, signal.SIG_DFL)
