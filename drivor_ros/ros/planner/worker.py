"""The thread that owns the device. It plans the newest frame, and lets older ones go."""

import gc
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, replace

from torch import Tensor

from drivor_ros.control.pipeline import checked
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import Profile
from drivor_ros.core.records import Plan
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.frame import BadImageError, Context, Frame, ImageMessage
from drivor_ros.inputs.health.images import ImageHealth
from drivor_ros.inputs.images.raw import SampleReader
from drivor_ros.inputs.preparation import FramePreparer
from drivor_ros.planning import Planner
from drivor_ros.viz.overlay import as_images

MAX_FAILURES_IN_A_ROW = 10

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Search:
    """What `refine` looks for, and for how many rounds."""

    profile: Profile
    rounds: int


@dataclass(frozen=True)
class Result:
    context: Context
    plan: Plan
    # What the network saw, in the host's memory a moment after the plan; None if nobody looks.
    images: Future[dict[str, Array] | None]
    planning_time: float
    findings: list[Finding]  # those that took the decoded images to find


class Worker:
    """Other threads call the public methods, and read the public attributes."""

    def __init__(
        self,
        load: Callable[[], Planner],
        reader: SampleReader,
        search: Search,
        wake: Callable[[], None],
        images_wanted: Callable[[], bool],
    ) -> None:
        """`wake` is called, on the worker's thread, whenever there is something new to read."""
        self.planner: Planner | None = None
        self.result: Result | None = None
        self.failure: Finding | None = None  # of the latest frame
        self.bad_images: deque[BadImageError] = deque(maxlen=100)
        self.fatal: Exception | None = None
        self.planned = self.overtaken = self.failed = 0
        self._load, self._reader, self._wake = load, reader, wake
        self._images_wanted = images_wanted
        self._expected: dict[str, ImageMessage] = {}  # each camera's newest, if it is in no frame
        self._next: Frame | None = None
        self._search, self._search_again = search, False
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="planner", daemon=True)
        self._thread.start()

    def expect(self, camera: str, message: ImageMessage) -> None:
        """An idle worker decodes the image at once, so that its frame waits only for the last."""
        with self._changed:
            self._expected[camera] = message
            self._changed.notify()

    def put(self, frame: Frame) -> None:
        with self._changed:
            if self._next:
                self.overtaken += 1
            self._next = frame
            self._expected = {
                camera: message
                for camera, message in self._expected.items()
                if message is not frame.messages[camera]
            }
            self._changed.notify()

    def search_for(self, search: Search) -> None:
        """Applies to the latest plan too, unless a newer frame comes first."""
        with self._changed:
            if search != self._search and (search.rounds or self._search.rounds):
                self._search_again = True
                self._changed.notify()
            self._search = search

    def stop(self, timeout: float) -> None:
        """Waits no longer than the timeout, since a running network cannot be interrupted."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(timeout)

    def _jobs(self, preparer: FramePreparer) -> Iterator[tuple[Frame | None, Search]]:
        """Without a frame, the job is to search the latest plan again."""
        while True:
            with self._changed:
                while not (self._next or self._search_again or self._stopping):
                    while self._expected:
                        preparer.expect(*self._expected.popitem())
                    self._changed.wait()
                if self._stopping:
                    return
                job = self._next, self._search
                self._next, self._search_again = None, False
            yield job

    def _announce(self) -> None:
        with self._changed:
            if not self._stopping:
                self._wake()

    def _run(self) -> None:
        try:
            self.planner = self._load()
            self.planner.get_ready_to_refine()  # `refine` can be set while driving
            gc.freeze()  # a full collection of torch's objects would stall a plan for 0.1 s
            self._announce()
            self._plan_frames(self.planner)
        except Exception as error:  # noqa: BLE001  the node reports it and exits
            self.fatal = error
            self._announce()

    def _plan_frames(self, planner: Planner) -> None:
        health, failures_in_a_row = ImageHealth(planner.config.rig), 0
        preparer = FramePreparer(planner, self._reader)
        for frame, search in self._jobs(preparer):
            try:
                if frame:
                    self._plan(planner, preparer, frame, search, health)
                elif self.result:
                    plan = planner.refine(self.result.plan, search.profile, search.rounds)
                    self.result = replace(self.result, plan=plan)
                    self._announce()
            except BadImageError as error:
                self.bad_images.append(error)
            except Exception as error:
                self.failed += 1
                if not isinstance(error, DrivorError):
                    failures_in_a_row += 1
                if failures_in_a_row == MAX_FAILURES_IN_A_ROW:
                    raise
                failure = Finding("model", "failed", Level.ERROR, f"a plan failed: {error}")
                if self.failed.bit_count() == 1:  # the 1st, 2nd, 4th, 8th...
                    log.error("%s (%d so far)", failure.message, self.failed)
                self.failure = failure
            else:
                failures_in_a_row, self.failure = 0, None

    def _plan(
        self,
        planner: Planner,
        preparer: FramePreparer,
        frame: Frame,
        search: Search,
        health: ImageHealth,
    ) -> None:
        started = time.monotonic()
        observation, images = preparer.start(frame).result()
        with checked(health, frame.context, observation) as findings:
            plan = planner.plan_prepared(images, observation, search.profile, search.rounds)
            result = Result(frame.context, plan, Future(), time.monotonic() - started, findings)
            self.result = result
            self.planned += 1
            self._announce()
            self._download(images, planner, result)

    def _download(self, images: Tensor, planner: Planner, result: Result) -> None:
        """Here, because on any other thread the copy would wait on the GPU behind the next plan."""
        seen = None
        try:
            if planner.device.type == "cpu" or self._images_wanted():
                seen = as_images(images, planner.cameras)
        finally:
            result.images.set_result(seen)
