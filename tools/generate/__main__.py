"""`python -m tools.generate` brings spbench.h and the type stub up to date with the operations.

CMake runs it with the arguments of `prebuilt.generate` to generate the library's sources.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.generate.bindings import write_bindings

REPOSITORY = Path(__file__).parents[2]


def main(folder: Path, *build: str) -> None:
    # The operations cannot be imported until the bindings exist.
    write_bindings(REPOSITORY / "csrc", folder / "spbench/lib/bindings.py")
    sys.path.insert(0, str(folder))
    from tools.generate import interfaces, prebuilt

    if not build:
        interfaces.refresh(REPOSITORY)
    else:
        prebuilt.generate(folder, *build)


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]), *sys.argv[2:])
    else:
        with TemporaryDirectory() as scratch:
            main(Path(scratch))
