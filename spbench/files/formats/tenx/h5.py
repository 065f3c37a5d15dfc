"""Cell Ranger's .h5. Since version 3 it has the group `matrix`, and before a group per genome."""

from dataclasses import replace
from typing import Any

from spbench.files.flow.labels import Labels
from spbench.files.flow.stored import Origin, Outline, Stored, outline_of
from spbench.files.formats.hdf5.arrays import batches_in
from spbench.files.formats.hdf5.files import is_group, is_text, read_shape, read_texts, reading_hdf5
from spbench.files.formats.members import choose_member
from spbench.files.formats.options import Reading
from spbench.files.formats.tenx.names import FEATURE_TYPES, GENE_IDS
from spbench.files.io.streams import Input

_ARRAYS = {"barcodes", "data", "indices", "indptr", "shape"}
_FEATURE_COLUMNS = {"id": GENE_IDS, "feature_type": FEATURE_TYPES}
_PROBE_COLUMNS = {"gene_id": GENE_IDS, "id": "probe_ids", "feature_type": FEATURE_TYPES}
"""A matrix of probes has a row for each probe, and several for one gene."""


def _matrix_groups(file: Any) -> list[str]:
    return [name for name, item in file.items() if is_group(item) and "barcodes" in item]


def is_10x(file: Any) -> bool:
    """Cell Ranger's other .h5 files have barcodes too, but no matrix."""
    groups = (file[name] for name in _matrix_groups(file))
    return any("indptr" in group and "binsparse" not in group.attrs for group in groups)


def _genes(group: Any, count: int) -> tuple[Labels, list[str]]:
    """Returns the genes, and the names of what else the group holds."""
    if "features" not in group:
        ids = {GENE_IDS: read_texts(group["genes"], count)}
        others = sorted(set(group) - _ARRAYS - {"genes", "gene_names"})
        return Labels(read_texts(group["gene_names"], count), "genes", ids), others
    features, annotations = group["features"], {}
    others = sorted(set(group) - _ARRAYS - {"features"})
    headings = _PROBE_COLUMNS if "gene_id" in features else _FEATURE_COLUMNS
    for name in dict.fromkeys([*headings, *features]):
        if name in ("name", "_all_tag_keys"):
            continue
        if is_text(features[name]):
            annotations[headings.get(name, name)] = read_texts(features[name], count)
        else:
            others.append(f"features/{name}")
    return Labels(read_texts(features["name"], count), "genes", annotations), others


def outline(source: Input, reading: Reading) -> Outline:
    with reading_hdf5("10x .h5", source.whole()) as file:
        group = file[choose_member(_matrix_groups(file), reading.member)]
        batches = batches_in(group, source.whole(), read_shape(group["shape"]), by_col=True)
        return replace(outline_of(Stored(batches)), left_behind=("the names of genes and cells",))


def read(source: Input, reading: Reading) -> Stored:
    with reading_hdf5("10x .h5", source.whole()) as file:
        member = choose_member(_matrix_groups(file), reading.member)
        group = file[member]
        shape = read_shape(group["shape"])
        genes, others = _genes(group, shape[0])
        cells = Labels(read_texts(group["barcodes"], shape[1]), "cells")
        left_behind = [f"{member}/{name}" for name in others]
        left_behind += [name for name in file if name != member]
        if file.attrs:
            left_behind.append("the file's attributes")
        batches = batches_in(group, source.whole(), shape, by_col=True)
        return Stored(
            batches,
            row_labels=genes,
            col_labels=cells,
            origin=Origin(left_behind=tuple(left_behind)),
        )
