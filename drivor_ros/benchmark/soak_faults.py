"""The soak test's faults. Each changes the messages of one moment."""

import array
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import cv2
import numpy as np
from geometry_msgs.msg import AccelWithCovarianceStamped, TwistWithCovariance
from nav_msgs.msg import Odometry
from rclpy.time import Time
from sensor_msgs.msg import Image

from drivor_ros.core.geometry import Array
from drivor_ros.core.records import SECOND
from drivor_ros.core.settings import ODOM
from drivor_ros.inputs.roles import ACCEL

_NOISE = np.random.default_rng(0)


@dataclass
class Moment:
    index: int  # in the recording
    accel: AccelWithCovarianceStamped
    odometry: Odometry
    images: dict[str, Image]
    lost: set[str] = field(default_factory=set)  # the roles that are not published

    @property
    def by_role(self) -> dict[str, AccelWithCovarianceStamped | Odometry | Image]:
        return {ACCEL: self.accel, ODOM: self.odometry, **self.images}

    def set_stamp(self, stamp: int, *roles: str) -> None:
        """Of those roles' messages, or of all."""
        for role in roles or self.by_role:
            self.by_role[role].header.stamp = Time(nanoseconds=stamp).to_msg()

    def pixels(self, camera: str) -> Array:
        """Writing to them changes the message."""
        image = self.images[camera]
        return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, -1)


Change = Callable[[Moment, Moment], None]  # takes the moment, and the last one before the fault


@dataclass(frozen=True)
class Fault:
    change: Change
    survivable: bool = False  # plans may pass, if they start from the true pose and motion


def _silent(role: str) -> Change:
    return lambda moment, _: moment.lost.add(role)


def _short_buffer(moment: Moment, _: Moment) -> None:
    moment.images["left"].data.pop()


def _depth_image(moment: Moment, _: Moment) -> None:
    moment.images["right"].encoding = "32FC1"


def _blank(camera: str, level: float, noise: float) -> Change:
    def change(moment: Moment, _: Moment) -> None:
        pixels = moment.pixels(camera)
        pixels[:] = _NOISE.normal(level, noise, pixels.shape).clip(0, 255)

    return change


def _frozen_with_clock(moment: Moment, before: Moment) -> None:
    pixels = moment.pixels("front")
    pixels[:] = before.pixels("front")
    cv2.putText(pixels, f"{moment.index:06d}", (2, 9), cv2.FONT_HERSHEY_SIMPLEX, 0.3, (255,) * 3)


def _all_frozen(moment: Moment, before: Moment) -> None:
    for camera, image in moment.images.items():
        image.data = before.images[camera].data


def _swapped(moment: Moment, _: Moment) -> None:
    left, right = moment.images["left"], moment.images["right"]
    left.data, right.data = right.data, left.data


def _mirrored(moment: Moment, _: Moment) -> None:
    pixels = moment.pixels("left")
    pixels[:] = pixels[:, ::-1]


def _upside_down(moment: Moment, _: Moment) -> None:
    pixels = moment.pixels("front")
    pixels[:] = pixels[::-1, ::-1]


def _mislabelled_yuyv(moment: Moment, _: Moment) -> None:
    image = moment.images["front"]
    yuyv = cv2.cvtColor(moment.pixels("front"), cv2.COLOR_RGB2YUV_YUY2)
    image.data = array.array("B", yuyv.tobytes())
    image.encoding, image.step = "yuv422", 2 * image.width


def _stamps_off_by(seconds: int, *roles: str) -> Change:
    def change(moment: Moment, _: Moment) -> None:
        stamp = Time.from_msg(moment.odometry.header.stamp).nanoseconds
        # A nanosecond more, or it would be the stamp of another moment too.
        moment.set_stamp(stamp + seconds * SECOND + 1, *roles)

    return change


def _nan_pose(moment: Moment, _: Moment) -> None:
    moment.odometry.pose.pose.position.x = math.nan


def _stuck_pose(moment: Moment, before: Moment) -> None:
    moment.odometry.pose = before.odometry.pose


def _frozen_odometry(moment: Moment, before: Moment) -> None:
    moment.odometry.pose, moment.odometry.twist = before.odometry.pose, TwistWithCovariance()
    moment.accel = AccelWithCovarianceStamped(header=moment.accel.header)


def _in_degrees(moment: Moment, _: Moment) -> None:
    """Near Zurich, where a degree is 75 km to the east and 111 km to the north."""
    position = moment.odometry.pose.pose.position
    position.x, position.y = 8.5 + position.x / 75e3, 47.4 + position.y / 111e3


def _turned_round(moment: Moment, _: Moment) -> None:
    turn = moment.odometry.pose.pose.orientation
    turn.z, turn.w = turn.w, -turn.z


def _two_publishers(moment: Moment, before: Moment) -> None:
    """Every other pose is from a source that is 3 m off."""
    if moment.index % 2 != before.index % 2:
        moment.odometry.pose.pose.position.y += 3.0


def _lost_localisation(moment: Moment, _: Moment) -> None:
    moment.odometry.pose.covariance = 1e6 * np.eye(6).ravel()


def _empty_twist(moment: Moment, _: Moment) -> None:
    moment.odometry.twist.twist.linear.x = 0.0


def _gravity(moment: Moment, _: Moment) -> None:
    moment.accel.accel.accel.linear.x = 9.81


FAULTS = {
    "silent camera": Fault(_silent("back")),
    "silent odometry": Fault(_silent(ODOM), survivable=True),
    "short buffer": Fault(_short_buffer),
    "depth image": Fault(_depth_image),
    "covered camera": Fault(_blank("front", level=12, noise=3)),
    "white camera": Fault(_blank("left", level=254, noise=1)),
    "noise": Fault(_blank("right", level=128, noise=60)),
    "frozen camera with a clock": Fault(_frozen_with_clock),
    "all cameras frozen": Fault(_all_frozen),
    "swapped cameras": Fault(_swapped),
    "mirrored camera": Fault(_mirrored),
    "upside-down camera": Fault(_upside_down),
    "YUYV labelled yuv422": Fault(_mislabelled_yuyv),
    "camera on another clock": Fault(_stamps_off_by(37, "front")),
    "data an hour late": Fault(_stamps_off_by(-3600)),
    "data 10 s ahead": Fault(_stamps_off_by(10)),
    "NaN pose": Fault(_nan_pose, survivable=True),
    "stuck pose": Fault(_stuck_pose),
    "frozen odometry": Fault(_frozen_odometry),
    "pose in degrees": Fault(_in_degrees),
    "heading 180° off": Fault(_turned_round),
    "two odometry publishers": Fault(_two_publishers),
    "covariance of 1e6": Fault(_lost_localisation),
    "empty twist": Fault(_empty_twist, survivable=True),
    "accel of 9.81": Fault(_gravity, survivable=True),
}
