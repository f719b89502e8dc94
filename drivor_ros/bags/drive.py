"""A bag as the frames that the node would have planned on, beside what the driver then did."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from drivor_ros.bags.driven_path import DrivenPath
from drivor_ros.bags.feed import by_role, latched
from drivor_ros.bags.health import Health
from drivor_ros.bags.reader import Bag, open_bag
from drivor_ros.bags.topics import find_topics
from drivor_ros.control.gate import first_fault
from drivor_ros.control.pipeline import checked
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import POSES, SECOND, Observation
from drivor_ros.core.rig import NUPLAN_RIG, Rig
from drivor_ros.core.settings import Settings
from drivor_ros.core.text import printable
from drivor_ros.inputs.findings import Level
from drivor_ros.inputs.frame import BadImageError, Context, Frame, FrameDecoder
from drivor_ros.inputs.health.images import ImageHealth
from drivor_ros.inputs.intake import Intake
from drivor_ros.inputs.roles import COMMAND, ROUTE

DRIVEN_PATH = "driven path"
_LEAD_IN = 5.0  # seconds read before a stretch, so that it starts as it would in the whole bag
_LEAD_OUT = 1.0  # for the partners of its last image
_FORESIGHT = 300.0  # of odometry, so that the turn after a long red light is known
_CHECK_PERIOD = 0.5
_JITTER = 0.1  # of a period: a frame this early still counts as due


@dataclass(frozen=True)
class Stretch:
    """Seconds from the bag's start, and the most frames a second to take."""

    start: float = 0.0
    end: float = math.inf
    rate: float = math.inf

    def __post_init__(self) -> None:
        if not 0 <= self.start <= self.end or math.isinf(self.start):
            raise DrivorError(f"need 0 <= start <= end; got {self.start:g} and {self.end:g}")
        if not self.rate > 0:
            raise DrivorError(f"the rate must be above 0; got {self.rate:g}")


EVERY_FRAME = Stretch()


@dataclass(frozen=True)
class _Pass:
    """What one reading of a stretch builds up."""

    intake: Intake
    path: DrivenPath = field(default_factory=DrivenPath)
    health: Health = field(default_factory=Health)


class Drive:
    """A frame's `context.arrival` is its time in seconds from the bag's start.

    `path`, `health`, `warnings` and `metrics` tell of the latest call of `frames`.
    """

    def __init__(self, bag: Bag, settings: Settings, follow_driver: bool = True) -> None:
        """Without a route, `follow_driver` takes the command from the path that was driven."""
        self.bag, self.settings = bag, settings
        self.choices = find_topics(bag, settings)
        self.topics = {role: choice.topic for role, choice in self.choices.items()}
        self.follows_driver = follow_driver and not self.topics.keys() & {ROUTE, COMMAND}
        self._latest = _Pass(Intake(settings, self.topics, 0.0))  # refuses a bad calibration early
        self._decoder = FrameDecoder()

    @property
    def path(self) -> DrivenPath:
        return self._latest.path

    @property
    def health(self) -> Health:
        return self._latest.health

    @property
    def command_note(self) -> str:
        if self.follows_driver:
            return "The bag has no route, so the command comes from the path that was driven."
        sources = [self.topics[COMMAND]] if COMMAND in self.topics else []
        sources += [f"the route on {self.topics[ROUTE]}"] if ROUTE in self.topics else []
        if sources:
            return printable(f"The command comes from {', or else from '.join(sources)}.")
        return f"The bag has no route; the command is always {self.settings.command}."

    def describe(self) -> str:
        """What was chosen, for the terminal."""
        rows = [f"  {role:<11}{c.topic} ({c.reason})" for role, c in self.choices.items()]
        head = f"{self.bag.path}: {self.bag.duration:.1f} s"
        return printable("\n".join([head, *rows, self.command_note]))

    def warnings(self) -> list[str]:
        findings = [s.finding for s in self.health.spells if s.finding.level > Level.OK]
        return [*self.bag.problems, *(printable(f"{f.source}: {f.message}") for f in findings)]

    def metrics(self) -> dict[str, dict[str, int]]:
        """For each required input, the messages read so far and those skipped, by reason."""
        streams = self._latest.intake.streams
        return {name: {"read": s.received, **s.skipped} for name, s in streams.items()}

    def check(self, stretch: Stretch) -> None:
        if stretch.start > self.bag.duration:
            raise DrivorError(
                f"{self.bag.path} ends at {self.bag.duration:.1f} s, before {stretch.start:g} s"
            )

    def nothing_found(self) -> DrivorError:
        """The error for a stretch that gave no frame."""
        head = "found no moment with all images and a pose"
        return DrivorError("\n".join([head, *self.warnings(), self.bag.listing()]))

    def frames(self, stretch: Stretch = EVERY_FRAME, trained: Rig = NUPLAN_RIG) -> Iterator[Frame]:
        """Not yet decoded. `trained` is the checkpoint's rig, which the cameras are judged by."""
        self.check(stretch)
        start = max(stretch.start - _LEAD_IN, 0.0)
        self._latest = reading = self._begin(start, stretch.end + _FORESIGHT, trained)
        frames = _within(stretch, self._all_frames(reading, start, stretch))
        return _commanded_by(reading.path, frames) if self.follows_driver else frames

    def observation(self, frame: Frame) -> Observation:
        """Raises BadImageError."""
        return self._decoder.observation(frame)

    def decode(self, frame: Frame) -> Observation | None:
        """None, and a note in `health`, where an image turns out to be damaged."""
        try:
            return self.observation(frame)
        except BadImageError as error:
            self.note_damage(error, frame.context)
            return None

    def note_damage(self, error: BadImageError, context: Context) -> None:
        stream, now = self._latest.intake.streams[error.camera], context.arrival
        stream.skip("damaged", error.reason, now)
        self.health.add(stream.recent_skips(now), now)

    def _begin(self, start: float, end: float, trained: Rig) -> _Pass:
        intake = Intake(self.settings, self.topics, start)
        intake.rig.trained = trained
        for role, message in latched(self.bag, self.topics, start):
            intake.add(role, message, start)
        return _Pass(intake, DrivenPath.read(self.bag, self.topics, self.settings, start, end))

    def _all_frames(self, reading: _Pass, start: float, stretch: Stretch) -> Iterator[Frame]:
        """Checks the inputs' health now and then, as the node's watchdog does."""
        intake, health = reading.intake, reading.health
        now, due = start, stretch.start
        framed = False  # the first frame is always checked: a caller may take no other
        for now, role, message in by_role(self.bag, self.topics, start, stretch.end + _LEAD_OUT):
            frames = intake.add(role, message, now)
            if stretch.start <= now <= stretch.end:
                if now >= due or (frames and not framed):
                    health.add(intake.findings(now), now)
                    due, framed = now + _CHECK_PERIOD, framed or bool(frames)
                for frame in frames:  # a fault may be over before the next check
                    health.add(frame.context.findings, now)
            yield from frames
        yield from intake.poll(now + _LEAD_OUT)
        health.add(intake.findings(now), min(now, stretch.end))


def _within(stretch: Stretch, frames: Iterator[Frame]) -> Iterator[Frame]:
    period, last = (1 - _JITTER) * SECOND / stretch.rate, None
    for frame in frames:
        context = frame.context
        too_soon = (
            last and last.timeline == context.timeline and context.stamp - last.stamp < period
        )
        if stretch.start <= context.arrival <= stretch.end and not too_soon:
            last = context
            yield frame


def _commanded_by(path: DrivenPath, frames: Iterator[Frame]) -> Iterator[Frame]:
    for frame in frames:
        context = frame.context
        if (command := path.command(context)) is not None:
            context = replace(context, command=command, command_source=DRIVEN_PATH)
        yield replace(frame, context=context)


@contextlib.contextmanager
def open_drive(path: Path, settings: Settings, follow_driver: bool = True) -> Iterator[Drive]:
    with open_bag(path) as bag:
        yield Drive(bag, settings, follow_driver)


def demonstrations(
    drive: Drive, stretch: Stretch = EVERY_FRAME, trained: Rig = NUPLAN_RIG, poses: int = POSES
) -> Iterator[tuple[Frame, Observation, Array]]:
    """To learn from: each sound frame whose future is known, with the (poses, 3) driven next."""
    images = ImageHealth(trained)
    for frame in drive.frames(stretch, trained):
        context = frame.context
        if not (observation := drive.decode(frame)):
            continue
        with checked(images, context, observation) as findings:
            drive.health.add(findings, context.arrival)
        future = drive.path.future(context, poses)
        if np.isfinite(future).all() and not first_fault([*context.findings, *findings]):
            yield frame, observation, future
