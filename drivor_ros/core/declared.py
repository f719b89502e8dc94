"""How a node's parameters are declared and listed. `validation.py` checks their values."""

import difflib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TypeVar

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.json_value import Json

_TYPO_SIMILARITY = 0.8  # by difflib's measure: about one wrong letter in five
UNBOUNDED = (-math.inf, math.inf)
Default = TypeVar("Default", bound=Json)
SomeSettings = TypeVar("SomeSettings", bound="DeclaredSettings")


@dataclass(frozen=True)
class Setting:
    """One parameter's declaration."""

    default: Json
    purpose: str
    live: bool  # whether it may change while the node runs
    choices: tuple[str, ...]  # a list of these must hold the first
    bounds: tuple[float, float]  # of a number, or of each number in a list

    @property
    def description(self) -> str:
        return f"{self.purpose}: {', '.join(self.choices)}" if self.choices else self.purpose


def setting(
    default: Default,
    purpose: str,
    *,
    live: bool = False,
    choices: tuple[str, ...] = (),
    bounds: tuple[float, float] = UNBOUNDED,
) -> Default:
    """A field of DeclaredSettings."""
    declaration = Setting(default, purpose, live, choices, bounds)
    return field(default=default, metadata={"setting": declaration})


@dataclass(frozen=True)
class DeclaredSettings:
    """The base of a frozen dataclass whose fields are each a `setting`."""

    @classmethod
    def entries(cls) -> dict[str, Setting]:
        return {entry.name: entry.metadata["setting"] for entry in fields(cls)}

    @classmethod
    def similar(cls, name: str) -> str | None:
        """The setting that this name is, or may be a typo of."""
        matches = difflib.get_close_matches(name.lower(), cls.entries(), 1, _TYPO_SIMILARITY)
        return matches[0] if matches else None

    @classmethod
    def reference_table(cls) -> str:
        """The parameters as a Markdown table."""
        rows = ["| Parameter | Default | Changes while running | |", "| --- | --- | --- | --- |"]
        for name, entry in cls.entries().items():
            default, live = json.dumps(entry.default), "yes" if entry.live else "no"
            rows.append(f"| `{name}` | `{default}` | {live} | {entry.description} |")
        return "\n".join(rows)

    def updated(self: SomeSettings, values: Mapping[str, object]) -> SomeSettings:
        """These settings with some changed. Each value is checked, and may be given as text."""
        # `ros2 launch` lists the settings in the system's Python, which has no pydantic.
        from drivor_ros.core.validation import checked

        kinds = {entry.name: entry.type for entry in fields(self)}
        if unknown := [name for name in values if name not in kinds]:
            guess = self.similar(unknown[0])
            advice = f"; is it '{guess}'?" if guess else ""
            raise DrivorError(f"unknown parameter '{unknown[0]}'{advice}")
        entries = self.entries()
        changes = {name: checked(name, kinds[name], entries[name], values[name]) for name in values}
        return replace(self, **changes)
