"""The follower node: wiring around `control.follower`."""

import logging
import math
import time

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import SetBool

from drivor_ros.control.bicycle import DriveCommand
from drivor_ros.control.follower import PERIOD, Follower, Mode
from drivor_ros.control.follower_settings import FollowerSettings
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.records import SECOND
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.odometry.tracker import EgoTracker
from drivor_ros.inputs.protocols import Trajectory
from drivor_ros.messages.timed_reader import read_reference
from drivor_ros.messages.topics import TOPICS
from drivor_ros.ros.checks import rival_publisher, silent_clock
from drivor_ros.ros.diagnostics import Diagnostics
from drivor_ros.ros.follower.publishers import CommandPublishers
from drivor_ros.ros.message_types import message_class
from drivor_ros.ros.parameters import Parameters
from drivor_ros.ros.subscriptions import OdometrySubscriptions

_WATCHDOG_PERIOD = 0.2
_NEW_DRIVE = SECOND  # a simulator's clock jumps by more than this between its drives
_SOURCE = "control"

log = logging.getLogger(__name__)


class FollowerNode:
    def __init__(self, node: Node) -> None:
        self._node, self._clock = node, node.get_clock()
        self._settings = settings = Parameters(node, FollowerSettings).read()
        if settings.start_enabled and not node.get_parameter("use_sim_time").value:
            raise DrivorError(
                "start_enabled is for simulators and needs use_sim_time; otherwise call ~/enable"
            )
        self._enables_itself = settings.start_enabled
        self._tracker = EgoTracker(settings)
        self._begin()
        self._last_step: int | None = None
        self._command: DriveCommand | None = None
        self._rival = ""

        self._publishers = CommandPublishers(node, settings)
        self._diagnostics = Diagnostics(node, required_inputs=1)
        self._odometry = OdometrySubscriptions(node, settings, self._tracker.add)
        kind = message_class(TOPICS["timed_trajectory"])
        self._plans = node.create_subscription(kind, "drivor/timed_trajectory", self._on_plan, 1)
        node.create_subscription(String, "drivor/withheld", self._on_withheld, 1)
        node.create_service(SetBool, "~/enable", self._on_enable)
        node.create_timer(PERIOD, self._step)
        # Steady time: the diagnostics must go on when simulated time does not.
        node.create_timer(
            _WATCHDOG_PERIOD, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )
        log.info("Ready, and %s", "enabled" if settings.start_enabled else "disabled")

    def stop(self) -> None:
        """At exit. A vehicle that keeps to its last command must not be left with a speed."""
        if self._command:
            stand = DriveCommand(0.0, self._command.steering)
            self._publishers.publish(stand, self._clock.now().nanoseconds)

    def _begin(self) -> None:
        self._tracker.clear()
        self._follower = Follower(self._settings)
        if self._enables_itself:
            self._follower.enable(wait_for_plans=True)

    def _on_plan(self, message: Trajectory) -> None:
        try:
            self._follower.add_plan(read_reference(message))
        except DrivorError as error:
            self._follower.refuse_plan(f"plan: {error}")

    def _on_withheld(self, message: String) -> None:
        self._follower.refuse_plan(message.data or "plan: it is withheld")

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        follower = self._follower
        self._enables_itself = request.data and self._settings.start_enabled
        if not request.data:
            follower.disable()
            response.success, response.message = True, "disabled; it brakes to a stop first"
        else:
            try:
                follower.enable()
            except DrivorError as error:
                response.success, response.message = False, f"not enabled: {error}"
            else:
                waiting = f"enabled, but it cannot follow yet: {follower.fault}"
                response.success, response.message = True, waiting if follower.fault else "enabled"
        log.info("~/enable: %s", response.message)
        return response

    def _step(self) -> None:
        now, before = self._clock.now().nanoseconds, self._last_step
        self._last_step = now
        if self._enables_itself and before is not None and abs(now - before) > _NEW_DRIVE:
            self._begin()
        if estimate := self._tracker.newest():
            self._follower.add_estimate(estimate)
        if self._rival:
            self._follower.interrupt(self._rival)
        self._command = self._follower.step(now)
        if self._command:
            self._publishers.publish(self._command, now)

    def _watch(self) -> None:
        self._odometry.follow_publishers()
        rival = rival_publisher(self._node, self._plans.topic_name)
        self._rival = f"plan: {rival}" if rival else ""
        if self._rival:
            self._follower.interrupt(self._rival)
        self._diagnostics.report({_SOURCE: self._metrics()}, self._findings(), time.monotonic())

    def _findings(self) -> list[Finding]:
        mode, fault = self._follower.mode, self._follower.fault
        if message := silent_clock(self._node):
            return [Finding(_SOURCE, "clock", Level.WARN, message)]
        if mode == Mode.FOLLOWING:
            return []
        message = f"{mode.value}: {fault}" if fault else mode.value
        if (cause := self._follower.cause) and cause != fault and mode != Mode.DISABLED:
            message += f". It began with {cause}"
        if mode in (Mode.DISABLED, Mode.LATCHED):
            message += ". Call ~/enable to drive"
        # Waiting for the first input is no error; having stopped for a fault is.
        stopped = mode == Mode.LATCHED or (bool(cause) and mode != Mode.DISABLED)
        level = Level.ERROR if stopped else Level.WARN
        return [Finding(_SOURCE, mode.value, level, message)]

    def _metrics(self) -> dict[str, object]:
        metrics: dict[str, object] = {"state": self._follower.mode.value}
        if command := self._command:
            metrics["speed (m/s)"] = round(command.speed, 2)
            metrics["steering angle (rad)"] = round(command.steering, 3)
        if error := self._follower.error:
            metrics["lateral error (m)"] = round(error.lateral, 3)
            metrics["longitudinal error (m)"] = round(error.longitudinal, 3)
            metrics["heading error (°)"] = round(math.degrees(error.heading), 1)
        return metrics
