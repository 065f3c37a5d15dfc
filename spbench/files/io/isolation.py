"""Calls a function in a forked child, so that a library's crash there ends only the child."""

import faulthandler
import fcntl
import io
import os
import pickle
import resource
import signal
import traceback
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NoReturn, TypeVar

import numpy as np

from spbench.core.errors import CrashError
from spbench.core.notes import held_notes, note, shares_sent_to
from spbench.core.signals import ENDING_SIGNALS, cleaned_up_by, signals_held

T = TypeVar("T")
GiveUp = Callable[[BaseException], NoReturn]
"""Ends the child at once, and raises the error in the parent."""

_PIPE_BYTES = 1 << 20


class _Pickler(pickle.Pickler):
    def persistent_id(self, item: object) -> str | None:
        """The only open file in an answer is the one that the parent has too."""
        return "file" if isinstance(item, io.IOBase) else None


def _send(pipe: IO[bytes], answer: Any) -> None:
    """Arrays follow the pickle as they lie in memory, and are not copied into it."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = io.BytesIO()
    _Pickler(pickled, 5, buffer_callback=buffers.append).dump(answer)
    pickle.dump((pickled.getvalue(), [buffer.raw().nbytes for buffer in buffers]), pipe)
    pipe.writelines(buffer.raw() for buffer in buffers)
    pipe.flush()


def _receive(pipe: Any, file: IO[bytes] | None) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, _: Any) -> Any:
            return file

    pickled, sizes = pickle.load(pipe)
    buffers = [np.empty(size, np.uint8) for size in sizes]
    if any(pipe.readinto(buffer) < len(buffer) for buffer in buffers):
        raise EOFError
    return Unpickler(io.BytesIO(pickled), buffers=buffers).load()


def _be_expendable(cpu_seconds: int | None) -> None:
    """The parent answers signals and reports a crash, so the child does neither."""
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_DFL if number == signal.SIGXCPU else signal.SIG_IGN)
    faulthandler.disable()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if cpu_seconds:
        with suppress(ValueError):  # The limit is lower already.
            hard_limit = resource.getrlimit(resource.RLIMIT_CPU)[1]
            resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, hard_limit))


def _run_child(work: Callable[[GiveUp], Any], pipe: IO[bytes], cpu_seconds: int | None) -> NoReturn:
    def answer(error: BaseException | None, result: Any = None) -> NoReturn:
        try:
            if error:
                error.add_note("".join(traceback.format_tb(error.__traceback__)))
            _send(pipe, (error, result, notes))
        finally:
            os._exit(0)

    with held_notes() as notes, shares_sent_to(None):
        try:
            _be_expendable(cpu_seconds)
            answer(None, work(answer))
        except BaseException as error:
            answer(error)


def isolated(
    work: Callable[[GiveUp], T],
    cpu_seconds: int | None = None,
    file: IO[bytes] | None = None,
    meanwhile: Callable[[], object] | None = None,
) -> T:
    """Returns what `work` returns, or raises what it raises, and repeats its notes. If the child
    dies, or computes for longer than `cpu_seconds`, this raises CrashError. The answer may refer
    to `file`. This process calls `meanwhile` before it waits."""
    reading_end, writing_end = os.pipe()
    with suppress(AttributeError, OSError):
        fcntl.fcntl(writing_end, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    child = status = 0

    def end_child() -> None:
        nonlocal status
        if child:
            os.kill(child, signal.SIGKILL)
            status = os.waitpid(child, 0)[1]

    with os.fdopen(reading_end, "rb") as pipe, cleaned_up_by(end_child):
        with os.fdopen(writing_end, "wb") as childs_pipe, signals_held():
            with warnings.catch_warnings(action="ignore"):  # The child needs no other thread.
                child = os.fork()
            if not child:
                pipe.close()
                _run_child(work, childs_pipe, cpu_seconds)
        if meanwhile:
            meanwhile()
        try:
            answer = _receive(pipe, file)
        except (EOFError, pickle.UnpicklingError):
            answer = None
    if not answer:
        raise CrashError(signal.strsignal(os.WTERMSIG(status) or signal.SIGABRT))
    error, result, notes = answer
    for message in notes:
        note(message)
    if error:
        raise error
    return result  # type: ignore[no-any-return]
