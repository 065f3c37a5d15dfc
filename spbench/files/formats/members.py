"""Chooses one of the matrices in a file that holds several."""

from collections.abc import Sequence

from spbench.core.notes import listed
from spbench.files.flow.faults import FormatError


def unknown_member(wanted: str, names: Sequence[str]) -> FormatError:
    return FormatError(f"it holds no matrix named {wanted!r}; it holds {listed(names) or 'none'}")


def several_members(names: Sequence[str]) -> FormatError:
    return FormatError(
        f"it holds {len(names):,} matrices: {listed(names)}; choose one with --member"
    )


def choose_member(names: Sequence[str], wanted: str | None, default: str | None = None) -> str:
    """Returns the name that --member asks for, or else the format's default, or the only name."""
    if wanted is not None:
        if wanted not in names:
            raise unknown_member(wanted, names)
        return wanted
    if default is not None and default in names:
        return default
    if not names:
        raise FormatError("it holds no matrix")
    if len(names) > 1:
        raise several_members(names)
    return names[0]
