"""Downloads matrices of the SuiteSparse Matrix Collection, by GROUP/NAME."""

import os
import re
from contextlib import suppress
from pathlib import Path
from time import sleep

from spbench.core.atomic import atomic_write
from spbench.core.errors import InputError
from spbench.core.notes import note
from spbench.files.flow.faults import FormatError
from spbench.files.io.codecs import decompressed
from spbench.files.io.streams import Input, is_archive
from spbench.kernels.compiler.cache import cache_folder

PREFIX = "ss:"
SITE = "https://sparse.tamu.edu"
_PAUSES = (1, 2)
"""The seconds before each further try of a download."""


def _download(url: str, path: Path) -> None:
    """The collection publishes no hashes, so an archive's own checksum shows that it is whole."""
    import requests

    with requests.get(url, stream=True, timeout=60) as response, atomic_write(path) as file:
        if response.status_code == 404:
            raise LookupError("there is no such matrix; letter case matters")
        response.raise_for_status()
        file.writelines(response.iter_content(1 << 20))
        file.seek(0)
        try:
            source = decompressed(Input(file))
            if not is_archive(source):
                raise ValueError("what the server sent is not an archive")
            source.skip_to_end()
        except FormatError as error:
            raise ValueError(f"the download is damaged or cut off ({error})") from None


def fetch(name: str, mirror: str | None = None) -> Path:
    """Returns the path of the matrix's archive in the cache, and downloads it if need be."""
    name = name.strip().removeprefix(PREFIX)
    if not re.fullmatch(r"\w[\w.+-]*/\w[\w.+-]*", name, re.ASCII):
        raise InputError(
            f"a matrix of the collection is GROUP/NAME, as in HB/bcsstk14, not {name!r}"
        )
    folder, file = cache_folder() / "collection", f"{name}.tar.gz"
    if (folder / file).is_file():
        return folder / file
    site = f"{(mirror or os.environ.get('SPBENCH_MIRROR') or SITE).rstrip('/')}/MM/"
    shown = re.sub(r"//[^/]*@", "//", site + file)  # This hides a password.
    note(f"fetching {shown}")
    try:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        for pause in _PAUSES:
            with suppress(OSError, ValueError):
                _download(site + file, folder / file)
                return folder / file
            sleep(pause)
        _download(site + file, folder / file)
        return folder / file
    except (OSError, LookupError, ValueError) as error:
        cause = str(error).replace(site + file, shown)
        raise InputError(
            f"cannot fetch {shown}: {cause}; SPBENCH_MIRROR can name a mirror"
        ) from None


def located(name: str) -> str:
    """Returns a file's name as it is, and for ss:GROUP/NAME the path of the download."""
    return str(fetch(name)) if name.startswith(PREFIX) else name
