"""What `spbench info` found, for people."""

from typing import Any

from spbench.core.notes import counted

_BAR = 30
_ORDERS = {"row": "sorted by row", "col": "sorted by column", "unsorted": "unsorted"}


def _size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB", "PB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.3g} EB"


def render(facts: dict[str, Any]) -> str:
    lengths, cells = facts["row_lengths"], facts["rows"] * facts["cols"]
    storage = (
        "one triangle is stored" if facts["stored_symmetry"] != "general" else "stored in full"
    )
    rows = {
        "format": facts["format"],
        "shape": f"{facts['rows']:,} by {facts['cols']:,}",
        "entries": f"{facts['nnz']:,}, {100 * facts['nnz'] / max(cells, 1):.3g}% of the cells; "
        f"{facts['stored']:,} in the file",
        "type": facts["type"] + " (a pattern)" * facts["pattern"],
        "symmetry": "general"
        if facts["symmetry"] == "general"
        else f"{facts['symmetry']}; {storage}",
        "duplicates": f"{facts['duplicates']:,}",
        "order": _ORDERS[facts["order"]],
        "explicit zeros": f"{facts['explicit_zeros']:,}",
        "memory": f"{_size(facts['csr_bytes'])} as CSR, {_size(facts['coo_bytes'])} as COO",
        "row lengths": f"min {lengths['min']:,}, median {lengths['median']:,.10g}, "
        f"mean {lengths['mean']:.3g}, max {lengths['max']:,}",
    }
    lines = [f"{name:16}{text}" for name, text in rows.items()]
    most = max(each["rows"] for each in lengths["histogram"])
    for each in (each for each in lengths["histogram"] if each["rows"]):
        span = f"{each['from']}" if each["from"] == each["to"] else f"{each['from']}-{each['to']}"
        bar = "#" * max(1, round(_BAR * each["rows"] / most))
        lines.append(f"{span:>14}  {bar:{_BAR}} {counted(each['rows'], 'row')}")
    return "\n".join(lines)
