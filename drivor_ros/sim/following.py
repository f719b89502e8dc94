"""What the simulator node drives by: a path planned a moment ago, or a velocity command."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline

from drivor_ros.control.bicycle import DriveCommand
from drivor_ros.core import vehicle
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array, heading_of, to_local, to_world
from drivor_ros.core.records import POSE_INTERVAL, POSES, SECOND
from drivor_ros.inputs.protocols import Path, Pose, TwistStamped
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.oracle.tracking import HEADING, SPEED, STEERING
from drivor_ros.sim.messages import WORLD_FRAME
from drivor_ros.sim.world.curve import Curve

BRAKING = 3.0
_TIMES = np.arange(1, POSES + 1) * POSE_INTERVAL
_MAX_POSES = 10_000
_MAX_SPEED = 100.0


@dataclass(frozen=True, eq=False)
class TimedPath:
    stamp: int  # of the images that it was planned from
    times: Array  # seconds after that
    poses: Array  # in the town, with the heading unwrapped

    @classmethod
    def read(cls, message: Path, ego_pose: Array) -> "TimedPath":
        """From a nav_msgs/Path whose poses are stamped with the time to be there."""
        if message.header.frame_id != WORLD_FRAME:
            raise DrivorError(f"its frame is '{message.header.frame_id}', not '{WORLD_FRAME}'")
        if not 2 <= len(message.poses) <= _MAX_POSES:
            raise DrivorError(f"it needs 2 to {_MAX_POSES} poses, not {len(message.poses)}")
        stamp = stamp_of(message)
        times = np.array([(stamp_of(stamped) - stamp) / SECOND for stamped in message.poses])
        if (np.diff(times) <= 0).any():
            raise DrivorError("its poses' stamps must rise")
        poses = np.array([_planar(stamped.pose) for stamped in message.poses])
        reach = np.linalg.norm(poses[:, :2] - ego_pose[:2], axis=1)
        if not (np.isfinite(poses).all() and (reach < _MAX_SPEED * (1 + np.abs(times))).all()):
            raise DrivorError("its poses must be finite, and within the vehicle's reach")
        poses[:, HEADING] = np.unwrap(poses[:, HEADING])
        return cls(stamp, times, poses)

    def plan(self, state: Array, now: int) -> Array:
        """What is left of it (8, 3), carried on past its end as it was going."""
        times = (now - self.stamp) / SECOND + _TIMES
        return to_local(state[:3], make_interp_spline(self.times, self.poses, k=1)(times))


@dataclass(frozen=True)
class Velocity:
    stamp: int
    speed: float
    yaw_rate: float

    @classmethod
    def read(cls, message: TwistStamped) -> "Velocity":
        """From a geometry_msgs/TwistStamped."""
        speed, yaw_rate = message.twist.linear.x, message.twist.angular.z
        if not (math.isfinite(speed) and math.isfinite(yaw_rate)):
            raise DrivorError("its speed and yaw rate must be finite")
        return cls(stamp_of(message), speed, yaw_rate)

    def command(self, state: Array) -> DriveCommand:
        """With no speed a yaw rate says nothing, so the wheels stay as they are."""
        if self.speed <= 0:
            return DriveCommand(0.0, state[STEERING])
        return DriveCommand(self.speed, math.atan(vehicle.WHEELBASE * self.yaw_rate / self.speed))


def stopping_plan(state: Array, last_path: TimedPath | None) -> Array:
    """Brakes along the last path, or straight ahead if there was none."""
    known = last_path.poses if last_path else state[None, :3]
    line = Curve(np.vstack([known, to_world(known[-1], (100.0, 0.0, 0.0))])[:, :2])
    speed = max(state[SPEED], 0.0)
    times = np.minimum(_TIMES, speed / BRAKING)
    along, aside = line.measure(state)
    poses = line.poses(along + speed * times - BRAKING * times**2 / 2, aside)
    return to_local(state[:3], poses)


def _planar(pose: Pose) -> tuple[float, float, float]:
    turn = pose.orientation
    return pose.position.x, pose.position.y, heading_of(turn.x, turn.y, turn.z, turn.w)
