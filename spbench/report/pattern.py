"""A picture of a matrix's pattern, from the number of entries in each cell of a grid."""

from typing import IO

import numpy as np

from spbench.core.types import Array

_BRAILLE = 0x2800
_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
_LEAST_PIXELS = 512


def as_text(counts: Array) -> str:
    """Draws the pattern in Braille characters, each of which shows two by four cells."""
    filled = np.pad(
        counts > 0,
        [(0, -size % dots) for size, dots in zip(counts.shape, _DOTS.shape, strict=True)],
    )
    cells = filled.reshape(-1, 4, filled.shape[1] // 2, 2)
    codes = _BRAILLE + np.einsum("ydxe,de->yx", cells, _DOTS)
    rule = "─" * codes.shape[1]
    return "\n".join([f"┌{rule}┐", *(f"│{''.join(map(chr, row))}│" for row in codes), f"└{rule}┘"])


def write_png(stream: IO[bytes], counts: Array) -> None:
    """White where empty, and from pale to dark blue by the logarithm of the count."""
    from PIL import Image

    weight = np.log(np.maximum(counts, 1)) / np.log(counts.max()) if counts.max() > 1 else counts
    pale, dark = np.array([130, 175, 220]), np.array([8, 40, 100])
    pixels = np.where(counts[..., None] > 0, pale + weight[..., None] * (dark - pale), 255)
    zoom = max(1, _LEAST_PIXELS // max(counts.shape))
    Image.fromarray(pixels.astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1)).save(stream, "PNG")
