"""The report's verdict on cameras, odometry, timing, route and plans."""

import re
from collections import Counter
from dataclasses import asdict, dataclass

import numpy as np

from drivor_ros.bags.drive import Drive
from drivor_ros.core.json_value import Json
from drivor_ros.core.rig import CAMERAS
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.replay.moments import Moment
from drivor_ros.replay.page_data import offline
from drivor_ros.replay.report.series import Series
from drivor_ros.viz.pages.page import rounded

_MOST_REASONS = 12  # that get a line and a frame of their own
_NUMBER = re.compile(r"-?\d[\d.]*")
_TIMING_SOURCES = ("sync", "clock")
_TIMING_KINDS = ("slow", "lossy", "late", "clock", "out of order")
_ROUTE_SOURCES = ("route", "command")
_PLAN_SOURCES = ("model", "output")


@dataclass
class _Withholding:
    """The plans that were withheld for one reason, whatever its figures were."""

    reason: str
    first: float
    last: float
    count: int = 1


@dataclass(frozen=True)
class _Line:
    level: Level
    first: Json  # seconds
    last: Json
    text: str


class InputHealth:
    def __init__(self) -> None:
        self._withholdings: dict[str, _Withholding] = {}
        self._command_sources: Counter[str] = Counter()
        self._substituted = 0

    def add(self, moment: Moment) -> bool:
        """Returns whether it is the first to be withheld for a reason that the report lists."""
        verdict = moment.verdict
        self._command_sources[moment.entry.context.command_source] += 1
        if verdict.passed:
            if verdict.candidate != moment.decision.chosen:
                self._substituted += 1
            return False
        kind = _NUMBER.sub("", verdict.reason)
        if earlier := self._withholdings.get(kind):
            earlier.last, earlier.count = moment.time, earlier.count + 1
            return False
        if len(self._withholdings) == _MOST_REASONS:
            return False
        self._withholdings[kind] = _Withholding(verdict.reason, moment.time, moment.time)
        return True

    def verdicts(self, drive: Drive, series: Series) -> list[Json]:
        summaries = self._summaries(drive, series)
        findings: dict[str, list[_Line]] = {name: [] for name in summaries}
        for spell in drive.health.spells:
            finding = spell.finding
            text = f"{finding.source}: {finding.message}"
            findings[_subject(finding)].append(_line(finding.level, spell.first, spell.last, text))
        for each in self._withholdings.values():
            text = f"{each.count} withheld. {each.reason}"
            findings["Plans"].append(_line(Level.ERROR, each.first, each.last, text))
        return [
            {
                "name": name,
                "level": max((line.level for line in lines), default=Level.OK),
                "summary": summaries[name],
                "findings": [asdict(line) for line in lines],
            }
            for name, lines in findings.items()
        ]

    def _summaries(self, drive: Drive, series: Series) -> dict[str, str]:
        totals, speeds = series.totals(), series.rows["speed"]
        frames, withheld = totals["frames"], totals["withheld"]
        intervals = np.diff(series.rows["time"])
        timing = "There is only one frame."
        if len(intervals):
            timing = (
                f"The frames that were planned are usually {np.median(intervals):.2f} s apart, "
                f"and at most {intervals.max():.2f} s."
            )
        sources = [f"the {name} in {count}" for name, count in self._command_sources.most_common()]
        return {
            "Cameras": f"The planner used {', '.join(drive.settings.cameras)}.",
            "Odometry": f"The speed was from {speeds.min():.1f} to {speeds.max():.1f} m/s.",
            "Timing": timing,
            "Route": f"The command came from {', and from '.join(sources)} of the {frames} frames.",
            "Plans": (
                f"Of {frames} plans, {withheld} would have been withheld from controllers, and "
                f"{self._substituted} passed with another candidate than the winner."
            ),
        }


def _subject(finding: Finding) -> str:
    if finding.source in _TIMING_SOURCES or finding.kind in _TIMING_KINDS:
        return "Timing"
    if finding.source in CAMERAS:
        return "Cameras"
    if finding.source in _ROUTE_SOURCES:
        return "Route"
    return "Plans" if finding.source in _PLAN_SOURCES else "Odometry"


def _line(level: Level, first: float, last: float, text: str) -> _Line:
    return _Line(level, rounded(first), rounded(last), offline(text))
