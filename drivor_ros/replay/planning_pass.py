"""Plans every frame of a stretch that the journal does not hold yet."""

import functools
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from drivor_ros.bags.drive import Drive
from drivor_ros.control.pipeline import checked
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import Observation
from drivor_ros.inputs.findings import Finding
from drivor_ros.inputs.frame import BadImageError, Context, Frame
from drivor_ros.inputs.health.images import ImageHealth
from drivor_ros.inputs.preparation import FramePreparer, PendingFrame
from drivor_ros.replay.bag_setup import BagSetup
from drivor_ros.replay.journal import Entry, Journal
from drivor_ros.replay.overlap import HandOver, one_behind, read_ahead
from drivor_ros.viz.overlay import as_images
from drivor_ros.viz.pages.thumbnails import to_thumbnails


@dataclass(frozen=True)
class _Read:
    """A frame, with the plan that an earlier run stored for it, or on its way to the network."""

    number: int
    frame: Frame
    source: Entry | PendingFrame


@dataclass(frozen=True)
class _Unplanned:
    context: Context
    observation: Observation
    images: Tensor
    findings: list[Finding]


@dataclass(frozen=True)
class _Job:
    number: int
    work: _Unplanned | Entry | None  # None if an image is damaged


class PlanningPass:
    """Reading, decoding and checking run a few frames ahead of the network, and storing behind."""

    def __init__(self, drive: Drive, setup: BagSetup, journal: Journal) -> None:
        self._drive, self._setup, self._journal = drive, setup, journal
        self._planner = setup.planner
        self._health = ImageHealth(self._planner.config.rig)
        self.planned, self.model_time = 0, 0.0

    def run(self, behind: HandOver, on_stored: Callable[[int], object]) -> None:
        """The journal is changed on the thread `behind`, where `on_stored` gets each number."""
        frames, count = self._drive.frames(self._setup.stretch, self._planner.config.rig), 0
        # While one frame is checked, the next one's images are being decoded.
        with read_ahead(map(self._job, one_behind(self._read(frames)))) as jobs:
            for job in jobs:
                behind(self._work_on(job))
                behind(functools.partial(on_stored, job.number))
                count += 1
        behind(functools.partial(self._journal.remove_from, count))

    def _read(self, frames: Iterator[Frame]) -> Iterator[_Read]:
        preparer = FramePreparer(self._planner)
        for number, frame in enumerate(frames):
            stored = self._journal.get(number)
            # An earlier release may have read the bag otherwise.
            if stored and _same_input(stored.context, frame.context):
                yield _Read(number, frame, stored)
            else:
                yield _Read(number, frame, preparer.start(frame))

    def _job(self, read: _Read) -> _Job:
        try:
            return _Job(read.number, self._work(read.frame, read.source))
        except BadImageError as error:
            self._drive.note_damage(error, read.frame.context)
            return _Job(read.number, None)

    def _work(self, frame: Frame, source: Entry | PendingFrame) -> _Unplanned | Entry:
        context = frame.context
        if isinstance(source, PendingFrame):
            observation, images = source.result()
            with checked(self._health, context, observation) as findings:
                return _Unplanned(context, observation, images, findings)
        # Frames that are done are checked again, or a resumed run would forget their faults.
        with checked(self._health, context, self._drive.observation(frame)) as findings:
            future = self._drive.path.future(context)
            return replace(source, context=context, future=future, findings=findings)

    def _work_on(self, job: _Job) -> Callable[[], None]:
        """Returns the change to the journal."""
        if job.work is None:
            return functools.partial(self._journal.remove, job.number)
        if isinstance(job.work, Entry):
            return functools.partial(self._journal.add, job.work)
        entry = self._plan(job.number, job.work)
        return functools.partial(
            self._store, entry, as_images(job.work.images, self._planner.cameras)
        )

    def _plan(self, number: int, frame: _Unplanned) -> Entry:
        profile, rounds = self._setup.profile, self._setup.settings.refine
        started = time.monotonic()
        plan = self._planner.plan_prepared(frame.images, frame.observation, profile, rounds)
        seconds = time.monotonic() - started
        self.planned += 1
        self.model_time += seconds
        return Entry(
            number=number,
            context=frame.context,
            poses=plan.poses,
            logits=plan.logits,
            future=self._drive.path.future(frame.context),
            thumbnails={},
            planning_time=seconds,
            findings=frame.findings,
            refined=plan.refined,
        )

    def _store(self, entry: Entry, images: Mapping[str, Array]) -> None:
        self._journal.add(replace(entry, thumbnails=to_thumbnails(images)))


def _same_input(one: Context, other: Context) -> bool:
    first, second = (context.motion.ego.vector(context.command) for context in (one, other))
    return one.stamp == other.stamp and bool(np.allclose(first, second, rtol=0, atol=1e-6))
