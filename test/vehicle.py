"""A made-up vehicle's messages, in rclpy's classes or rosbags'."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
from message_objects import BagObjects, image_message, set_header, set_pose
from scipy.spatial.transform import Rotation

from drivor_ros.core.records import SECOND
from drivor_ros.core.rig import CAMERAS
from drivor_ros.core.settings import REQUIRED_INPUTS, Settings
from drivor_ros.inputs.intake import Intake

BAG_TYPES = BagObjects()
SIZE = (192, 108)


def nanoseconds(seconds):
    return round(seconds * SECOND)


def pattern(camera, frame=0, size=SIZE):
    """Smooth colours that differ with the camera and the frame."""
    random = np.random.default_rng([CAMERAS.index(camera), frame])
    coarse = random.integers(30, 226, (4, 6, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def image(rgb, seconds=100.0, frame_id="", types=BAG_TYPES):
    return image_message(types, rgb, nanoseconds(seconds), frame_id)


def compressed(data, image_format, seconds=100.0, types=BAG_TYPES):
    message = types.new("sensor_msgs/msg/CompressedImage")
    set_header(message.header, nanoseconds(seconds), "")
    message.format, message.data = image_format, types.octets(np.frombuffer(data, np.uint8))
    return message


def odometry(seconds, pose, twist, types=BAG_TYPES, frame_id="odom"):
    message = types.new("nav_msgs/msg/Odometry")
    set_header(message.header, nanoseconds(seconds), frame_id)
    message.child_frame_id = "base_link"
    set_pose(message.pose.pose, [float(value) for value in pose])
    rates = message.twist.twist
    rates.linear.x, rates.linear.y, rates.angular.z = map(float, twist)
    return message


def acceleration(seconds, x, y, types=BAG_TYPES):
    message = types.new("geometry_msgs/msg/AccelWithCovarianceStamped")
    set_header(message.header, nanoseconds(seconds), "base_link")
    message.accel.accel.linear.x, message.accel.accel.linear.y = x, y
    return message


def route(points, frame_id="odom", types=BAG_TYPES):
    message = types.new("nav_msgs/msg/Path")
    message.header.frame_id = frame_id
    message.poses = [types.new("geometry_msgs/msg/PoseStamped") for _ in points]
    for stamped, (x, y) in zip(message.poses, points, strict=True):
        set_pose(stamped.pose, (float(x), float(y), 0.0))
    return message


def camera_info(camera, frame_id, types=BAG_TYPES):
    message = types.new("sensor_msgs/msg/CameraInfo")
    message.header.frame_id, message.width, message.height = frame_id, camera.width, camera.height
    message.k = np.array([camera.fx, 0, camera.cx, 0, camera.fy, camera.cy, 0, 0, 1], float)
    message.distortion_model = "equidistant" if camera.fisheye else "plumb_bob"
    message.d = list(camera.distortion)
    return message


def transforms(cameras, parent="base_link", types=BAG_TYPES):
    """`cameras` by the name of their frame."""
    message = types.new("tf2_msgs/msg/TFMessage")
    for frame_id, camera in cameras.items():
        stamped = types.new("geometry_msgs/msg/TransformStamped")
        stamped.header.frame_id, stamped.child_frame_id = parent, frame_id
        shift, turn = stamped.transform.translation, stamped.transform.rotation
        shift.x, shift.y, shift.z = camera.position
        turn.x, turn.y, turn.z, turn.w = camera.orientation
        message.transforms.append(stamped)
    return message


def turned(orientation, degrees, axis="z"):
    """An orientation after a turn about one of the vehicle's axes."""
    turn = Rotation.from_euler(axis, degrees, degrees=True)
    return tuple((turn * Rotation.from_quat(orientation)).as_quat())


@dataclass
class Drive:
    """Four cameras and odometry on an arc. Times count from `start`."""

    start: float = 100.0
    speed: float = 10.0
    yaw_rate: float = 0.0
    origin: tuple = (0.0, 0.0)
    camera_rate: float = 10.0
    odometry_rate: float = 50.0
    size: tuple = SIZE
    stamp_offsets: dict = field(default_factory=dict)
    delays: dict = field(default_factory=dict)
    types: object = BAG_TYPES

    def pose(self, elapsed):
        heading = self.yaw_rate * elapsed
        chord = self.speed * elapsed * np.sinc(heading / (2 * math.pi))
        x, y = self.origin
        return x + chord * math.cos(heading / 2), y + chord * math.sin(heading / 2), heading

    def events(self, duration, since=0.0):
        """(time of arrival, input's name, message), in order of arrival."""
        events = []
        for name in REQUIRED_INPUTS:
            rate = self.camera_rate if name in CAMERAS else self.odometry_rate
            for index in range(round(since * rate), round((since + duration) * rate)):
                elapsed = index / rate
                seconds = self.start + elapsed + self.stamp_offsets.get(name, 0.0)
                if name in CAMERAS:
                    message = image(pattern(name, index, self.size), seconds, name, self.types)
                else:
                    twist = (self.speed, 0.0, self.yaw_rate)
                    message = odometry(seconds, self.pose(elapsed), twist, self.types)
                events.append((elapsed + self.delays.get(name, 0.0), name, message))
        return sorted(events, key=lambda event: event[0])


def new_intake(matcher=None, **settings):
    return Intake(Settings().updated(settings), {n: f"/{n}" for n in REQUIRED_INPUTS}, 0.0, matcher)


def feed(intake, events, since=0.0):
    return [
        frame for now, name, message in events for frame in intake.add(name, message, since + now)
    ]


def problems(intake, now):
    """The findings above OK, by (source, kind)."""
    return {(f.source, f.kind): f for f in intake.findings(now) if f.level}
