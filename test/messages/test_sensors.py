"""The bytes equal those that rosbags makes of the same message, built field by field."""

from dataclasses import replace

import numpy as np
import pytest
import vehicle
from vehicle import BAG_TYPES

from drivor_ros.core.rig import NUPLAN_RIG
from drivor_ros.messages import sensors
from drivor_ros.messages.cdr import Serialiser

SERIALISER = Serialiser(BAG_TYPES)
STAMP = vehicle.nanoseconds(100.25)


def bytes_of(message):
    return BAG_TYPES.serialised(message)[1]


@pytest.mark.parametrize("frame", ["", "a", "ab", "abc"])
def test_an_image_that_is_a_view_into_another(frame):
    rgb = vehicle.pattern("front")[::-1, 3:10]
    expected = vehicle.image(rgb, 100.25, frame)
    assert sensors.image(SERIALISER, STAMP, frame, rgb) == bytes_of(expected)


@pytest.mark.parametrize("data", [b"", b"\0\0\0\0", b"\xff\xd8\xff"])
@pytest.mark.parametrize("label", ["", "png", "jpeg"])
def test_a_compressed_image(label, data):
    built = sensors.compressed_image(SERIALISER, STAMP, "", label, np.frombuffer(data, np.uint8))
    assert built == bytes_of(vehicle.compressed(data, label, 100.25))


def test_odometry_and_acceleration():
    pose = np.array([1e6, -2.0, 0.0])
    built = sensors.odometry(SERIALISER, STAMP, "odom", "base_link", pose, (4.0, 0.5), 0.25)
    assert built == bytes_of(vehicle.odometry(100.25, pose, (4.0, 0.5, 0.25)))
    built = sensors.acceleration(SERIALISER, STAMP, "base_link", (1.5, -0.5))
    assert built == bytes_of(vehicle.acceleration(100.25, 1.5, -0.5))


def test_transforms_get_unit_quaternions():
    upright = replace(NUPLAN_RIG["front"], orientation=(0.5, -0.5, 0.5, -0.5))
    names = ("front", "a_longer_name")
    links = [sensors.Link("base_link", name, upright.position, (1, -1, 1, -1)) for name in names]
    expected = vehicle.transforms(dict.fromkeys(names, upright))
    assert sensors.transforms(SERIALISER, 0, links) == bytes_of(expected)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_route(count):
    poses = np.outer(np.arange(count), (1.0, 2.0, 0.0))
    expected = vehicle.route(poses[:, :2])
    for stamped in expected.poses:
        stamped.header = expected.header
    assert sensors.route(SERIALISER, 0, "odom", poses) == bytes_of(expected)
