"""Convert and benchmark sparse matrices. These five functions are the whole public interface."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spbench.workflows.functions import build, csr2coo, read, reduce, write

__version__ = "0.1.0"
__all__ = ["build", "csr2coo", "read", "reduce", "write"]


def __getattr__(name: str) -> Any:
    """Import on first use: the command line starts without SciPy, the build without the library."""
    if name not in __all__:
        raise AttributeError(f"module 'spbench' has no attribute {name!r}")
    from spbench.workflows import functions

    return getattr(functions, name)
