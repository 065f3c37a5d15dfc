"""What `spbench info` shows: its text, and a picture of the matrix's pattern."""

import json
from collections.abc import Sequence
from typing import IO, Any

import numpy as np

from spbench.core.cells import quoted
from spbench.core.notes import counted, printable
from spbench.core.types import Array

_BAR_WIDTH = 30
_ORDERS = {"row": "sorted by row", "col": "sorted by column", "unsorted": "unsorted"}


def _size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB", "PB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} EB"


def _lines(rows: dict[str, str]) -> list[str]:
    return [f"{name:16}{text}" for name, text in rows.items()]


def _percent(share: float) -> str:
    """Only a whole share is shown as 100%."""
    return "over 99.9%" if 0.999 < share < 1 else f"{100 * share:.3g}%"


def _shape(info: dict[str, Any]) -> str:
    return f"{info['rows']:,} by {info['cols']:,}"


def _type(info: dict[str, Any]) -> str:
    return f"{info['type']} (a pattern)" if info["pattern"] else str(info["type"])


def _stated_entries(header: dict[str, Any]) -> str:
    if header["stored"] is not None:
        return f"{header['stored']:,} in the file"
    if header["stored_at_most"] is not None:
        return f"at most {header['stored_at_most']:,} in the file"
    return "not in the header"


def render_header(header: dict[str, Any]) -> str:
    rows = {"format": header["format"]}
    if header["rows"] is None and header["stored"] is None:
        rows["header"] = "none that gives a size; without --header, info reads the whole file"
    else:
        rows["shape"] = "not in the header" if header["rows"] is None else _shape(header)
        rows["entries"] = _stated_entries(header)
        rows["type"] = _type(header) if header["type"] else "not in the header"
    if header["stored_symmetry"] != "general":
        rows["symmetry"] = header["stored_symmetry"]
    return "\n".join(_lines(rows))


def _structure(info: dict[str, Any]) -> dict[str, str]:
    """What explains a kernel's speed."""
    band, diagonal, lengths = info["bandwidth"], info["diagonal"], info["row_lengths"]
    rows = {
        "bandwidth": f"{band['lower']:,} below the diagonal, {band['upper']:,} above",
        "diagonal": f"{diagonal['entries']:,} stored, of which {diagonal['zeros']:,} zero; "
        f"{diagonal['missing']:,} missing",
        "empty rows": f"{lengths['empty']:,}",
    }
    if info["nnz"]:
        padding = _percent(info["ell_padding"])
        fills = (f"{_percent(fill)} at {dim}x{dim}" for dim, fill in info["bsr_fill"].items())
        rows["ELL padding"] = f"{padding} of the slots, at a width of {lengths['max']:,}"
        rows["BSR fill"] = ", ".join(fills)
    return rows


def render(info: dict[str, Any]) -> str:
    lengths = info["row_lengths"]
    cells = info["rows"] * info["cols"]
    symmetry = info["symmetry"]
    if info["stored_symmetry"] != "general":
        symmetry += "; one triangle is stored"
    elif symmetry != "general":
        symmetry += "; stored in full"
    rows = {
        "format": info["format"],
        "shape": _shape(info),
        "entries": f"{info['nnz']:,}, {100 * info['nnz'] / max(cells, 1):.3g}% of the cells; "
        f"{info['stored']:,} in the file",
        "type": _type(info),
        "symmetry": symmetry,
        "duplicates": f"{info['duplicates']:,}",
        "order": _ORDERS[info["order"]],
        "explicit zeros": f"{info['explicit_zeros']:,}",
        "memory": f"{_size(info['csr_bytes'])} as CSR, {_size(info['coo_bytes'])} as COO",
        **_structure(info),
        "row lengths": f"min {lengths['min']:,}, median {lengths['median']:,.10g}, "
        f"mean {lengths['mean']:.3g}, max {lengths['max']:,}",
    }
    lines = _lines(rows)
    most = max(bucket["rows"] for bucket in lengths["histogram"])
    for bucket in lengths["histogram"]:
        low, high, count = bucket["from"], bucket["to"], bucket["rows"]
        if count:
            span = str(low) if low == high else f"{low}-{high}"
            bar = "#" * max(1, round(_BAR_WIDTH * count / most))
            lines.append(f"{span:>14}  {bar:{_BAR_WIDTH}} {counted(count, 'row')}")
    return "\n".join(lines)


_ROW_KEYS = "name", "format", "rows", "cols", "nnz", "stored", "type", "symmetry", "duplicates"


def as_rows(listing: Sequence[dict[str, Any]]) -> str:
    """A table with a row for each matrix. A header gives no nnz, but what the file stores."""
    rows = [{"symmetry": found["stored_symmetry"]} | found for found in listing]
    keys = [
        key for key in _ROW_KEYS if key in rows[0] and (key != "stored" or "nnz" not in rows[0])
    ]
    columns = []
    for key in keys:
        values = [row[key] for row in rows]
        cells = [key, *(printable("-" if value is None else str(value)) for value in values)]
        pad = str.ljust if any(isinstance(value, str) for value in values) else str.rjust
        width = max(map(len, cells))
        columns.append([pad(cell, width) for cell in cells])
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))


def _flat(found: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """An inner key follows its outer one and a dot. The histogram fits in no cell."""
    cells: dict[str, str] = {}
    for key, value in found.items():
        if isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{key}.")
        elif isinstance(value, str):
            cells[prefix + key] = quoted(value)
        elif not isinstance(value, list):
            cells[prefix + key] = "" if value is None else json.dumps(value)
    return cells


def as_csv(listing: Sequence[dict[str, Any]]) -> str:
    rows = list(map(_flat, listing))
    keys = sorted(dict.fromkeys(key for row in rows for key in row), key=lambda key: key == "error")
    lines = [keys, *([row.get(key, "") for key in keys] for row in rows)]
    return "".join(",".join(line) + "\n" for line in lines)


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
