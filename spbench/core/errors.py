"""The errors that spbench raises. The command line turns each into a message and an exit code."""

import difflib
from collections.abc import Iterable


class SpbenchError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(SpbenchError, ValueError):
    """Bad usage or bad input."""


class UnsortedError(InputError):
    """The columns of a row do not ascend, or one of them repeats."""


class UnavailableError(SpbenchError, RuntimeError):
    """A back end cannot run on this machine."""


class CompileError(SpbenchError, RuntimeError):
    """A compiler refused a source. The message is what it printed."""


class UnsupportedError(SpbenchError, NotImplementedError):
    """A back end has no call with the meaning that was asked for."""


class KernelError(SpbenchError, RuntimeError):
    """A kernel or a vendor library reported a failure."""


class CrashError(KernelError):
    """A worker's process died, or a plugin's kernel faulted on a GPU."""


class HangError(KernelError):
    """A worker gave no answer in time."""


class UnexpectedValueError(SpbenchError):
    """A reduction's value is not the one that --expect asks for."""


class WrongResultError(Exception):
    """An output differs from the oracle's. The message says where."""


class UnverifiableError(Exception):
    """Any output could be right. The message says why."""


def message_of(error: Exception) -> str:
    return f"out of memory: {error}" if isinstance(error, MemoryError) else str(error)


def nearest(name: object, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that suggests the choice most like `name`, if there is one."""
    near = difflib.get_close_matches(str(name), list(choices), 1, cutoff)
    return f" Did you mean {near[0]!r}?" if near else ""


def unknown(what: str, name: object, choices: Iterable[str]) -> InputError:
    known = list(choices)
    hint = nearest(name, known)
    return InputError(f"unknown {what} {name!r}.{hint} Choose from: {', '.join(known)}")
