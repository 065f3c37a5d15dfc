"""Carries the columns that are not text, and obsm, to rows that were chosen, stacked or matched.

anndata reads and writes them, and pandas joins them. Both are imported only in a child process.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

import numpy as np

from spbench.core.notes import note
from spbench.files.flow.faults import faults_of
from spbench.files.flow.labels import Labels, SourceTable
from spbench.files.formats.h5ad.elements import read_member
from spbench.files.formats.hdf5.files import reading_hdf5


def _places(table: SourceTable) -> Any:
    return np.arange(table.size) if table.places is None else table.places


def common_arrays(labels: Labels) -> list[str]:
    """The arrays of obsm or varm that have exactly one row for each of the labels."""
    tables = labels.tables
    if not tables or sum((_places(table) >= 0).sum() for table in tables) != len(labels.names):
        return []
    forms = tables[0].arrays.items()
    return [name for name, form in forms if all(each.arrays.get(name) == form for each in tables)]


def has_annotations(labels: Labels) -> bool:
    return any(table.columns for table in labels.tables) or bool(common_arrays(labels))


def _members(table: SourceTable, container: str, names: Sequence[str]) -> Iterator[Any]:
    """Each with only the rows that are left. A column or a table is indexed by their places."""
    import pandas as pd
    from scipy import sparse

    places = _places(table)
    kept = np.flatnonzero(places >= 0)
    shown = table.file.content if isinstance(table.file.content, str) else "the input"
    with faults_of(shown), table.file.open() as stream, reading_hdf5(".h5ad", stream) as file:
        for name in names:
            member = read_member(file[container], name)
            if member.shape[0] != table.size:
                raise ValueError(f"{container}/{name} does not have {table.size:,} rows")
            if container == table.path or isinstance(member, pd.DataFrame):
                member = member if isinstance(member, pd.DataFrame) else pd.Series(member)
                yield member.iloc[kept].set_axis(places[kept])
            else:
                yield (member.tocsr() if sparse.issparse(member) else member)[kept]


def _with_missing_values(series: Any) -> Any:
    """In a type that can hold them. As floats, integers could be rounded."""
    import pandas as pd

    is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind in "biu"
    return pd.Series(pd.array(series.to_numpy()), series.index) if is_plain else series


def _in_one_type(pieces: list[Any], have_gaps: bool) -> list[Any]:
    """Numbers stay numbers, unless another input has text under their heading."""
    import pandas as pd
    from pandas.api.types import infer_dtype

    pieces = [piece for piece in pieces if piece.notna().any()] or pieces[:1]
    if all(piece.dtype == "category" for piece in pieces):
        if all(piece.dtype == pieces[0].dtype for piece in pieces):
            return pieces
        if len({infer_dtype(piece.cat.categories) for piece in pieces}) == 1:
            union = reduce(pd.Index.append, (piece.cat.categories for piece in pieces)).unique()
            return [piece.cat.as_unordered().cat.set_categories(union) for piece in pieces]
    plain = [
        piece.astype(object).infer_objects() if piece.dtype == "category" else piece
        for piece in pieces
    ]
    kinds = {piece.dtype.kind for piece in plain}
    if kinds == {"b"} or kinds <= set("iu"):
        return [*map(_with_missing_values, plain)] if have_gaps else plain
    if kinds <= set("biufc"):
        dtype = np.result_type(
            *(getattr(piece.dtype, "numpy_dtype", piece.dtype) for piece in plain)
        )
        dtype = dtype if dtype.kind in "fc" else np.dtype(np.float64)
        return [pd.Series(piece.to_numpy(dtype, na_value=np.nan), piece.index) for piece in plain]
    return [piece.dropna().map(str).astype(object) for piece in plain]


def _joined(pieces: list[Any], size: int) -> Any:
    """One column from pieces that are indexed by their places, or None if two of them disagree."""
    import pandas as pd

    known = np.concatenate([piece.index[piece.notna()] for piece in pieces])
    whole = pd.concat(_in_one_type(pieces, len(np.unique(known)) < size)).dropna()
    if whole.index.has_duplicates:
        if (whole.groupby(level=0).nunique() > 1).any():
            return None
        whole = whole[~whole.index.duplicated()]
    return _for_old_readers(whole.reindex(range(size)))


def _for_old_readers(series: Any) -> Any:
    """In an encoding that anndata 0.8 reads, which pandas's own strings do not get."""
    import pandas as pd
    from pandas.api.types import is_string_dtype

    if series.dtype != "category" and (series.dtype == object or is_string_dtype(series.dtype)):
        series = series.astype("category")
    if series.dtype == "category" and is_string_dtype(categories := series.cat.categories):
        series = series.cat.rename_categories(pd.Index(categories, object))
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def joined_columns(labels: Labels) -> dict[str, Any]:
    """A column on which the inputs disagree is kept once for each of them."""
    import pandas as pd

    pieces: dict[str, dict[str, Any]] = {}
    for table in labels.tables:
        found = _members(table, table.path, list(table.columns.values()))
        for heading, piece in zip(table.columns, found, strict=True):
            pieces.setdefault(heading, {})[table.sample] = piece
    columns, size = {}, len(labels.names)
    for heading, by_sample in pieces.items():
        texts = pd.Series(labels.annotations.get(heading, []), dtype=object)
        columns[heading] = _joined([*by_sample.values(), texts[texts != ""]], size)
        if columns[heading] is None:
            del columns[heading]
            note(f"the inputs disagree on {heading}, so each has a column {heading}-SAMPLE")
            for sample, piece in by_sample.items():
                name = f"{heading}-{sample}"
                while name in {*columns, *pieces, *labels.annotations}:
                    name += "_"
                columns[name] = _joined([piece], size)
    return columns


def joined_array(labels: Labels, name: str) -> Any:
    import pandas as pd
    from scipy import sparse

    pieces = [
        piece for table in labels.tables for piece in _members(table, f"{table.path}m", [name])
    ]
    if isinstance(pieces[0], pd.DataFrame):
        headings = dict.fromkeys(heading for piece in pieces for heading in piece)
        columns = {
            heading: _joined(
                [each[heading] for each in pieces if heading in each], len(labels.names)
            )
            for heading in headings
        }
        return pd.DataFrame(columns, pd.Index(labels.names, object))
    places = np.concatenate([places[places >= 0] for places in map(_places, labels.tables)])
    whole = sparse.vstack(pieces, "csr") if sparse.issparse(pieces[0]) else np.concatenate(pieces)
    return whole[np.argsort(places)]
