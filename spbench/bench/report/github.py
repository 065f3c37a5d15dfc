"""Results for github-action-benchmark's tool `customSmallerIsBetter`."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from spbench.bench.report.cells import case_label
from spbench.bench.report.json import dumped
from spbench.bench.timing.result import Result
from spbench.core.notes import printable


def _name(result: Result, matrix: str) -> str:
    return f"{case_label(result)} / {printable(matrix)} / {result.backend} x{result.threads}"


def _path_of(result: Result) -> PurePath:
    """A result holds the path of its matrix only in the command that replays it."""
    try:
        words = shlex.split(result.replay)
        return PurePath(words[words.index("--mtx") + 1])
    except (ValueError, IndexError):
        return PurePath(result.matrix.name)


def _without_common_folders(paths: Sequence[PurePath]) -> list[str]:
    """What remains is the same wherever the files are checked out."""
    parts = [path.parts for path in paths]
    while all(len(names) > 1 and names[0] == parts[0][0] for names in parts):
        parts = [names[1:] for names in parts]
    return [str(PurePath(*names)) for names in parts]


def _distinct_names(results: Sequence[Result]) -> list[str]:
    """Only names that collide change: they get their folders, or failing that a number."""
    names = [_name(result, result.matrix.name) for result in results]
    places_of_name = defaultdict(list)
    for place, name in enumerate(names):
        places_of_name[name].append(place)
    for places in places_of_name.values():
        paths = [_path_of(results[place]) for place in places]
        if len(set(paths)) > 1:
            for place, matrix in zip(places, _without_common_folders(paths), strict=True):
                names[place] = _name(results[place], matrix)
    uses: Counter[str] = Counter()
    for place, name in enumerate(names):
        uses[name] += 1
        if uses[name] > 1:
            names[place] = f"{name} #{uses[name]}"
    return names


def render(results: Sequence[Result]) -> str:
    """The action follows a case by its name, and wants the same unit each time."""
    return dumped(
        [
            {
                "name": name,
                "unit": "us",
                "value": result.seconds.median * 1e6,
                "range": f"± {result.seconds.spread * result.seconds.median * 1e6:.3g}",
            }
            for result, name in zip(results, _distinct_names(results), strict=True)
            if result.seconds
        ]
    )
