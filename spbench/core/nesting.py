"""Parses users' TOML and JSON, and refuses nesting so deep that Python's stack would overflow."""

import json
import tomllib
from collections.abc import Callable
from typing import Any

from spbench.core.errors import InputError

DEEPEST_NESTING = 100


def _parsed(parse: Callable[[Any], Any], text: str | bytes) -> Any:
    too_deep = InputError(f"its lists or tables are nested more than {DEEPEST_NESTING} deep")
    try:
        document = parse(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(str(error)) from None
    level = [document]
    for _ in range(DEEPEST_NESTING + 1):
        lists = [value for value in level if isinstance(value, list)]
        lists += [list(value.values()) for value in level if isinstance(value, dict)]
        if not lists:
            return document
        level = [member for members in lists for member in members]
    raise too_deep


def parse_toml(text: str) -> Any:
    return _parsed(tomllib.loads, text)


def parse_json(text: bytes) -> Any:
    return _parsed(json.loads, text)
