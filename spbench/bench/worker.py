"""An object in a process of its own, whose crash or hang does not take the caller with it.

The process is a fresh interpreter, so it shares no loaded library with its parent. multiprocessing
would not start one from a daemon, such as a Dask worker, nor keep it off standard output.
"""

import gc
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from pathlib import Path
from pkgutil import resolve_name
from tempfile import gettempdir
from time import monotonic
from typing import Any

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


class Worker:
    def __init__(self, factory: str, frozen_when_idle: bool = False) -> None:
        """Starts the process, which calls `factory` (MODULE:NAME) to make the object."""
        self._connection, child_end = Pipe()
        self._scratch = str(Path(gettempdir(), f"spbench-{os.urandom(16).hex()}"))
        with child_end:
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    __name__,
                    str(child_end.fileno()),
                    factory,
                    self._scratch,
                ],
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=[child_end.fileno()],
                process_group=0,  # so that Ctrl-C reaches the caller alone
            )
        self._guard = _start_guard(self._process.pid, self._scratch)
        self._frozen_when_idle = frozen_when_idle
        self._ready = False

    @property
    def alive(self) -> bool:
        return not self._connection.closed

    def call(self, method: str, *arguments: Any, timeout: float, file: int | None = None) -> Any:
        """Calls the object's method. A copy of the descriptor `file` becomes its last argument."""
        try:
            if not self._ready:
                self._ready = self._reply(_START_SECONDS)[1]
            self._signal(signal.SIGCONT)
            self._connection.send((method, arguments, file is not None))
            if file is not None:
                send_handle(self._connection, file, self._process.pid)
            error, result = self._reply(timeout)
        except (EOFError, OSError):
            self.close()
            raise CrashError(_cause(self._process.returncode)) from None
        except BaseException:
            self._kill()
            raise
        if self._frozen_when_idle:
            self._signal(signal.SIGSTOP)
        if error:
            raise error(result)
        return result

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
        self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def dismiss(self) -> None:
        """Lets the process end by itself, so that it flushes what it wrote."""
        self._signal(signal.SIGCONT)
        self._connection.close()

    def close(self) -> None:
        self.dismiss()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self._kill()


def _cause(code: int) -> str:
    if code >= 0:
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


def _serve(descriptor: int, factory: str) -> None:
    own_id = os.getpid()
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    served = resolve_name(factory)()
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
    atomic.scratch = Path(sys.argv[3])
    _serve(int(sys.argv[1]), sys.argv[2])
