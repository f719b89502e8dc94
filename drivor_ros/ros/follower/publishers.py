"""The follower's commands as ROS messages."""

import importlib.util
import logging

from rclpy.node import Node

from drivor_ros.control.bicycle import Bicycle, DriveCommand
from drivor_ros.control.follower_settings import FollowerSettings
from drivor_ros.messages.cdr import Serialiser, Values
from drivor_ros.messages.values import header
from drivor_ros.ros.message_types import RosTypes, message_class

_TWIST, _STAMPED_TWIST = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
_ACKERMANN = "ackermann_msgs/msg/AckermannDriveStamped"
_DEPTH = 1  # a command that had to wait is worse than none

log = logging.getLogger(__name__)


class CommandPublishers:
    def __init__(self, node: Node, settings: FollowerSettings) -> None:
        self._settings, self._serialiser = settings, Serialiser(RosTypes())
        self._bicycle = Bicycle(settings.wheelbase, settings.speed_lag, settings.steering_lag)
        twist_class = message_class(_STAMPED_TWIST if settings.stamped_twist else _TWIST)
        self._twist = node.create_publisher(twist_class, "~/cmd_vel", _DEPTH)
        self._ackermann = None
        if importlib.util.find_spec("ackermann_msgs"):
            drive_class = message_class(_ACKERMANN)
            self._ackermann = node.create_publisher(drive_class, "~/ackermann_cmd", _DEPTH)
        else:
            log.info("ackermann_msgs is not installed, so there is no ~/ackermann_cmd")

    def publish(self, command: DriveCommand, now: int) -> None:
        stamped = header(now, self._settings.vehicle_frame)
        self._twist.publish(self._twist_message(command, stamped))
        if self._ackermann:
            self._ackermann.publish(self._ackermann_message(command, stamped))

    def _twist_message(self, command: DriveCommand, stamped: Values) -> bytes:
        yaw_rate = self._bicycle.yaw_rate(command.speed, command.steering)
        twist: Values = {"linear": {"x": command.speed}, "angular": {"z": yaw_rate}}
        if self._settings.stamped_twist:
            return self._serialiser.one(_STAMPED_TWIST, {"header": stamped, "twist": twist})
        return self._serialiser.one(_TWIST, twist)

    def _ackermann_message(self, command: DriveCommand, stamped: Values) -> bytes:
        settings, speeding_up = self._settings, command.acceleration > 0
        drive: Values = {
            "speed": command.speed,
            "steering_angle": command.steering,
            # These two are limits on the way to those values, and zero would mean no limit.
            "acceleration": settings.max_acceleration if speeding_up else settings.max_braking,
            "steering_angle_velocity": settings.max_steering_rate,
        }
        return self._serialiser.one(_ACKERMANN, {"header": stamped, "drive": drive})
