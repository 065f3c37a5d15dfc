"""Convert and benchmark sparse matrices.

The names in `__all__` are the whole public interface. The functions take and return NumPy arrays
and SciPy sparse arrays, and never change an input. Those that compute also take `threads=`, which
is all cores by default, and `backend=`, which is "c" by default. Those with a GPU kernel also take
arrays that are on a GPU, such as CuPy's, and then return their results there.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from spbench.core.operations import FUNCTIONS

__version__ = "0.2.0"
__all__ = sorted(FUNCTIONS)


def __getattr__(name: str) -> Callable[..., Any]:
    """Import on first use: the command line starts without SciPy, the build without the library."""
    if name not in FUNCTIONS:
        raise AttributeError(f"module 'spbench' has no attribute {name!r}")
    function: Callable[..., Any]
    function = globals()[name] = getattr(import_module(FUNCTIONS[name]), name)
    return function


def __dir__() -> list[str]:
    return [*__all__, "__doc__", "__name__", "__version__"]
