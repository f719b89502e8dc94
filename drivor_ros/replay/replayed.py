"""What, beside its journal's plans, it takes to judge and show a replay again."""

import itertools
import json
import math
import statistics
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from drivor_ros.control.gate import Gate
from drivor_ros.core.json_value import Json
from drivor_ros.core.profiles import Profile
from drivor_ros.core.vehicle import Vehicle
from drivor_ros.model.config import ModelConfig
from drivor_ros.replay.journal import Journal
from drivor_ros.replay.moments import Moment, moments
from drivor_ros.replay.page_data import Heading, moment_data

_NOTE = "report"
_SAMPLES = 16


@dataclass(frozen=True)
class Replayed:
    journal: Journal
    gate: Gate
    profile: Profile
    settings: dict[str, Json]  # the node's parameters, by name
    recorded: tuple[int, int]  # the bag's first and last time, by which it is recognised
    head: Heading  # of its pages

    def moments(self) -> Iterator[Moment]:
        hysteresis = self.settings["hysteresis"]
        assert isinstance(hysteresis, int | float)
        return moments(self.journal, self.profile, hysteresis, self.gate)

    def moment_bytes(self) -> float:
        """What a moment adds to a page, from a few that are evenly spaced."""
        entries = itertools.islice(self.journal, 0, None, math.ceil(len(self.journal) / _SAMPLES))
        samples = moments(entries, self.profile, 0.0, self.gate)
        rig = self.gate.model.rig
        return statistics.mean(len(json.dumps(moment_data(sample, rig))) for sample in samples)

    def save(self) -> None:
        values = {
            "model": self.gate.model.to_json(),
            "vehicle": asdict(self.gate.vehicle),
            "profile": asdict(self.profile),
            "settings": self.settings,
            "recorded": self.recorded,
            "head": asdict(self.head),
        }
        self.journal.set_note(_NOTE, json.dumps(values))

    @classmethod
    def load(cls, journal: Journal) -> "Replayed | None":
        """None if the journal's replay has not written a report, or is an earlier release's."""
        if (note := journal.note(_NOTE)) is None:
            return None
        values = json.loads(note)
        return cls(
            journal=journal,
            gate=Gate(ModelConfig.from_json(values["model"]), Vehicle(**values["vehicle"])),
            profile=Profile(**values["profile"]),
            settings=values["settings"],
            recorded=tuple(values["recorded"]),
            head=Heading(**values["head"]),
        )
