"""An object in a process of its own, whose crash or hang does not take the caller with it."""

import gc
import math
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path
from pkgutil import resolve_name
from tempfile import gettempdir
from time import monotonic, sleep
from typing import Any, Protocol

from spbench.core import atomic
from spbench.core.errors import (
    CrashError,
    HangError,
    InputError,
    KernelError,
    UnavailableError,
    UnsupportedError,
)

_ERRORS_FOR_CALLER = (
    InputError,
    UnavailableError,
    UnsupportedError,
    CrashError,
    KernelError,
    MemoryError,
)
_START_SECONDS, _EXIT_SECONDS = 120, 2
_WATCH_SECONDS = 0.1
"""How often a process that has not answered is checked for having ended."""


_EXIT_WATCH_SECONDS = 0.0005


class Process(Protocol):
    """The leader of a process group of its own, so that Ctrl-C reaches the caller alone."""

    @property
    def pid(self) -> int: ...

    def poll(self) -> int | None:
        """Returns its exit status once it has ended, as Popen does."""


Start = Callable[[int, str], Process]
"""Starts a process that calls `serve` with this descriptor and this folder for temporary files."""


def interpreter(factory: str, environment: Mapping[str, str] | None = None) -> Start:
    """A new interpreter, which calls `factory` (MODULE:NAME) to make the object.

    It shares no loaded library with this one. multiprocessing would not start one from a daemon,
    such as a Dask worker, nor keep it off standard output.
    """

    def start(descriptor: int, scratch: str) -> Process:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, factory, str(descriptor), scratch],
            stdin=subprocess.DEVNULL,
            stdout=2,
            pass_fds=[descriptor],
            process_group=0,
            env={**os.environ, **(environment or {})},
        )

    return start


class Worker:
    def __init__(self, start: Start, frozen_when_idle: bool = False) -> None:
        self._connection, child_end = Pipe()
        self._scratch = str(Path(gettempdir(), f"spbench-{os.urandom(16).hex()}"))
        with child_end:
            self._process = start(child_end.fileno(), self._scratch)
        self._guard = _start_guard(self._process.pid, self._scratch)
        self._frozen_when_idle = frozen_when_idle
        self._ready = False
        self.awake_seconds = 0.0
        """The time that all calls have taken. If it is frozen when idle, it ran for no longer."""

    @property
    def alive(self) -> bool:
        return not self._connection.closed

    def call(self, method: str, *arguments: Any, timeout: float, file: int | None = None) -> Any:
        """Calls the object's method. A copy of the descriptor `file` becomes its last argument."""
        self.ask(method, *arguments, file=file)
        return self.answer(timeout)

    def ask(self, method: str, *arguments: Any, file: int | None = None) -> None:
        """The first half of `call`, which does not wait for the method."""
        with self._ended_by_failure():
            if not self._ready:
                self._ready = self._reply(_START_SECONDS)[1]
            self._woken_at = monotonic()
            self._signal(signal.SIGCONT)
            self._connection.send((method, arguments, file is not None))
            if file is not None:
                send_handle(self._connection, file, self._process.pid)

    def answer(self, timeout: float) -> Any:
        with self._ended_by_failure():
            error, result = self._reply(timeout)
        if self._frozen_when_idle:
            self._signal(signal.SIGSTOP)
        self.awake_seconds += monotonic() - self._woken_at
        if error:
            raise error(result)
        return result

    @contextmanager
    def _ended_by_failure(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError):
            self.close()
            raise CrashError(_cause(self._process.poll())) from None
        except BaseException:
            self._kill()
            raise

    def _reply(self, timeout: float) -> Any:
        deadline = monotonic() + timeout
        while not self._connection.poll(min(deadline - monotonic(), _WATCH_SECONDS)):
            # A child that it forked keeps the connection open after it has ended.
            if self._process.poll() is not None:
                raise EOFError
            if monotonic() >= deadline:
                raise HangError(
                    f"gave no answer within {timeout:g} s, and was stopped; see --timeout"
                )
        return self._connection.recv()

    def _signal(self, number: int) -> None:
        """Signals the process and all that it has started, unless `_kill` has ended them."""
        if self._guard.returncode is None:
            with suppress(OSError):
                os.killpg(self._process.pid, number)

    def _kill(self) -> None:
        if self._guard.returncode is not None:
            return
        self._signal(signal.SIGKILL)
        self._connection.close()
        self._guard.kill()
        self._guard.communicate()
        self._await_exit(math.inf)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _await_exit(self, seconds: float) -> None:
        deadline = monotonic() + seconds
        while self._process.poll() is None and monotonic() < deadline:
            sleep(_EXIT_WATCH_SECONDS)

    def dismiss(self) -> None:
        """Lets the process end by itself, so that it flushes what it wrote."""
        self._signal(signal.SIGCONT)
        self._connection.close()

    def close(self) -> None:
        self.dismiss()
        self._await_exit(_EXIT_SECONDS)
        self._kill()


def _cause(code: int | None) -> str:
    if code is None or code >= 0:
        return f"its process exited with status {code}"
    hint = ", as when memory runs out" if code == -signal.SIGKILL else ""
    return f"its process died of signal {-code} ({signal.strsignal(-code)}){hint}"


def _start_guard(group: int, scratch: str) -> "subprocess.Popen[bytes]":
    """Starts a process that kills the group and removes its temporary files, once this process
    has ended in whatever way.

    The worker cannot do that itself, since it may be frozen or hang in a kernel.
    """
    return subprocess.Popen(
        ["/bin/sh", "-c", f'read nothing; kill -s KILL -- -{group}; rm -rf -- "$0"', scratch],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )


def serve(served: object, descriptor: int, scratch: str) -> None:
    """Answers calls of the object's methods until the caller hangs up."""
    own_id, atomic.scratch = os.getpid(), Path(scratch)
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    reply: tuple[type[Exception] | None, Any] = None, True
    with suppress(EOFError, ConnectionError):
        while os.getpid() == own_id:  # A forked child that returns here must not answer too.
            connection.send(reply)
            method, arguments, has_file = connection.recv()
            if has_file:
                arguments = (*arguments, recv_handle(connection))
            try:
                reply = None, getattr(served, method)(*arguments)
            except _ERRORS_FOR_CALLER as error:
                kind = next(kind for kind in _ERRORS_FOR_CALLER if isinstance(error, kind))
                reply = kind, str(error)
    gc.freeze()  # The exit then skips a slow garbage collection.


if __name__ == "__main__":
    serve(resolve_name(sys.argv[1])(), int(sys.argv[2]), sys.argv[3])
