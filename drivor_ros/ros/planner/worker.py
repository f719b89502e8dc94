"""The thread that owns the device. It plans the newest frame, and lets older ones go."""

import gc
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from torch import Tensor

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.profiles import Profile
from drivor_ros.core.records import Plan
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.frame import BadImageError, Context, Frame, FrameDecoder
from drivor_ros.inputs.health.images import ImageHealth
from drivor_ros.planning import Planner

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
    images: Tensor  # what the network saw
    planning_time: float
    findings: list[Finding]  # those that took the decoded images to find


class Worker:
    """Other threads call `put`, `search_for` and `stop`, and read the public attributes."""

    def __init__(
        self,
        load: Callable[[], Planner],
        decoder: FrameDecoder,
        search: Search,
        wake: Callable[[], None],
    ) -> None:
        """`wake` is called, on the worker's thread, whenever there is something new to read."""
        self.planner: Planner | None = None
        self.result: Result | None = None
        self.failure: Finding | None = None  # of the latest frame
        self.bad_images: deque[BadImageError] = deque(maxlen=100)
        self.fatal: Exception | None = None
        self.planned = self.overtaken = self.failed = 0
        self._load, self._decoder, self._wake = load, decoder, wake
        self._next: Frame | None = None
        self._search, self._search_again = search, False
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="planner", daemon=True)
        self._thread.start()

    def put(self, frame: Frame) -> None:
        with self._changed:
            self.overtaken += self._next is not None
            self._next = frame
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

    def _jobs(self) -> Iterator[tuple[Frame | None, Search]]:
        """Without a frame, the job is to search the latest plan again."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._next or self._search_again or self._stopping)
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
        for frame, search in self._jobs():
            try:
                if frame:
                    self._plan(planner, frame, search, health)
                elif self.result:
                    plan = planner.refine(self.result.plan, search.profile, search.rounds)
                    self.result = replace(self.result, plan=plan)
                    self._announce()
            except BadImageError as error:
                self.bad_images.append(error)
            except Exception as error:
                self.failed += 1
                failures_in_a_row += not isinstance(error, DrivorError)
                if failures_in_a_row == MAX_FAILURES_IN_A_ROW:
                    raise
                failure = Finding("model", "failed", Level.ERROR, f"a plan failed: {error}")
                if self.failed & (self.failed - 1) == 0:  # the 1st, 2nd, 4th, 8th...
                    log.error("%s (%d so far)", failure.message, self.failed)
                self.failure = failure
            else:
                failures_in_a_row, self.failure = 0, None

    def _plan(self, planner: Planner, frame: Frame, search: Search, health: ImageHealth) -> None:
        started = time.monotonic()
        observation = self._decoder.observation(frame)
        findings = health.check(frame.context, observation)
        images = planner.prepare(observation)
        plan = planner.plan_prepared(images, observation, search.profile, search.rounds)
        self.result = Result(frame.context, plan, images, time.monotonic() - started, findings)
        self.planned += 1
        self._announce()
        health.follow_up(frame.context, observation)
