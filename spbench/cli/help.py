"""A command whose --help lists its options under headings."""

from collections.abc import Callable, Iterable
from typing import Any

import click

OptionDecorator = Callable[[Any], Any]
"""What `click.option` returns. Applied to a command, it appends the option to its parameters."""


class GroupedCommand(click.Command):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._headings: dict[click.Parameter, str] = {}

    def add_options(self, heading: str, options: Iterable[OptionDecorator]) -> None:
        for add_option in options:
            add_option(self)
            self._headings[self.params[-1]] = heading

    def hide_options(self, flags: Iterable[str]) -> None:
        """Leave these flags out of --help and of completion. They are still accepted."""
        hidden = set(flags)
        for option in self.params:
            if isinstance(option, click.Option) and option.opts[0] in hidden:
                option.hidden = True

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(self._headings.get(option, "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)
