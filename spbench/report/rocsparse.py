"""The table of rocsparse-bench: a banner, a line of headings, and one word in each cell."""

import math
import re
from collections.abc import Mapping, Sequence

from spbench.files.registry import split_name
from spbench.measure.result import Result
from spbench.report.cells import printable

_TYPES = {"fp32": "f32_r", "fp64": "f64_r", "fc32": "f32_c", "fc64": "f64_c"}
_GENERATORS = {"laplace2d": "L2D", "laplace3d": "L3D"}


def _import_cell(name: str) -> str:
    """Returns the word for a generator, or a file's name without its endings."""
    if generator := re.fullmatch(r"(\w+):[\d, ]+", name):
        return _GENERATORS.get(generator[1].lower(), "rand")
    name = name.removesuffix(split_name(name)[1] or "")
    return re.sub(r"\s", "_", printable(name.rpartition(".")[0] or name))


def _visible(number: float) -> str:
    """Shows two decimals, or more if that would leave fewer than two significant digits."""
    decimals = max(2, 1 - math.floor(math.log10(number))) if number else 2
    return f"{number:.{decimals}f}"


def _cells(result: Result, defaults: Mapping[str, str]) -> dict[str, object]:
    params, seconds, matrix = {**defaults, **result.params}, result.seconds, result.matrix
    action = {"action": params["action"][:3]} if "action" in params else {}
    return {
        "M": matrix.rows,
        "N": matrix.cols,
        "nnz_A": matrix.nnz,
        **action,
        "GB/s": "nan" if result.gbps is None else f"{result.gbps:.2f}",
        "msec": _visible(seconds.median * 1e3) if seconds else "nan",
        "iter": len(seconds.samples) if seconds else 0,
        "verified": "yes" if result.verified else "no",
        "function": result.op,
        "import": _import_cell(matrix.name),
        "ctype": _TYPES.get(params["type"], params["type"]),
        "itype": params.get("ptr", "i32"),
        "jtype": params.get("index", "i32"),
    }


def _banner(result: Result) -> str:
    cpu = f"CPU: {result.machine.cpu if result.machine else ''}, {result.threads} threads"
    lines = f"Using {result.device or cpu}", f"spbench back end: {result.backend}"
    return "\n".join([*lines, "-" * max(map(len, lines))])


def render(results: Sequence[Result], value_type: str = "fp64") -> str:
    """`value_type` is shown for an operation that looks at no values."""
    lines = []
    for result in results:
        cells = _cells(result, {"type": value_type})
        width = max(map(len, cells)) + 4
        lines.append(_banner(result))
        for row in (cells.keys(), cells.values()):
            lines.append("".join(f"{cell!s:{width - 1}} " for cell in row))
    return "\n".join(lines) + "\n"
