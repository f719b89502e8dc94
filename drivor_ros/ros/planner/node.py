"""The planner node. Its callbacks only pass references on, and publish what the worker made."""

import functools
import logging
import time

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from drivor_ros.control.gate import Gate, Verdict
from drivor_ros.control.pipeline import Arbiter
from drivor_ros.core.records import SECOND
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.frame import Context
from drivor_ros.inputs.intake import Intake
from drivor_ros.planning import Planner
from drivor_ros.ros.checks import silent_clock
from drivor_ros.ros.diagnostics import Diagnostics
from drivor_ros.ros.message_types import RosMessage
from drivor_ros.ros.planner.level_frame import LevelFramePublisher
from drivor_ros.ros.planner.libraries import choose_matcher, choose_reader
from drivor_ros.ros.planner.parameters import PlannerParameters
from drivor_ros.ros.planner.publishers import Publishers
from drivor_ros.ros.planner.subscriptions import Subscriptions, required_topics
from drivor_ros.ros.planner.worker import Result, Search, Worker

_WATCHDOG_PERIOD = 0.2

log = logging.getLogger(__name__)


class PlannerNode:
    def __init__(self, node: Node) -> None:
        changed = node.create_guard_condition(self._on_parameters)
        self._parameters = PlannerParameters(node, changed.trigger)
        settings, self._profile = self._parameters.read()
        topics = required_topics(node, settings)
        self._publishers, self._level_frame = Publishers(node, settings), LevelFramePublisher(node)
        self._diagnostics = Diagnostics(node, len(topics))

        matcher, matcher_name = choose_matcher(len(settings.cameras))
        reader, reader_name = choose_reader()
        log.info("Using %s and %s", matcher_name, reader_name)
        self._intake = Intake(settings, topics, time.monotonic(), matcher)
        self._node, self._clock = node, node.get_clock()
        self._subscriptions = Subscriptions(node, self._intake, self._on_message)

        self._ready = False
        self._result: Result | None = None
        self._verdict: Verdict | None = None
        self._rivals: list[Finding] = []
        self._withheld, self._last_age = 0, 0.0
        load = functools.partial(
            Planner.load,
            settings.checkpoint,
            settings.device,
            settings.backend,
            settings.precision,
            settings.network_size,
            settings.cameras,
        )
        search = Search(self._profile, settings.refine)
        woken = node.create_guard_condition(self._on_worker)
        self.worker = Worker(
            load, reader, search, woken.trigger, self._publishers.overlay.is_wanted
        )
        # Steady time: the watchdog must run when simulated time does not.
        node.create_timer(
            _WATCHDOG_PERIOD, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def stop(self, timeout: float) -> None:
        self.worker.stop(timeout)
        self._publishers.overlay.stop()

    def _on_message(self, name: str, message: RosMessage, now: float) -> None:
        intake, timeline = self._intake, self._intake.timeline
        frames = intake.add(name, message, now)
        if name in intake.settings.cameras and (arrivals := intake.streams[name].run):
            self.worker.expect(name, arrivals[-1].message)  # of a video, the decoded frame
        for frame in frames:
            self.worker.put(frame)
        if intake.timeline != timeline:
            self._publishers.clear_markers()

    def _on_parameters(self) -> None:
        self._intake.settings, profile = self._parameters.read()
        self.worker.search_for(Search(profile, self._intake.settings.refine))
        if profile != self._profile:
            self._profile = profile
            log.info("Profile %s: %s", profile.name, list(profile.weights))
            if self._result:
                self._publish(self._result)

    def _on_worker(self) -> None:
        worker = self.worker
        if worker.fatal:
            raise worker.fatal
        if worker.planner and not self._ready:
            self._ready, self._intake.rig.trained = True, worker.planner.config.rig
            log.info("Ready: %s, %s", self._intake.settings.checkpoint, worker.planner.description)
        if (result := worker.result) and result is not self._result:
            self._result = result
            self._publish(result)

    def _publish(self, result: Result) -> None:
        settings, context = self._intake.settings, result.context
        assert self.worker.planner
        gate = Gate(self.worker.planner.config, settings.vehicle, settings.max_plan_age)
        arbiter = Arbiter(
            gate, settings.hysteresis, self._verdict.decision if self._verdict else None
        )
        plan = result.plan.reranked(self._profile)
        findings = [*result.findings, *self._rivals, *self._clock_findings(context)]
        self._last_age = self._age_of(context)
        self._verdict = verdict = self._publishers.for_controllers(
            arbiter.judge(context, plan, findings, self._last_age, self._publishers.trajectory),
            aged=lambda verdict: gate.aged(verdict, self._age_of(context)),
        )
        if not verdict.passed:
            self._withheld += 1
        self._publishers.for_display(verdict, result, self._intake.rig.trained, self._last_age)

    def _age_of(self, context: Context) -> float:
        """Always by the node's clock, so that a bag played on a vehicle's network moves nothing."""
        return (self._clock.now().nanoseconds - context.stamp) / SECOND

    def _clock_findings(self, context: Context) -> list[Finding]:
        """Why the plan's age cannot be told."""
        message = silent_clock(self._node)
        if not message and context.timeline != self._intake.timeline:
            message = "time has jumped since the plan's images"
        return [Finding("clock", "unknown age", Level.ERROR, message)] if message else []

    def _watch(self) -> None:
        now, intake, worker = time.monotonic(), self._intake, self.worker
        self._subscriptions.follow_publishers()
        self._rivals = self._publishers.rivals()
        self._level_frame.update(intake.ego.source.level)
        for frame in intake.poll(now):
            worker.put(frame)
        while worker.bad_images:
            bad = worker.bad_images.popleft()
            intake.streams[bad.camera].skip("damaged", bad.reason, now)
        findings = [self._subscriptions.explained(finding) for finding in intake.findings(now)]
        findings += [*self._model_findings(), *self._rivals]
        findings += self._result.findings if self._result else []
        if self._verdict and not self._verdict.passed:
            message = f"controller outputs are withheld: {self._verdict.reason}"
            findings.append(Finding("output", "withheld", Level.WARN, message))
        self._diagnostics.report(intake.metrics(now) | self._metrics(), findings, now)

    def _model_findings(self) -> list[Finding]:
        planner, settings = self.worker.planner, self._intake.settings
        if planner is None:
            return [Finding("model", "loading", Level.WARN, f"loading {settings.checkpoint}")]
        notes = (planner.fallback_reason, planner.config.notice)
        findings = [Finding("model", "notice", Level.WARN, note) for note in notes if note]
        if differences := settings.vehicle.unfamiliar:
            message = (
                f"the vehicle is far from the one that the checkpoint knows: {differences}. "
                "The model's gaps and turns, and its scores, are for that one"
            )
            findings.append(Finding("model", "vehicle", Level.WARN, message))
        return [*findings, self.worker.failure] if self.worker.failure else findings

    def _metrics(self) -> dict[str, dict[str, object]]:
        worker, result = self.worker, self._result
        decision = self._verdict.decision if self._verdict else None
        return {
            "model": {
                "path": worker.planner.description if worker.planner else "",
                "plans": worker.planned,
                "frames skipped while busy": worker.overtaken,
                "failed plans": worker.failed,
                "planning time (s)": round(result.planning_time, 4) if result else "",
            },
            "output": {
                "profile": self._profile.name,
                "image-to-plan latency (s)": round(self._last_age, 4) if result else "",
                "lateral shift (m)": round(decision.lateral_shift, 3) if decision else "",
                "plans withheld from controllers": self._withheld,
            },
        }
