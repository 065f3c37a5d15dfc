"""`python -m spbench.catalog` brings spbench.h and the type stub up to date with the operations.

CMake runs it with two arguments, FOLDER and PROCESSOR, to generate the library's sources.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from spbench.catalog.bindings import write_bindings

REPOSITORY = Path(__file__).parents[2]


def main(folder: Path, processor: str | None) -> None:
    # The operations cannot be imported until the bindings exist.
    write_bindings(REPOSITORY / "csrc", folder / "spbench/lib/bindings.py")
    sys.path.insert(0, str(folder))
    from spbench.catalog import interfaces, prebuilt

    if processor is None:
        interfaces.refresh(REPOSITORY)
    else:
        prebuilt.generate(folder, processor)


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]), sys.argv[2])
    else:
        with TemporaryDirectory() as scratch:
            main(Path(scratch), None)
