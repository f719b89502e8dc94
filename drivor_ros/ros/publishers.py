"""The node's output topics. A message that nobody subscribes to is not built."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from drivor_ros.core.rig import Rig
from drivor_ros.core.settings import Settings
from drivor_ros.outputs import autoware
from drivor_ros.outputs.decision import Decision
from drivor_ros.outputs.fields import image_message
from drivor_ros.outputs.markers import Markers
from drivor_ros.outputs.plan_messages import PlanMessages
from drivor_ros.outputs.topics import TOPICS
from drivor_ros.planning.drawing import as_images, draw_overlay, ego_caption
from drivor_ros.ros.message_types import RosTypes, message_class
from drivor_ros.ros.worker import Result

_DEPTHS = {"candidate_paths": 64, "overlay": 1}


class Publishers:
    def __init__(self, node: Node, settings: Settings) -> None:
        self._types, self._vehicle_frame = RosTypes(), settings.vehicle_frame
        self._plans, self._markers = PlanMessages(self._types), Markers(self._types, settings)
        self._autoware = autoware.AutowareMessages(self._types) if settings.autoware else None
        self._publishers = {
            name: node.create_publisher(
                message_class(type_name), f"~/{name}", _DEPTHS.get(name, 10)
            )
            for name, type_name in (TOPICS | (autoware.TOPICS if self._autoware else {})).items()
        }

    def for_controllers(self, decision: Decision, in_time: Callable[[], bool]) -> None:
        """`in_time` is asked just before each message goes."""
        self._send("timed_trajectory", lambda: self._plans.timed_trajectory(decision), in_time)
        if messages := self._autoware:
            self._send("autoware/trajectory", lambda: messages.trajectory(decision), in_time)
            self._send("autoware/candidates", lambda: messages.candidates(decision), in_time)

    def trajectory(self, decision: Decision) -> None:
        self._send("trajectory", lambda: self._plans.trajectory(decision))

    def for_display(self, decision: Decision, result: Result, rig: Rig, age: float) -> None:
        self._send(
            "candidates", lambda: self._plans.candidates(decision, result.planning_time, age)
        )
        self._send("markers", lambda: self._markers.build(decision))
        if (paths := self._publishers["candidate_paths"]).get_subscription_count():
            for path in self._plans.candidate_paths(decision):
                paths.publish(path)
        self._send("overlay", lambda: self._overlay(decision, result, rig))

    def clear_markers(self) -> None:
        self._send("markers", self._markers.cleared)

    def _overlay(self, decision: Decision, result: Result, rig: Rig) -> Any:
        context = decision.context
        caption = ego_caption(context.motion.ego, context.command)
        picture = draw_overlay(
            as_images(result.pictures), rig, decision.plan, decision.chosen, caption
        )
        return image_message(self._types, picture, context.stamp, self._vehicle_frame)

    def _send(
        self, name: str, build: Callable[[], Any], in_time: Callable[[], bool] = lambda: True
    ) -> None:
        publisher = self._publishers[name]
        if publisher.get_subscription_count():
            message = build()
            if in_time():
                publisher.publish(message)
