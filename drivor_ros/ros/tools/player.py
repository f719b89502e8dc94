"""Publishes a drive's messages at the pace of their recording, with /clock."""

import logging
import signal
import time
from collections.abc import Iterator, Sequence

import numpy as np
import rclpy.clock
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from drivor_ros.bags.drive import Drive
from drivor_ros.bags.driven_path import DrivenPath
from drivor_ros.bags.salvage import Record
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import to_world
from drivor_ros.core.records import SECOND
from drivor_ros.core.rig import CAMERAS
from drivor_ros.core.route import LOOK_AHEAD
from drivor_ros.core.settings import Settings
from drivor_ros.inputs.health.streams import OTHER_CLOCK
from drivor_ros.inputs.images.compressed import decode_compressed
from drivor_ros.inputs.images.video import Packet, VideoDecoder, header_of, is_video, label_of
from drivor_ros.inputs.protocols import Stamped
from drivor_ros.inputs.roles import (
    AUTOWARE_PATH,
    CAMERA_OF_INFO,
    COMMAND,
    COMPRESSED_IMAGE,
    IMAGE,
    PATH,
    ROUTE,
    TF,
    TF_STATIC,
)
from drivor_ros.inputs.route import points_of
from drivor_ros.inputs.topic_names import camera_info_topic, image_topic
from drivor_ros.messages import sensors
from drivor_ros.messages.cdr import Serialiser
from drivor_ros.ros.message_types import RosTypes, message_class

_TICK = 0.005
_CLOCK_STEP = SECOND // 100
_PAUSE = 0.5  # seconds before each pass, in which latched messages arrive
_LATCHED = (ROUTE, COMMAND, TF_STATIC, *CAMERA_OF_INFO)
_RAW_DEPTH, _DEPTH = 4, 100
_DEFAULTS = Settings()

log = logging.getLogger(__name__)


class Player:
    """It needs only ROS's own message types, so video and Autoware's Path are converted.

    Compressed images also go out raw while someone listens, so either transport works.
    """

    def __init__(self, node: Node, drive: Drive, rate: float, loop: bool) -> None:
        self._node, self._drive, self._rate, self._loop = node, drive, rate, loop
        self._serialiser = Serialiser(RosTypes())
        self._publishers, self._raw = {}, {}
        self._videos = {camera: VideoDecoder() for camera in CAMERAS}
        for role, topic in drive.topics.items():
            name, kind = _default_topic(role), drive.bag.topics[topic].type
            if role in CAMERAS and kind != IMAGE:
                self._raw[role] = self._publisher(role, name, IMAGE)
                name, kind = image_topic(name, "compressed"), COMPRESSED_IMAGE
            self._publishers[role] = self._publisher(role, name, PATH if role == ROUTE else kind)
        if drive.follows_driver:
            self._route = self._publisher(ROUTE, _default_topic(ROUTE), PATH)
            self._route.publish(self._driven_route())
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._clock_start, self._told = self._first_time(), 0
        log.info("%s", "\n".join([drive.describe(), *drive.bag.problems]))
        steps = self._play()
        steady = rclpy.clock.Clock(clock_type=rclpy.clock.ClockType.STEADY_TIME)
        node.create_timer(_TICK, lambda: next(steps, None), clock=steady)

    def _publisher(self, role: str, name: str, kind: str) -> Publisher:
        qos = QoSProfile(depth=_RAW_DEPTH if kind in (IMAGE, PATH) else _DEPTH)
        if role in _LATCHED:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return self._node.create_publisher(message_class(kind), name, qos)

    def _first_time(self) -> int:
        """The bag's start on the clock of the images' stamps, which need not be the recorder's."""
        bag = self._drive.bag
        if first := next(bag.messages([self._drive.topics["front"]]), None):
            seconds, _, image = first
            start = _header_of(image)[0] - round(seconds * SECOND)
            if abs(start - bag.start) > OTHER_CLOCK * SECOND:
                return max(start, 0)
        return bag.start

    def _driven_route(self) -> bytes:
        """It runs on past the end of the drive, or the last plans would find it ended."""
        drive = self._drive
        legs = DrivenPath.read(drive.bag, drive.topics, drive.settings).legs
        if not legs:
            return self._path([], "")
        poses = [pose for leg in legs for pose in leg.poses[leg.waypoints].tolist()]
        poses.append(to_world(legs[-1].poses[-1], (LOOK_AHEAD, 0.0, 0.0)).tolist())
        return self._path(poses, legs[-1].frame_id)

    def _path(self, poses: Sequence[Sequence[float]], frame_id: str) -> bytes:
        return sensors.route(self._serialiser, 0, frame_id, np.reshape(poses, (-1, 3)))

    def _play(self) -> Iterator[None]:
        """Yields whenever it has to wait."""
        log.info("Waiting for a subscriber to the front camera")
        front = [self._publishers["front"], self._raw.get("front")]
        while not any(publisher.get_subscription_count() for publisher in front if publisher):
            yield
        log.info("Playing")
        yield from self._pass()
        while self._loop:
            yield from self._pass()
        for publisher in (*self._publishers.values(), *self._raw.values()):
            publisher.wait_for_all_acked(Duration(seconds=1))
        signal.raise_signal(signal.SIGINT)

    def _pass(self) -> Iterator[None]:
        bag, topics = self._drive.bag, self._drive.topics
        started = time.monotonic() + _PAUSE
        for record in bag.records(topics.values()):
            if record.topic == topics["front"]:
                yield  # even when running late, so that Ctrl-C works
            due = bag.seconds(record.time)
            while (played := (time.monotonic() - started) * self._rate) < due:
                self._tell_time(max(played, 0.0))
                yield
            self._tell_time(due)
            for role, topic in topics.items():
                if topic == record.topic:
                    self._publish(role, record)

    def _tell_time(self, seconds: float) -> None:
        now = self._clock_start + round(seconds * SECOND)
        if abs(now - self._told) >= _CLOCK_STEP:
            self._told = now
            self._clock.publish(Clock(clock=Time(nanoseconds=now).to_msg()))

    def _publish(self, role: str, record: Record) -> None:
        bag = self._drive.bag
        if role in self._raw:
            self._publish_compressed(role, record)
        elif record.type != AUTOWARE_PATH:
            self._publishers[role].publish(bag.cdr(record))
        elif message := bag.message(record):
            poses = [(x, y, 0.0) for x, y, _ in points_of(message).tolist()]
            self._publishers[role].publish(self._path(poses, message.header.frame_id))

    def _publish_compressed(self, camera: str, record: Record) -> None:
        if not (message := self._drive.bag.message(record)):
            return
        serialiser = self._serialiser
        compressed = sensors.compressed_image(
            serialiser, *_header_of(message), label_of(message), message.data
        )
        self._publishers[camera].publish(compressed)
        if self._raw[camera].get_subscription_count():
            try:
                if is_video(message):
                    images = [
                        (frame.rgb(), frame) for frame in self._videos[camera].decode(message)
                    ]
                else:
                    images = [(decode_compressed(message), message)]
                for rgb, source in images:
                    self._raw[camera].publish(sensors.image(serialiser, *_header_of(source), rgb))
            except DrivorError as error:
                log.warning("skipped a %s image: %s", camera, error)


def _default_topic(role: str) -> str:
    if role in (TF, TF_STATIC):
        return f"/{role}"
    if role in CAMERA_OF_INFO:
        return camera_info_topic(_DEFAULTS.topic(CAMERA_OF_INFO[role]))
    return _DEFAULTS.topic(role)


def _header_of(image: Stamped | Packet) -> tuple[int, str]:
    header = header_of(image)
    return header.stamp.sec * SECOND + header.stamp.nanosec, header.frame_id
