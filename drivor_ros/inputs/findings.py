"""What is wrong with an input, in words that name the remedy."""

import enum
from dataclasses import dataclass


class Level(enum.IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True)
class Finding:
    source: str  # a camera's name, "odom", "route", "sync", "model" or "output"
    kind: str  # stays the same while the message's figures change
    level: Level
    message: str
