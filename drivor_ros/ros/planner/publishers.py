"""The node's output topics. A message that nobody subscribes to is not built."""

from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from rclpy.publisher import Publisher

from drivor_ros.control.decision import Decision
from drivor_ros.control.gate import Verdict
from drivor_ros.core.rig import Rig
from drivor_ros.core.settings import Settings
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.messages import autoware, plan_messages
from drivor_ros.messages.cdr import Serialiser
from drivor_ros.messages.markers import markers, no_markers
from drivor_ros.messages.topics import TOPICS
from drivor_ros.ros.checks import rival_publisher
from drivor_ros.ros.message_types import RosTypes, message_class
from drivor_ros.ros.planner.overlay import OverlayPublisher
from drivor_ros.ros.planner.worker import Result

_DEPTHS = {"candidate_paths": 65, "overlay": 1}  # 64 candidates, and a refined one


class Publishers:
    def __init__(self, node: Node, settings: Settings) -> None:
        self._node, self._settings = node, settings
        self._serialiser = Serialiser(RosTypes())
        self._for_controllers: dict[str, Callable[[Serialiser, Verdict], bytes]] = {
            "timed_trajectory": plan_messages.timed_trajectory,
            "control_path": plan_messages.control_path,
            "autoware/trajectory": partial(autoware.trajectory, vehicle=settings.vehicle),
            "autoware/candidates": partial(autoware.candidates, vehicle=settings.vehicle),
        }
        self._publishers = {
            name: node.create_publisher(message_class(kind), f"~/{name}", _DEPTHS.get(name, 10))
            for name, kind in (TOPICS | (autoware.TOPICS if settings.autoware else {})).items()
        }
        self.overlay = OverlayPublisher(self._publishers["overlay"], self._serialiser, settings)

    def for_controllers(self, verdict: Verdict, aged: Callable[[Verdict], Verdict]) -> Verdict:
        """Returns the verdict that held in the end: `aged` renews it before each message goes."""
        for name, build in self._for_controllers.items():
            if verdict.passed and (publisher := self._heard(name)):
                message = build(self._serialiser, verdict)
                verdict = aged(verdict)
                if verdict.passed:
                    publisher.publish(message)
        if not verdict.passed:
            self._publishers["withheld"].publish(plan_messages.withheld(self._serialiser, verdict))
        return verdict

    def rivals(self) -> list[Finding]:
        rival = rival_publisher(self._node, self._publishers["timed_trajectory"].topic_name)
        return [Finding("output", "rival", Level.ERROR, rival)] if rival else []

    def trajectory(self, decision: Decision) -> None:
        if publisher := self._heard("trajectory"):
            publisher.publish(plan_messages.trajectory(self._serialiser, decision))

    def for_display(self, verdict: Verdict, result: Result, rig: Rig, age: float) -> None:
        decision = verdict.decision
        serialiser, planning_time = self._serialiser, result.planning_time
        if publisher := self._heard("candidates"):
            publisher.publish(plan_messages.candidates(serialiser, verdict, planning_time, age))
        if publisher := self._heard("markers"):
            publisher.publish(markers(serialiser, verdict, self._settings))
        if publisher := self._heard("candidate_paths"):
            for path in plan_messages.candidate_paths(serialiser, decision):
                publisher.publish(path)
        if self.overlay.is_wanted():
            self.overlay.show(verdict, result, rig)

    def clear_markers(self) -> None:
        self._publishers["markers"].publish(no_markers(self._serialiser, self._settings))

    def _heard(self, name: str) -> Publisher | None:
        """The topic's publisher, if it has one and somebody listens."""
        publisher = self._publishers.get(name)
        return publisher if publisher and publisher.get_subscription_count() else None
