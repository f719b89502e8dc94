"""A command line that gives one thing two values is refused, since one would be dropped."""

import argparse
from collections.abc import Iterable
from typing import TypeVar

from drivor_ros.core.errors import DrivorError

T = TypeVar("T")


def given_twice(name: str) -> str:
    return f"{name} is given more than once, and takes one value"


def once_each(pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """As `dict`, for arguments such as NAME=VALUE."""
    values: dict[str, T] = {}
    for name, value in pairs:
        if name in values:
            raise DrivorError(given_twice(name))
        values[name] = value
    return values


class Once(argparse.Action):
    """Stores an option's value, for a parser that reads one command line."""

    _given = False

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        if self._given:
            parser.error(given_twice(self.option_strings[0]))
        self._given = True
        setattr(namespace, self.dest, values)
