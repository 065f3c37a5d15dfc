"""`spbench.read`, `spbench.write` and `spbench.convert`."""

import io
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import IO, TYPE_CHECKING, Any

from spbench.core.errors import InputError, nearest
from spbench.core.layer import trace
from spbench.core.loss import losses
from spbench.core.notes import held_notes, is_warning, note
from spbench.files.commands.convert import convert_all
from spbench.files.commands.options import conversion_of
from spbench.files.flow.stored import FilePath
from spbench.files.io.collection import located
from spbench.files.read.opening import read_stored
from spbench.files.read.options import READING_KEYWORDS, reading_of
from spbench.files.write.writing import write_matrix
from spbench.ops import results
from spbench.ops.inputs import as_tuples

if TYPE_CHECKING:
    from scipy.sparse import coo_array


_READ_KEYWORDS = {name: name.removeprefix("input_") for name in READING_KEYWORDS}
_CONVERT_DEFAULTS = dict.fromkeys(READING_KEYWORDS) | (conversion_of.__kwdefaults__ or {})
_CONVERT_KEYWORDS = {name: name for name in _CONVERT_DEFAULTS}
_FLAG = re.compile(
    r"(?<![\w-])--([a-z-]+)(?: (ROW,COL\[,VALUE\]|\d+(?:,\d+)*[KMG]?\b|[A-Z]+\b|f[pc]\d+|"
    r"(?:yes|no|bool|table)\b))?"
)


def _in_python(value: str) -> str:
    """A flag's value as it is written after a keyword."""
    if "," in value:
        return f"({value.lower().replace(',', ', ')})"
    is_number_or_placeholder = not value or value.isdigit() or re.fullmatch("[A-Z]+", value)
    literals = {"yes": "True", "no": "False"}
    return literals.get(value) or (value if is_number_or_placeholder else repr(value))


def with_keywords(message: str, keywords: Mapping[str, str] = _READ_KEYWORDS) -> str:
    """Messages name the command's flags, which a caller of a function cannot give. `keywords` has
    the function's keyword for each flag that it has."""

    def rewritten(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        if name not in keywords:
            is_for_convert = name in _CONVERT_KEYWORDS and not message[: flag.start()].endswith(
                "convert with "
            )
            return f"`spbench convert {flag[0]}`" if is_for_convert else flag[0]
        is_switch = _CONVERT_DEFAULTS[name] is False
        return f"{keywords[name]}={'True' if is_switch else _in_python(flag[2] or '')}"

    return _FLAG.sub(rewritten, message)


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
    reading = reading_of(
        input_format=format,
        input_base=base,
        shape=shape,
        columns=columns,
        member=member,
        heading=heading,
    )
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
    return results.coordinates(tuples)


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
    is_quiet, known = options.pop("quiet", False), _CONVERT_KEYWORDS
    for keyword in options.keys() - known:
        raise TypeError(f"convert() has no keyword {keyword!r}.{nearest(keyword, known)}")
    paths = [*source, destination] if isinstance(source, list | tuple) else [source, destination]
    if len(paths) < 2 or not all(isinstance(path, str | os.PathLike) and path for path in paths):
        raise InputError("give the paths of an input and of an output")
    *inputs, output = (str(os.fspath(path)) for path in paths)  # type: ignore[arg-type]
    failures: list[str] = []

    in_keywords = partial(with_keywords, keywords=known)
    try:
        with held_notes() as notes:
            convert_all(inputs, output, conversion_of(**options), lambda _: None, failures.append)
    except InputError as error:
        raise InputError(in_keywords("\n".join([*failures, str(error)]))) from error.__cause__
    for message in notes:
        note(message)
        if is_warning(message) or not is_quiet:
            warnings.warn(in_keywords(message), stacklevel=2)
