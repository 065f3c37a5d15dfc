"""Downloads matrices of the SuiteSparse Matrix Collection, by GROUP/NAME."""

import os
import re
from pathlib import Path
from typing import Any

from spbench.compiler.cache import cache_folder
from spbench.core.errors import InputError
from spbench.core.notes import note
from spbench.files.codecs import decompressed
from spbench.files.stored import FormatError
from spbench.files.streams import Input, is_archive

PREFIX = "ss:"
SITE = "https://sparse.tamu.edu"
_RETRIES = 2


def _download(url: str, path: str, owner: Any) -> None:
    """The collection publishes no hashes, so an archive's own checksum shows that it is whole."""
    import pooch
    import requests

    try:
        pooch.HTTPDownloader(chunk_size=1 << 20, timeout=60)(url, path, owner)
    except requests.HTTPError as error:
        if error.response is not None and error.response.status_code == 404:
            raise LookupError("there is no such matrix; letter case matters") from None
        raise
    with Path(path).open("rb") as file:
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
    import pooch

    site = f"{(mirror or os.environ.get('SPBENCH_MIRROR') or SITE).rstrip('/')}/MM/"
    shown = re.sub(r"//[^/]*@", "//", site + file)  # This hides a password.
    note(f"fetching {shown}")
    pooch.get_logger().setLevel("WARNING")
    try:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        store = pooch.Pooch(folder, site, {file: None}, retry_if_failed=_RETRIES)
        return Path(store.fetch(file, downloader=_download))
    except (OSError, LookupError, ValueError) as error:
        cause = str(error).replace(site + file, shown)
        raise InputError(
            f"cannot fetch {shown}: {cause}; SPBENCH_MIRROR can name a mirror"
        ) from None


def located(name: str) -> str:
    """Returns a file's name as it is, and for ss:GROUP/NAME the path of the download."""
    return str(fetch(name)) if name.startswith(PREFIX) else name
