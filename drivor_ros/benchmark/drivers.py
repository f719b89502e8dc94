"""A made-up vehicle's drivers and a viewer, each in a process whose Fast DDS nobody has set up."""

import contextlib
import itertools
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from drivor_ros.benchmark.photograph import photograph
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import SECOND
from drivor_ros.core.rig import CAMERAS
from drivor_ros.inputs import roles
from drivor_ros.messages import sensors
from drivor_ros.messages.cdr import Serialiser
from drivor_ros.messages.topics import TOPICS
from drivor_ros.ros.message_types import RosTypes, message_class

Driver = Callable[[Node], None]
PERIOD = SECOND // 10
_SPEED = 8.0
_ODOMETRY_PERIOD = SECOND // 50
_ODOMETRY_LEAD = 2 * _ODOMETRY_PERIOD  # so that no frame waits for its pose
_START = time.time_ns()
_ROUTE_SPACING = 0.1  # metres


@dataclass(frozen=True)
class Cameras:
    size: tuple[int, int]
    names: Sequence[str] = CAMERAS
    jpeg: bool = False
    period: int = PERIOD
    stagger: int = 0  # nanoseconds from one camera's message to the next one's

    def __call__(self, node: Node) -> None:
        kind = roles.COMPRESSED_IMAGE if self.jpeg else roles.IMAGE
        publishers = [
            node.create_publisher(message_class(kind), f"camera/{name}/image_raw", 10)
            for name in self.names
        ]
        serialiser, scene = Serialiser(RosTypes()), photograph(self.size)
        contents = [itertools.cycle(self._contents(scene, name)) for name in self.names]
        for stamp in _ticks(self.period):
            messages = [self._message(serialiser, stamp, next(images)) for images in contents]
            for index, (publisher, message) in enumerate(zip(publishers, messages, strict=True)):
                _sleep_until(stamp + index * self.stagger)
                publisher.publish(message)

    def _contents(self, scene: Array, name: str) -> list[Array]:
        """Each differs from all others, or the node would find the camera frozen or doubled."""
        shifts = (self.size[0] * (3 * CAMERAS.index(name) + step) // 12 for step in range(3))
        images = [np.roll(scene, shift, 1) for shift in shifts]
        return [cv2.imencode(".jpg", image)[1] for image in images] if self.jpeg else images

    def _message(self, serialiser: Serialiser, stamp: int, content: Array) -> bytes:
        if self.jpeg:
            return sensors.compressed_image(serialiser, stamp, "camera", "jpeg", content)
        return sensors.image(serialiser, stamp, "camera", content)


def odometry(node: Node) -> None:
    publisher = node.create_publisher(message_class(roles.ODOMETRY), "odom", 10)
    serialiser = Serialiser(RosTypes())
    for tick in _ticks(_ODOMETRY_PERIOD):
        stamp = tick + _ODOMETRY_LEAD
        pose = np.array([_SPEED * (stamp - _START) / SECOND, 0.0, 0.0])
        message = sensors.odometry(serialiser, stamp, "odom", "base_link", pose, (_SPEED, 0), 0.0)
        _sleep_until(tick)
        publisher.publish(message)


def route(poses: int, node: Node) -> None:
    """Publishes the road ahead once a second."""
    publisher = node.create_publisher(message_class(roles.PATH), "route", 1)
    road = np.outer(np.arange(poses), (_ROUTE_SPACING, 0, 0))
    message = sensors.route(Serialiser(RosTypes()), _START, "odom", road)
    for tick in _ticks(SECOND):
        _sleep_until(tick)
        publisher.publish(message)


def viewer(topics: Sequence[str], node: Node) -> None:
    for name in topics:
        kind = message_class(TOPICS[name])
        node.create_subscription(kind, f"drivor/{name}", lambda _: None, 1, raw=True)
    rclpy.spin(node)


@contextlib.contextmanager
def running(*drivers: Driver) -> Iterator[None]:
    """The caller must not have started ROS itself, as each driver is a fork of it."""
    fork = multiprocessing.get_context("fork")
    processes = [fork.Process(target=_run, args=(driver,)) for driver in drivers]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.join()


def _run(driver: Driver) -> None:
    rclpy.init(args=[])  # from here on, SIGTERM shuts ROS down
    node = Node(f"driver_{os.getpid()}")
    try:
        driver(node)
    except (ExternalShutdownException, RuntimeError):
        if rclpy.ok():
            raise
    finally:
        node.destroy_node()


def _ticks(period: int) -> Iterator[int]:
    """Each is the next multiple of the period on the wall clock."""
    while rclpy.ok():
        yield (time.time_ns() // period + 1) * period


def _sleep_until(nanoseconds: int) -> None:
    time.sleep(max(nanoseconds - time.time_ns(), 0) / SECOND)
