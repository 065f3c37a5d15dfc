"""Threads take chunks one after another, work on them in parallel, and deliver them in order."""

import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import Protocol

from spbench.core.budget import budget
from spbench.kernels.compiler.library import default_threads

MOST_THREADS = 16
"""More would only wait for Python's lock or for the stream, and each holds a few megabytes."""


class Worker(Protocol):
    def take(self) -> bool:
        """Takes the next chunk, under a lock. Returns whether there may be more after it."""

    def work(self) -> None: ...

    def deliver(self) -> Callable[[], None] | None:
        """Delivers the chunk after all earlier ones. It may return work to run in parallel."""


class _Relay:
    def __init__(self) -> None:
        self.taking, self.turn = threading.Lock(), threading.RLock()
        # Chunk k waits on number k % MOST_THREADS, so that a delivery wakes one thread, not all.
        self.waiting = [threading.Condition(self.turn) for _ in range(MOST_THREADS)]
        self.taken = self.delivered = 0
        self.more = True
        self.error: BaseException | None = None

    def run(
        self, new_worker: Callable[[], Worker], on_more: Callable[[], None] = lambda: None
    ) -> None:
        try:
            worker = new_worker()
            while self._one_chunk(worker, on_more):
                pass
        except BaseException as error:
            with self.turn:
                self.error = self.error or error
                for condition in self.waiting:
                    condition.notify_all()

    def _one_chunk(self, worker: Worker, on_more: Callable[[], None]) -> bool:
        failure = None
        with self.taking:
            if not self.more or self.error:
                return False
            number = self.taken
            self.taken += 1
            self.more = False
            try:
                self.more = worker.take()
            except Exception as error:
                failure = error  # It waits its turn, so that the first fault is reported.
        if number == 0 and self.more:
            on_more()
        if not failure:
            worker.work()
        with self.turn:
            self.waiting[number % MOST_THREADS].wait_for(
                lambda: self.delivered == number or self.error
            )
        if self.error:
            return False
        if failure:
            raise failure
        rest = worker.deliver()
        with self.turn:
            self.delivered += 1
            self.waiting[self.delivered % MOST_THREADS].notify_all()
        if rest:
            rest()
        return True


def relay(threads: int | None, new_worker: Callable[[], Worker]) -> None:
    """The caller is one of the threads, and starts the others only if there is a second chunk."""
    state = _Relay()
    helpers: list[threading.Thread] = []

    def start_helpers() -> None:
        with suppress(RuntimeError):  # If a thread cannot start, the others do its share.
            wanted = min(threads or default_threads(), MOST_THREADS)
            for _ in range(budget().threads_within(wanted) - 1):
                # With the caller's context, a helper's notes go where the caller's do.
                arguments = state.run, new_worker
                helper = threading.Thread(target=copy_context().run, args=arguments, daemon=True)
                helper.start()
                helpers.append(helper)

    state.run(new_worker, start_helpers)
    for helper in helpers:
        helper.join()
    if state.error:
        raise state.error
