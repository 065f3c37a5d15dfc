"""Keeps Ctrl-C from interrupting a library that would not survive an exception at any moment."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial


@contextmanager
def handlers_wrapped(wrapper: Callable[..., object]) -> Iterator[None]:
    """Within the block, a signal calls `wrapper(handler, number, frame)` instead of its handler."""
    with ExitStack() as afterwards:
        if threading.current_thread() is threading.main_thread():  # Only it runs handlers.
            for number in signal.valid_signals():
                if callable(handler := signal.getsignal(number)):
                    afterwards.callback(signal.signal, number, handler)
                    signal.signal(number, partial(wrapper, handler))
        yield
