"""Shares many small jobs among forked children. Threads would only wait for Python's lock."""

import os
import pickle
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import IO, NoReturn, TypeVar

from spbench.core.errors import InputError
from spbench.core.notes import held_notes, note, shares_sent_to
from spbench.core.signals import cleaned_up_by, forget_clean_ups, signals_held

Job = TypeVar("Job")
Answer = TypeVar("Answer")


def _serve(work: Callable[[Job], Answer], jobs: Sequence[Job], pipe: IO[bytes]) -> NoReturn:
    try:
        forget_clean_ups()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent passes Ctrl-C on, as SIGTERM.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for job in jobs:
            with held_notes() as notes, shares_sent_to(None):
                try:
                    outcome: tuple[Answer | None, Exception | None] = work(job), None
                except Exception as error:
                    outcome = None, error
            pickle.dump((*outcome, notes), pipe)
            pipe.flush()
    finally:
        os._exit(0)


def _end(child: int) -> None:
    """A child removes its unfinished files before it dies."""
    os.kill(child, signal.SIGTERM)
    os.waitpid(child, 0)


def in_processes(
    work: Callable[[Job], Answer], jobs: Sequence[Job], processes: int
) -> Iterator[Answer]:
    """Like `map`, and repeats each job's notes. No child outlasts the iteration."""
    with ExitStack() as children:
        pipes = []
        for first in range(processes):
            reading_end, writing_end = os.pipe()
            pipes.append(children.enter_context(os.fdopen(reading_end, "rb")))
            with os.fdopen(writing_end, "wb") as childs_pipe, signals_held():
                with warnings.catch_warnings(action="ignore"):  # It needs no other thread.
                    child = os.fork()
                if not child:
                    for pipe in pipes:  # If the parent is killed, writing to it must fail.
                        pipe.close()
                    _serve(work, jobs[first::processes], childs_pipe)
                children.enter_context(cleaned_up_by(partial(_end, child)))

        for number in range(len(jobs)):
            try:
                answer, error, notes = pickle.load(pipes[number % processes])
            except (EOFError, pickle.UnpicklingError):
                raise InputError("a process was killed, perhaps for want of memory") from None
            for message in notes:
                note(message)
            if error:
                raise error
            yield answer
