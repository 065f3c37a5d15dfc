"""rocsparse-bench's outputs: its table, with one word in each cell, and the JSON of a sweep."""

import math
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from typing import Any

from spbench import __version__
from spbench.bench.report.json import dumped
from spbench.bench.timing.result import Result
from spbench.bench.timing.statistics import summarise
from spbench.core.notes import printable
from spbench.files.formats.registry import split_name
from spbench.ops.layouts import LAYOUTS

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


def _slots(result: Result) -> int:
    """The entries of a product's layout, with its padding."""
    return round(result.matrix.nnz / (1 - (result.padding or 0))) if result.matrix.nnz else 0


def _product_shape(result: Result) -> tuple[int, int]:
    """BSR has a whole number of blocks."""
    side = result.params.get("block_dim", 1)
    return -(-result.matrix.rows // side) * side, -(-result.matrix.cols // side) * side


def flop_count(result: Result) -> int:
    """As rocsparse-bench counts them, which is with the padding. Only a product has any."""
    if result.product:
        return 2 * result.product.terms + result.matrix.nnz
    if not result.layout:
        return 0
    length = _product_shape(result)[1 if result.params.get("transpose") else 0]
    vectors: int = result.params.get("nrhs", 1)
    return vectors * (2 * _slots(result) + (length if result.params["beta"] else 0))


def _factor(number: float | str) -> str:
    """A complex number is text already."""
    return number if isinstance(number, str) else f"{number:.2f}"


def _product_cells(result: Result) -> dict[str, object]:
    rows, cols = _product_shape(result)
    cells: dict[str, object] = {"M": rows, "N": cols}
    if nrhs := result.params.get("nrhs"):
        is_transposed = result.params.get("transpose")
        x_rows, y_rows = (rows, cols) if is_transposed else (cols, rows)
        cells |= {"N": nrhs, "K": cols, "transA": "T" if is_transposed else "NT", "transB": "NT"}
        cells |= {"nnz_A": result.matrix.nnz, "nnz_B": x_rows * nrhs, "nnz_C": y_rows * nrhs}
    elif result.layout == "ell":
        was_made = result.layout_bytes is not None
        cells["ell_nnz"] = _slots(result) if was_made else "nan"
        cells["ell_width"] = _slots(result) // max(rows, 1) if was_made else "nan"
    elif result.layout == "bsr":
        cells |= {"bdim_A": result.params["block_dim"], "bdir_A": "row"}
    else:
        cells["nnz_A"] = result.matrix.nnz
    cells |= {name: _factor(result.params[name]) for name in ("alpha", "beta")}
    if _function(result) == "csrmv":
        cells["algorithm"] = "default" if result.layout == "csr" else result.layout
    return cells | {"GFlop/s": _gflops(result)}


def _gflops(result: Result) -> str:
    return f"{flop_count(result) / result.seconds.median / 1e9:.2f}" if result.seconds else "nan"


def _sizes(result: Result) -> dict[str, object]:
    """The cells that come before GB/s."""
    if not (product := result.product):
        return _product_cells(result) if result.layout else _conversion_cells(result)
    a = result.matrix
    return {
        **{"transA": "NT", "transB": "NT", "M": a.rows, "N": product.second_cols, "K": a.cols},
        **{"nnz_A": a.nnz, "nnz_B": product.second_nnz, "nnz_C": product.nnz, "nnz_D": 0},
        **{"alpha": 1, "beta": "null", "GFlop/s": _gflops(result)},
    }


def _conversion_cells(result: Result) -> dict[str, object]:
    matrix = result.matrix
    cells: dict[str, object] = {"M": matrix.rows, "N": matrix.cols, "nnz_A": matrix.nnz}
    if "action" in result.params:
        cells["action"] = result.params["action"][:3]
    return cells


def _function(result: Result) -> str:
    """A peer's own layout is one of its algorithms for CSR."""
    if not result.layout:
        return "csrgemm" if result.op == "spgemm" else result.op
    return (result.layout if result.layout in LAYOUTS else "csr") + result.op.removeprefix("sp")


def _cells(result: Result, defaults: Mapping[str, str]) -> dict[str, object]:
    params, seconds, matrix = {**defaults, **result.params}, result.seconds, result.matrix
    return {
        **_sizes(result),
        "GB/s": "nan" if result.gbps is None else f"{result.gbps:.2f}",
        "msec": _visible(seconds.median * 1e3) if seconds else "nan",
        "iter": len(seconds.samples) if seconds else 0,
        "verified": "yes" if result.verified else "no",
        "function": _function(result),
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


def _timing(runs: Sequence[Result]) -> dict[str, list[str]]:
    """Each figure is a median and the ends of its interval, as text, which the scripts need."""
    timed = [run.seconds for run in runs if run.seconds]
    if not timed or len(timed) < len(runs):
        return {name: ["nan"] * 3 for name in ("time", "flops", "bandwidth")}
    seconds = timed[0] if len(timed) == 1 else summarise([run.median for run in timed])

    def rates(amount: float) -> list[str]:
        times = seconds.median, seconds.ci_high, seconds.ci_low
        return [f"{amount / duration / 1e9:.6g}" for duration in times]

    times = seconds.median, seconds.ci_low, seconds.ci_high
    return {
        "time": [f"{duration * 1e3:.6g}" for duration in times],
        "flops": rates(flop_count(runs[0])),
        "bandwidth": rates(runs[0].bytes),
    }


def _command(words: Sequence[str]) -> str:
    return shlex.join(["spbench", *words])


def point(words: Sequence[str], runs: Sequence[Result]) -> dict[str, Any]:
    """One command line, with the results of its repeated runs."""
    return {"cmdline": _command(words), "timing": _timing(runs)}


def render_sweep(
    words: Sequence[str],
    x_values: Sequence[str],
    series: Sequence[str],
    points: Sequence[dict[str, Any]],
) -> str:
    return dumped(
        {
            "date": time.ctime(),
            "rocSPARSE version": f"spbench {__version__}",
            "cmdline": _command(words),
            "xargs": x_values,
            "yargs": series,
            "results": points,
        }
    )
