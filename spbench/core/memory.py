"""Refusal of arrays that cannot fit, before the system kills the process for touching them."""

import os

from spbench.core.errors import InputError

PHYSICAL_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def require_memory(size: int, purpose: str) -> None:
    if size > PHYSICAL_BYTES:
        raise InputError(
            f"{purpose} would need {size:,} bytes, and this machine has {PHYSICAL_BYTES:,}"
        )
