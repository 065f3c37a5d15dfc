"""`spbench.read`, `spbench.write` and `spbench.convert`."""

import inspect
import io
import os
import re
import warnings
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING, Any

from spbench.core.errors import InputError, nearest
from spbench.core.layer import trace
from spbench.core.loss import losses
from spbench.core.notes import held_notes, is_warning, note
from spbench.files.collection import located
from spbench.files.convert_many import convert_all
from spbench.files.keywords import conversion_of, reading_of
from spbench.files.reading import read_stored
from spbench.files.stored import FilePath
from spbench.files.writing import write_matrix
from spbench.ops.inputs import as_tuples, scipy_sparse

if TYPE_CHECKING:
    from scipy.sparse import coo_array


_KEYWORDS = {
    "--input-base 1": "base=1",
    "--input-base": "base=",
    "--input-format": "format=",
    "--columns ROW,COL[,VALUE]": "columns=(row, col[, value])",
    "--columns": "columns=",
    "--heading yes": "heading=True",
    "--heading no": "heading=False",
    "--shape": "shape=",
    "--member": "member=",
    "give --type fc32": "use `spbench convert --type fc32`",
    "give --type fp64": "use `spbench convert --type fp64`",
}


def with_keywords(message: str) -> str:
    """The readers name the command's flags, which a caller of the function cannot give."""
    message = re.sub(
        r"--columns (\d[\d,]*\d)", lambda found: f"columns=({found[1].replace(',', ', ')})", message
    )
    for flag, keyword in _KEYWORDS.items():
        message = message.replace(flag, keyword)
    return message


def require_path_or_binary_file(path: Any) -> None:
    if isinstance(path, io.TextIOBase):
        raise InputError("the file is open as text; open it in binary mode, with 'rb'")
    if not isinstance(path, str | os.PathLike) and not hasattr(path, "readinto"):
        raise InputError(f"give a path or a binary file, not {type(path).__name__}")


def read(
    path: str | os.PathLike[str] | IO[bytes],
    *,
    format: str | None = None,
    base: int | None = None,
    shape: tuple[int, int] | None = None,
    columns: Sequence[str | int] | None = None,
    heading: bool | None = None,
    member: str | None = None,
) -> "coo_array":
    """Read a matrix from a path, or from a file that is open in binary mode.

    Symmetry is expanded, and duplicates stay as they are in the file. `base`, `shape` and `columns`
    (headings, or numbers from 1) are for edge lists. `heading` says whether the first line of an
    edge list or a table is one, where that could be either. `member` names one of several matrices
    in a file. A UserWarning tells of anything that had to be guessed or skipped.
    """
    trace("read", **{key: value for key, value in locals().items() if value is not None})
    require_path_or_binary_file(path)
    reading = reading_of(format, base, shape, columns, member, heading)
    if isinstance(path, str):
        path = located(path)  # That a download begins is no cause for a warning.
    try:
        with held_notes() as notes:
            tuples = read_stored(path, reading).tuples
    except InputError as error:
        raise InputError(with_keywords(str(error))) from error.__cause__
    for message in notes:
        note(message)
        warnings.warn(with_keywords(message), stacklevel=2)
    arrays = tuples.values, (tuples.rows, tuples.cols)
    return scipy_sparse().coo_array(arrays, tuples.shape, copy=False)


def write(path: str | os.PathLike[str], matrix: Any, *, lossy: bool = False) -> None:
    """Write a SciPy sparse matrix in the format of the path's extension.

    It raises ValueError if the format would change a value, or if the path is a file that holds
    more than a matrix, such as a processed .h5ad. `lossy=True` allows both.
    """
    trace("write", path=path, matrix=matrix)
    with losses(lossy, "lossy=True"):
        write_matrix(path, as_tuples(matrix))


def convert(source: FilePath | Sequence[FilePath], destination: FilePath, **options: Any) -> None:
    """Convert a matrix file of any size, as the command `spbench convert` does.

    Its flags are keywords, such as `layout="csc"`, `memory="512M"` or `drop_diagonal=True`. With
    `to=`, the source may be a list. It raises ValueError where the command exits 2. What the
    command notes is a UserWarning, unless `quiet=True`.
    """
    trace("convert", source=source, destination=destination, **options)
    is_quiet, known = options.pop("quiet", False), inspect.signature(conversion_of).parameters
    for keyword in options.keys() - known:
        raise TypeError(f"convert() has no keyword {keyword!r}.{nearest(keyword, known)}")
    paths = [*source, destination] if isinstance(source, list | tuple) else [source, destination]
    if len(paths) < 2 or not all(isinstance(path, str | os.PathLike) and path for path in paths):
        raise InputError("give the paths of an input and of an output")
    *inputs, output = (str(os.fspath(path)) for path in paths)  # type: ignore[arg-type]
    failures: list[str] = []

    def in_keywords(message: str) -> str:
        def keyword(flag: re.Match[str]) -> str:
            name = flag[1].replace("-", "_")
            is_switch = name in known and known[name].default is False
            return f"{name}={'True' if is_switch else ''}" if name in known else flag[0]

        return re.sub(
            r"(?<![\w-])--([a-z-]+)(?: (?=[A-Z\d]|f[pc]\d|bool|table))?", keyword, message
        )

    try:
        with held_notes() as notes:
            convert_all(inputs, output, conversion_of(**options), lambda _: None, failures.append)
    except InputError as error:
        raise InputError(in_keywords("\n".join([*failures, str(error)]))) from error.__cause__
    for message in notes:
        note(message)
        if is_warning(message) or not is_quiet:
            warnings.warn(in_keywords(message), stacklevel=2)
