"""The soak test's faults. Each changes one moment's messages, which are keyed by input."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from message_objects import set_time

from drivor_ros.core.records import SECOND
from drivor_ros.core.rig import CAMERAS
from drivor_ros.inputs.stamps import stamp_of

NOISE = np.random.default_rng(0)


@dataclass(frozen=True)
class Fault:
    change: Callable  # takes the moment, and the last sound one
    survivable: bool = False  # plans may pass, if they start from the true pose and motion


def pixels(image):
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, -1)


def showing(camera, draw):
    def change(moment, sound):
        pixels(moment[camera])[:] = draw(pixels(moment[camera]).copy(), pixels(sound[camera]))

    return Fault(change)


def grainy(level, grain):
    return lambda rgb, _: NOISE.normal(level, grain, rgb.shape).clip(0, 255)


def with_clock(_, frozen, ticks=itertools.count()):  # noqa: B008  one clock for all calls
    return cv2.putText(frozen.copy(), f"{next(ticks):06d}", (2, 9), 0, 0.3, (255, 255, 255))


def all_frozen(moment, sound):
    for camera in CAMERAS:
        moment[camera].data = sound[camera].data


def swapped(moment, _):
    moment["left"].data, moment["right"].data = moment["right"].data, moment["left"].data


def mislabelled_yuyv(moment, _):
    image = moment["front"]
    yuyv = cv2.cvtColor(pixels(image), cv2.COLOR_RGB2YUV_YUY2)
    del image.data[:]
    image.data.frombytes(yuyv.tobytes())
    image.encoding, image.step = "yuv422", 2 * image.width


def stamps_off_by(seconds, *names):
    def change(moment, _):
        for name in names or moment:
            # A nanosecond more, or it would be the stamp of another moment too.
            set_time(moment[name].header.stamp, stamp_of(moment[name]) + seconds * SECOND + 1)

    return Fault(change)


def stuck_pose(moment, sound):
    moment["odom"].pose = sound["odom"].pose


def frozen_odometry(moment, sound):
    stuck_pose(moment, sound)
    moment["odom"].twist = type(moment["odom"].twist)()
    moment["accel"].accel = type(moment["accel"].accel)()


def in_degrees(moment, _):
    position = moment["odom"].pose.pose.position
    position.x, position.y = 8.5 + position.x / 75e3, 47.4 + position.y / 111e3


def turned_round(moment, _):
    turn = moment["odom"].pose.pose.orientation
    turn.z, turn.w = turn.w, -turn.z


def two_publishers(moment, _, turns=itertools.cycle((3.0, 0.0))):  # noqa: B008  as above
    moment["odom"].pose.pose.position.y += next(turns)


def setting(name, path, value):
    def change(moment, _):
        *parents, field = path.split(".")
        target = moment[name]
        for parent in parents:
            target = getattr(target, parent)
        setattr(target, field, value)

    return change


FAULTS = {
    "silent camera": Fault(lambda moment, _: moment.pop("back")),
    "silent odometry": Fault(lambda moment, _: moment.pop("odom"), survivable=True),
    "short buffer": Fault(lambda moment, _: moment["left"].data.pop()),
    "depth image": Fault(setting("right", "encoding", "32FC1")),
    "covered camera": showing("front", grainy(12, 3)),
    "white camera": showing("left", grainy(254, 1)),
    "noise": showing("right", grainy(128, 60)),
    "frozen camera with a clock": showing("front", with_clock),
    "all cameras frozen": Fault(all_frozen),
    "swapped cameras": Fault(swapped),
    "mirrored camera": showing("left", lambda rgb, _: rgb[:, ::-1]),
    "upside-down camera": showing("front", lambda rgb, _: rgb[::-1, ::-1]),
    "YUYV labelled yuv422": Fault(mislabelled_yuyv),
    "camera on another clock": stamps_off_by(37, "front"),
    "data an hour late": stamps_off_by(-3600),
    "data 10 s ahead": stamps_off_by(10),
    "NaN pose": Fault(setting("odom", "pose.pose.position.x", math.nan), survivable=True),
    "stuck pose": Fault(stuck_pose),
    "frozen odometry": Fault(frozen_odometry),
    "pose in degrees": Fault(in_degrees),
    "heading 180° off": Fault(turned_round),
    "two odometry publishers": Fault(two_publishers),
    "covariance of 1e6": Fault(setting("odom", "pose.covariance", 1e6 * np.eye(6).ravel())),
    "empty twist": Fault(setting("odom", "twist.twist.linear.x", 0.0), survivable=True),
    "accel of 9.81": Fault(setting("accel", "accel.accel.linear.x", 9.81), survivable=True),
}
