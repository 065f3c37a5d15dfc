"""Remarks for the user that are not errors. The command line prints them on standard error."""

import logging

LOGGER = logging.getLogger("spbench")


def note(message: str) -> None:
    LOGGER.info(message)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
