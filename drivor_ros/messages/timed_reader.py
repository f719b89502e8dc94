"""A drivor_ros/Trajectory as the follower's reference."""

import math

from drivor_ros.control.follower_law import Reference, check_point_count
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import heading_of, is_unit
from drivor_ros.core.records import SECOND
from drivor_ros.inputs.protocols import Trajectory, xyzw
from drivor_ros.inputs.stamps import stamp_of


def read_reference(message: Trajectory) -> Reference:
    """Raises DrivorError for one that cannot be followed."""
    check_point_count(len(message.points))
    times, poses = [], []
    for point in message.points:
        position, quaternion = point.pose.position, xyzw(point.pose.orientation)
        if not is_unit(quaternion):
            raise DrivorError("its orientations are not unit quaternions")
        if not 0 <= point.speed < math.inf:
            raise DrivorError("its speeds are not all finite and forward")
        times.append(point.time_from_start.sec + point.time_from_start.nanosec / SECOND)
        poses.append((position.x, position.y, heading_of(*quaternion)))
    return Reference(stamp_of(message), message.header.frame_id, times, poses)
