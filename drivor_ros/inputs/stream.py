"""One required input's record: what came, when, and what was skipped."""

import enum
import statistics
from collections import Counter, deque
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from drivor_ros.core.records import SECOND
from drivor_ros.inputs.findings import Finding, Level

_REWIND_RUN = 3  # this many rising stamps in the past are a new timeline, not late messages
_REMEMBERED = 20
_SKIP_SHOWN_FOR = 2.0


class Order(enum.Enum):
    """Where a message's stamp stands against the newest that was accepted."""

    NEWER = enum.auto()
    REPEATED = enum.auto()
    LATE = enum.auto()
    REWOUND = enum.auto()  # time has jumped back, as when a bag loops


@dataclass(frozen=True)
class Arrival:
    stamp: int
    time: float  # seconds, on a steady clock
    message: Any


class Stream:
    def __init__(self, name: str, topic: str) -> None:
        self.name, self.topic = name, topic
        self.received = 0
        self.skipped: Counter[str] = Counter()
        self.stamps: deque[int] = deque(maxlen=_REMEMBERED)  # of the accepted messages, rising
        self.run: deque[Arrival] = deque(maxlen=_REWIND_RUN)  # the latest, since any step back
        self.times: deque[float] = deque(maxlen=_REMEMBERED)
        self.leads: deque[float] = deque(maxlen=5)  # stamp minus arrival time, in seconds
        self.best_rate = 0.0
        self._skips: dict[str, tuple[float, Finding]] = {}

    def hear(self, now: float) -> None:
        """Something came, whether or not it has a stamp."""
        self.received += 1
        self.times.append(now)

    def arrive(self, arrival: Arrival) -> Order:
        self.hear(arrival.time)
        self.leads.append(arrival.stamp / SECOND - arrival.time)
        if self.run and arrival.stamp < self.run[-1].stamp:
            self.run.clear()
        if not self.run or arrival.stamp > self.run[-1].stamp:
            self.run.append(arrival)
        if not self.stamps or arrival.stamp > self.stamps[-1]:
            return Order.NEWER
        if arrival.stamp == self.stamps[-1]:
            return Order.REPEATED
        return Order.REWOUND if len(self.run) == _REWIND_RUN else Order.LATE

    def accept(self, stamp: int) -> None:
        self.stamps.append(stamp)
        if len(self.stamps) == _REMEMBERED:
            self.best_rate = max(self.best_rate, 1 / self.period)

    def skip(self, kind: str, reason: str, now: float, level: Level = Level.ERROR) -> None:
        self.skipped[kind] += 1
        message = f"skipped a message on {self.topic}: {reason} ({self.skipped[kind]} so far)"
        self._skips[kind] = (now, Finding(self.name, kind, level, message))

    def recent_skips(self, now: float) -> list[Finding]:
        return [finding for time, finding in self._skips.values() if now - time < _SKIP_SHOWN_FOR]

    @property
    def intervals(self) -> list[float]:
        return [(later - earlier) / SECOND for earlier, later in pairwise(self.stamps)]

    @property
    def period(self) -> float:
        """The usual seconds between stamps; 0 until there are two."""
        return statistics.median(self.intervals or [0.0])

    def metrics(self, now: float) -> dict[str, object]:
        skips = {f"skipped ({kind})": count for kind, count in self.skipped.items()}
        rate = round(self._rate(now), 1)
        return {"topic": self.topic, "rate (Hz)": rate, "received": self.received, **skips}

    def _rate(self, now: float) -> float:
        """Messages received a second, lately."""
        if len(self.times) < 2:
            return 0.0
        return (len(self.times) - 1) / max(
            self.times[-1] - self.times[0], now - self.times[1], 1e-9
        )
