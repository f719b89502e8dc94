"""The journal's plans under one profile, each beside what the driver did."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from drivor_ros.control.decision import Decision
from drivor_ros.control.gate import Gate, Verdict
from drivor_ros.control.pipeline import Arbiter
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import Profile
from drivor_ros.core.records import POSE_INTERVAL
from drivor_ros.replay.journal import Entry

HORIZONS = (1, 2, 4)  # seconds
HORIZON_POSES = [round(horizon / POSE_INTERVAL) - 1 for horizon in HORIZONS]


@dataclass(frozen=True)
class Moment:
    entry: Entry
    verdict: Verdict

    @classmethod
    def of(cls, entry: Entry, profile: Profile, arbiter: Arbiter) -> "Moment":
        """A bag does not tell how long a vehicle would take to plan, so no plan counts as old."""
        return cls(entry, arbiter.judge(entry.context, entry.plan(profile), entry.findings))

    @property
    def decision(self) -> Decision:
        return self.verdict.decision

    @property
    def time(self) -> float:
        """Seconds from the bag's start."""
        return self.entry.context.arrival

    @property
    def trajectory(self) -> Array:
        return np.asarray(self.entry.poses[self.decision.chosen])

    @property
    def errors(self) -> Array:
        """Metres between plan and driver at each horizon; NaN where the bag does not tell."""
        return np.linalg.norm((self.trajectory - self.entry.future)[HORIZON_POSES, :2], axis=-1)


def moments(
    entries: Iterable[Entry], profile: Profile, hysteresis: float, gate: Gate
) -> Iterator[Moment]:
    arbiter = Arbiter(gate, hysteresis)
    return (Moment.of(entry, profile, arbiter) for entry in entries)
