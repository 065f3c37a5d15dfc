"""An object in a process of its own, whose crash or hang does not take the caller with it.

The process is a fresh interpreter, so it shares no loaded library with its parent. multiprocessing
would not start one from a daemon, such as a Dask worker, nor keep it off standard output.
"""

import gc
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle, send_handle
from pkgutil import resolve_name
from typing import Any

from spbench.core.errors import (
    CrashError,
    HangError,
    InputError,
    KernelError,
    UnavailableError,
    UnsupportedError,
)

_PASSED_ON = (InputError, UnavailableError, UnsupportedError, KernelError, MemoryError)
_START_SECONDS, _EXIT_SECONDS = 120, 2
_LONGEST_WAIT = 2_000_000  # that poll takes


class Worker:
    def __init__(self, factory: str, frozen_when_idle: bool = False) -> None:
        """Starts to make the object that `factory`, as MODULE:NAME, returns."""
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), factory],
                stdin=subprocess.PIPE,
                stdout=2,
                pass_fds=[theirs.fileno()],
                process_group=0,  # so that Ctrl-C reaches the caller alone
            )
        self._freezes, self._ready = frozen_when_idle, False

    @property
    def alive(self) -> bool:
        return not self._connection.closed

    def call(self, method: str, *arguments: Any, timeout: float, file: int | None = None) -> Any:
        """A copy of the descriptor `file` becomes the last argument."""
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
        if self._freezes:
            self._signal(signal.SIGSTOP)
        if error:
            raise error(result)
        return result

    def _reply(self, timeout: float) -> Any:
        if not self._connection.poll(min(timeout, _LONGEST_WAIT)):
            raise HangError(f"gave no answer within {timeout:g} s, and was stopped; see --timeout")
        return self._connection.recv()

    def _signal(self, number: int) -> None:
        if self._process.returncode is None:
            with suppress(OSError):
                os.killpg(self._process.pid, number)

    def _kill(self) -> None:
        self._signal(signal.SIGKILL)
        self._connection.close()
        self._process.communicate()

    def dismiss(self) -> None:
        """Lets the process end by itself, so that it flushes what it wrote."""
        self._signal(signal.SIGCONT)
        self._connection.close()

    def close(self) -> None:
        if self._process.returncode is None:
            self.dismiss()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)
            self._kill()


def _cause(code: int) -> str:
    if code >= 0:
        return f"its process exited with status {code}"
    hint = ", as when memory runs out" if code == -signal.SIGKILL else ""
    return f"its process died of signal {-code} ({signal.strsignal(-code)}){hint}"


def _exit_with_parent() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def _serve(descriptor: int, factory: str) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    os.set_inheritable(descriptor, False)
    connection, served = Connection(descriptor), resolve_name(factory)()
    reply: tuple[type[Exception] | None, Any] = None, True
    with suppress(EOFError, ConnectionError):
        while True:
            connection.send(reply)
            method, arguments, has_file = connection.recv()
            if has_file:
                arguments = (*arguments, recv_handle(connection))
            try:
                reply = None, getattr(served, method)(*arguments)
            except _PASSED_ON as error:
                reply = next(kind for kind in _PASSED_ON if isinstance(error, kind)), str(error)
    gc.freeze()  # which spares the exit most of its time


if __name__ == "__main__":
    _serve(int(sys.argv[1]), sys.argv[2])
