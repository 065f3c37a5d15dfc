"""The files in the repository that list the public functions. A test keeps them current."""

from pathlib import Path

from spbench.core.operations import CONVERSIONS, FUNCTIONS
from spbench.ops.catalog import signature_of
from tools.generate import c_functions

_BEGIN = "/* Begin of the part that `python -m tools.generate` writes. */\n"
_END = "/* End of that part. */\n"


def header_text(old_text: str) -> str:
    """spbench.h, with the prototypes of today's conversions."""
    lines = ["/* clang-format off */", ""]
    for name in CONVERSIONS:
        lines += [*c_functions.declarations(signature_of(name)), ""]
    lines += ["/* clang-format on */", ""]
    before, after = old_text.partition(_BEGIN)[0], old_text.partition(_END)[2]
    return before + _BEGIN + "\n".join(lines) + _END + after


def stub_text() -> str:
    """What editors and type checkers see of the package, whose functions load late."""
    imports = sorted(f"from {module} import {name} as {name}" for name, module in FUNCTIONS.items())
    lines = ["# `python -m tools.generate` writes this file.", *imports, "", "__version__: str"]
    return "\n".join(lines) + "\n"


def refresh(repository: Path) -> None:
    header = repository / "csrc/include/spbench.h"
    header.write_text(header_text(header.read_text()))
    (repository / "spbench/__init__.pyi").write_text(stub_text())
