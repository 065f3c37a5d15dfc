"""The errors that spbench raises. The command line turns each into a message and an exit code."""

import difflib
from collections.abc import Iterable


class SpbenchError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(SpbenchError, ValueError):
    """Bad usage or bad input."""


class UnavailableError(SpbenchError, RuntimeError):
    """A back end cannot run on this machine."""


class CompileError(SpbenchError, RuntimeError):
    """A compiler refused a source. The message is what it printed."""


class UnsupportedError(SpbenchError, NotImplementedError):
    """A back end has no call with the meaning that was asked for."""


class KernelError(SpbenchError, RuntimeError):
    """A kernel or a vendor library reported a failure."""


def unknown(what: str, name: object, choices: Iterable[str]) -> InputError:
    """An error for a name that is not among `choices`, with the nearest one."""
    known = list(choices)
    near = difflib.get_close_matches(str(name), known, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return InputError(f"unknown {what} {name!r}.{hint} Choose from: {', '.join(known)}")
