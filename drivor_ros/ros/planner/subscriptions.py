"""The planner node's input topics, and what the ROS graph shows about a silent one."""

import functools
import time
from collections.abc import Callable
from dataclasses import replace

from rclpy.node import Node

from drivor_ros.core.settings import ODOM, Settings
from drivor_ros.inputs.findings import Finding
from drivor_ros.inputs.health.streams import TRANSPORT_REMEDY
from drivor_ros.inputs.intake import Intake
from drivor_ros.inputs.roles import (
    ACCEL,
    COMMAND,
    COMPRESSED_IMAGE,
    IMAGE,
    PATH,
    ROUTE,
    TF_MESSAGE,
    TYPES,
    info_of,
)
from drivor_ros.inputs.topic_names import camera_info_topic, image_topic, is_compressed, near_miss
from drivor_ros.ros.message_types import RosMessage
from drivor_ros.ros.subscriptions import (
    ODOMETRY_DEPTH,
    MatchingSubscription,
    OdometrySubscriptions,
    resolve_topic,
)

_RAW_DEPTH = 4
_PACKET_DEPTH = 32  # one lost packet of video costs every frame up to the next key frame


def required_topics(node: Node, settings: Settings) -> dict[str, str]:
    """The full names of the cameras' and the odometry's topics, after remapping."""
    transported = functools.partial(image_topic, transport=settings.image_transport)
    topics = {ODOM: resolve_topic(node, ODOM, settings.odom_topic)}
    for camera in settings.cameras:
        topics[camera] = resolve_topic(node, camera, settings.topic(camera), transported)
    return topics


class Subscriptions:
    def __init__(
        self, node: Node, intake: Intake, on_message: Callable[[str, RosMessage, float], None]
    ) -> None:
        """`on_message` is given each message with its role and the steady time."""
        self._node, self._intake, self._on_message = node, intake, on_message
        settings = intake.settings
        self._odometry = OdometrySubscriptions(node, settings, self._receive, settings.reliability)
        self._cameras = {camera: self._camera(camera) for camera in settings.cameras}
        self._required = {**self._cameras, ODOM: self._odometry.pose}
        self._optional = {}
        for role in (ACCEL, ROUTE, COMMAND):
            if name := settings.topic(role):
                self._optional[role] = self._extra(role, resolve_topic(node, role, name))
        for camera in settings.cameras:
            topic = resolve_topic(node, camera, settings.topic(camera), camera_info_topic)
            self._optional[info_of(camera)] = self._extra(info_of(camera), topic)

    def follow_publishers(self) -> None:
        self._odometry.follow_publishers()
        for subscription in (*self._cameras.values(), *self._optional.values()):
            subscription.follow_publishers()
        route = self._optional.get(ROUTE)
        self._intake.route.unreadable = (
            f"cannot read {route.topic}: {route.unreadable}; set route_topic"
            if route and route.unreadable
            else ""
        )

    def explained(self, finding: Finding) -> Finding:
        """For a silent input, adds what the ROS graph shows."""
        if finding.kind != "silent":
            return finding
        subscription = self._required[finding.source]
        advice = self._advice(subscription)
        return replace(finding, message=f"{finding.message}; {advice}") if advice else finding

    def _receive(self, role: str, message: RosMessage) -> None:
        self._on_message(role, message, time.monotonic())

    def _camera(self, camera: str) -> MatchingSubscription:
        settings, topic = self._intake.settings, self._intake.streams[camera].topic
        expected = COMPRESSED_IMAGE if is_compressed(topic, settings.image_transport) else IMAGE
        return MatchingSubscription(
            self._node,
            [expected, *(other for other in TYPES[camera] if other != expected)],
            topic,
            functools.partial(self._receive, camera),
            lambda type_name: _RAW_DEPTH if type_name == IMAGE else _PACKET_DEPTH,
            settings.reliability,
        )

    def _extra(self, role: str, topic: str) -> MatchingSubscription:
        callback = functools.partial(self._receive, role)
        if role == ACCEL:
            return MatchingSubscription(self._node, TYPES[role], topic, callback, ODOMETRY_DEPTH)
        return MatchingSubscription(
            self._node, TYPES[role], topic, callback, 1, latched=True, serialised=[PATH]
        )

    def _advice(self, subscription: MatchingSubscription) -> str | None:
        if subscription.clash:
            return "it is published best effort, but reliability is set to reliable: use auto"
        if subscription.unreadable:
            return subscription.unreadable
        topic, published = subscription.topic, self._published(subscription)
        if subscription.type_name == IMAGE and IMAGE in published.get(topic, ()):
            return f"it has a publisher, so its frames may be getting lost. {TRANSPORT_REMEDY}"
        return near_miss(topic, published, [other.topic for other in self._required.values()])

    def _published(self, subscription: MatchingSubscription) -> dict[str, list[str]]:
        """Others' topics that could be the one meant, with the types that they are published as."""
        node, published = self._node, {}
        wanted = set(subscription.types)
        if not self._intake.ego.transforms.worlds_of(self._intake.settings.vehicle_frame):
            wanted.discard(TF_MESSAGE)
        for topic, types in node.get_topic_names_and_types():
            if wanted.intersection(types) and not topic.endswith("tf_static"):
                publishers = node.get_publishers_info_by_topic(topic)
                if offered := [p.topic_type for p in publishers if p.node_name != node.get_name()]:
                    published[topic] = offered
        return published
