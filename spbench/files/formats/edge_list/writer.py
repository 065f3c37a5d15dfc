"""Writes an edge list, under a comment that states its shape, type and index base."""

import re
from typing import IO

from spbench.files.flow.stored import Output
from spbench.files.formats.edge_list.naming import write_named_tuples
from spbench.files.formats.edge_list.roles import node_columns
from spbench.files.formats.edge_list.statements import declaration_of
from spbench.files.formats.text.numbers import is_word
from spbench.files.formats.text.writing import comment_lines, write_lines, write_tuples


def _without_formulas(comment: str) -> str:
    """A spreadsheet would take what follows a separator for a cell, and perhaps for a formula."""

    def escaped(match: re.Match[str]) -> str:
        return re.sub("([,;\t])", r"\1'", match[0]) if match[1] else match[0]

    return re.sub(r'[,;\t][\s"]*([-=+@]?)', escaped, comment)


def headings_of(output: Output) -> list[str]:
    """A file keeps its own headings, unless they would make a reader take its columns otherwise."""
    usual = ["row", "col"] if output.pattern else ["row", "col", "value"]
    names = [*output.headings, *usual[len(output.headings) :]][: len(usual)]
    is_clear = node_columns(names) in ([], [0, 1]) and len(set(filter(is_word, names))) == len(
        usual
    )
    return names if is_clear else usual


def write(stream: IO[bytes], output: Output) -> None:
    matrix, separator = output.matrix, output.separator
    comments = comment_lines("#", output.comments)
    if separator != " ":
        comments = [_without_formulas(line) for line in comments]
    # A declaration would make a reader take the nodes for indices.
    lines = comments if output.with_names else [declaration_of(matrix, output.pattern), *comments]
    if separator != " " or output.headings or output.with_names:
        headings = (
            f'"{name}"' if re.search(r"[\s,;|]", name) else name for name in headings_of(output)
        )
        lines.append(separator.join(headings))
    write_lines(stream, lines)
    if output.with_names:
        write_named_tuples(stream, output)
    else:
        write_tuples(stream, matrix, output.pattern, 0, separator, output.threads)
