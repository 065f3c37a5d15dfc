"""The elements of an .h5ad: their attributes, their names, and reading one through anndata."""

import warnings
from importlib.util import find_spec
from typing import Any

import numpy as np

from spbench.core.budget import MIB, budget
from spbench.core.errors import InputError
from spbench.core.extras import install_command
from spbench.files.flow.faults import FormatError
from spbench.files.formats.hdf5.files import is_group, read_texts

_ANNDATA_BYTES = 140 * MIB
_LISTED = "dict", "0.2.0"


def attribute_text(value: Any) -> str:
    """Programs in R write attributes as bytes, and some as arrays of one item."""
    item = np.ravel(value)[0]
    return item.decode() if isinstance(item, bytes) else str(item)


def attribute(item: Any, name: str) -> str:
    return attribute_text(item.attrs.get(name, ""))


def keys_in(mapping: Any) -> dict[str, str]:
    """The names in a mapping such as layers or obsm, each with its key in the file.

    Since anndata 0.14 a mapping may list its names, and before 0.7 obsm was an array of records.
    """
    if not is_group(mapping):
        return {name: name for name in getattr(mapping, "dtype", np.dtype(int)).names or ()}
    if (attribute(mapping, "encoding-type"), attribute(mapping, "encoding-version")) == _LISTED:
        names = read_texts(mapping["keys"], len(mapping) - 1)
        return {name: f"item_{number}" for number, name in enumerate(names)}
    return {name: name for name in mapping}


def require_anndata() -> None:
    """Sets its memory aside. Only a child process imports it."""
    if not find_spec("anndata"):
        raise InputError(f"these annotations need anndata: {install_command('hdf5')}")
    budget().claim(_ANNDATA_BYTES, "anndata")


def read_element(element: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # It warns of every old encoding.
        from anndata.io import read_elem

        try:
            return read_elem(element)
        except Exception as error:
            if type(error).__name__ != "IORegistryError":  # anndata does not export it.
                raise
            raise FormatError(
                f"{element.name.lstrip('/')} has an encoding that the installed anndata does not "
                "know; run pip install --upgrade anndata"
            ) from None


def read_member(container: Any, name: str) -> Any:
    """A column of a table, or an array of obsm. In older and newer encodings than the usual one,
    only the whole container can tell what a member means."""
    if is_group(container) and attribute(container, "encoding-type") != "dataframe":
        return read_element(container[keys_in(container)[name]])
    if attribute(container, "encoding-version") == "0.2.0" and is_group(container):
        return read_element(container[name])
    return read_element(container)[name] if is_group(container) else container[name]
