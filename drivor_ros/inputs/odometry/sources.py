"""Any source of poses, twists and accelerations as planar samples of the vehicle's frame."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array, inverse, planar, transform_of
from drivor_ros.core.records import SECOND
from drivor_ros.inputs.odometry.geodesy import LocalGrid
from drivor_ros.inputs.odometry.level import HALF_TURN_ABOUT_X, LevelFrame, level_frame
from drivor_ros.inputs.protocols import (
    Imu,
    NavSatFix,
    Odometry,
    Pose,
    PoseStamped,
    PoseWithCovarianceStamped,
    TFMessage,
    Twist,
    Vector,
    is_bare_pose,
    is_fix,
    is_tf,
    xyz,
    xyzw,
)
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.inputs.transforms import TransformTree

_FURTHEST = 1e8  # metres
_IMU_AGE = SECOND // 5
_IMUS_KEPT = 200  # half a second at 400 Hz, for a fix that comes late
_NO_FIX = -1  # NavSatStatus
_NO_ESTIMATE = -1.0  # the first element of an Imu's covariance, where it has no such value
_SAME_ATTITUDE = 0.05  # between the elements of two rotations; about 3°
_HALF_GRAVITY = 4.9
_IDENTITY = np.eye(4)
_ENU_FROM_NED = np.array([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])


class PoseSample(NamedTuple):
    stamp: int
    frame_id: str
    x: float
    y: float
    heading: float
    height: float
    variance: float = 0.0  # of x and y together, in m²; 0 where the source states none
    tilt: float = 0.0


class TwistSample(NamedTuple):
    forward: float
    left: float
    yaw_rate: float


class AccelerationSample(NamedTuple):
    forward: float
    left: float
    sensor_x: float = 0.0  # where on the vehicle it was measured
    sensor_y: float = 0.0


class _StampedImu(NamedTuple):
    stamp: int
    imu: Imu


@dataclass(frozen=True, eq=False)
class SensorPose:
    world: str
    sensor: str  # empty where the message names no child frame
    world_from_sensor: Array
    variance: float = 0.0


StampedPose = Odometry | PoseStamped | PoseWithCovarianceStamped | NavSatFix
PoseMessage = StampedPose | SensorPose


class PoseSource:
    """Reads Odometry, PoseStamped, PoseWithCovarianceStamped, TFMessage, or NavSatFix with Imu."""

    def __init__(self, vehicle_frame: str, transforms: TransformTree, time_offset: float) -> None:
        self._vehicle_frame, self._transforms = vehicle_frame, transforms
        self.time_offset = round(time_offset * SECOND)
        self.child_frame = ""
        self.level: LevelFrame | None = None
        self.axes = 0  # counts the changes in how the source's axes are understood
        self._linked = False
        self._z_down = False
        self._imus: deque[_StampedImu] = deque(maxlen=_IMUS_KEPT)
        self._grid = LocalGrid()
        self._last_tf_stamp: int | None = None

    def stamped(self, message: StampedPose | TFMessage) -> tuple[int, PoseMessage] | None:
        """A pose's stamp, and what to give to `pose`. None for TF that holds no new pose."""
        if not is_tf(message):
            return stamp_of(message) + self.time_offset, message
        transforms, vehicle = self._transforms, self._vehicle_frame
        transforms.add(message, static=False)
        if not (worlds := transforms.worlds_of(vehicle)):
            return None
        # The highest frame, but rather `odom`, which never jumps (REP 105).
        world = next((frame for frame in worlds if "odom" in frame), worlds[-1])
        stamp = transforms.newest(world, vehicle)
        if stamp is None or stamp == self._last_tf_stamp:
            return None
        self._last_tf_stamp = stamp
        world_from_vehicle = transforms.lookup(world, vehicle, stamp)
        assert world_from_vehicle is not None
        return stamp + self.time_offset, SensorPose(world, vehicle, world_from_vehicle)

    def add_imu(self, message: Imu) -> None:
        self._imus.append(_StampedImu(stamp_of(message) + self.time_offset, message))

    def pose(self, stamp: int, message: PoseMessage) -> PoseSample:
        """Raises DrivorError for a message that holds no usable pose."""
        found = self._sensor_pose(stamp, message)
        if not np.abs(found.world_from_sensor).max() < _FURTHEST:
            raise DrivorError("its position is not finite and on Earth, or its quaternion not unit")
        self._learn_axes(stamp, found)
        vehicle_from_sensor = self._mount(found.sensor)
        world_from_vehicle = found.world_from_sensor @ inverse(vehicle_from_sensor)
        if not np.isfinite(world_from_vehicle).all():
            raise DrivorError(f"the transform from {self._vehicle_frame} to its frame is broken")

        level = level_frame(self.level, found.world, world_from_vehicle, vehicle_from_sensor)
        if level is not self.level and level.name != level.world:
            self._transforms.add_rotation(level.world, level.name, level.quaternion)
        self.level = level
        level_from_vehicle = level.level_from_world @ world_from_vehicle
        height, tilt = float(level_from_vehicle[2, 3]), level.tilt(world_from_vehicle)
        x, y, heading = planar(level_from_vehicle)
        return PoseSample(stamp, level.name, x, y, heading, height, found.variance, tilt)

    def twist(self, twist: Twist, frame: str) -> TwistSample:
        """A twist that is not finite counts as empty."""
        mount = self._mount(frame)
        rotation, (x, y, z) = mount[:3, :3], mount[:3, 3].tolist()
        roll_rate, pitch_rate, yaw_rate = (rotation @ xyz(twist.angular)).tolist()
        forward, left, _ = (rotation @ xyz(twist.linear)).tolist()
        if forward or left:  # the lever arm must not make an empty twist look filled
            forward -= pitch_rate * z - yaw_rate * y
            left -= yaw_rate * x - roll_rate * z
        if not math.isfinite(forward + left + yaw_rate):
            return TwistSample(0.0, 0.0, 0.0)
        return TwistSample(forward, left, yaw_rate)

    def acceleration(self, linear: Vector, frame: str) -> AccelerationSample:
        mount = self._mount(frame)
        forward, left, _ = (mount[:3, :3] @ xyz(linear)).tolist()
        return AccelerationSample(forward, left, *mount[:2, 3].tolist())

    @property
    def body_frame(self) -> str:
        """The frame whose motion the samples give: the vehicle's, unless TF does not reach it."""
        return self.child_frame if self.child_frame and not self._linked else self._vehicle_frame

    @property
    def z_down(self) -> bool:
        """Whether a source that TF does not describe has shown itself to have z down."""
        return self._z_down and not self._linked

    def _mount(self, frame: str) -> Array:
        """vehicle_from_sensor. A frame that is not on the vehicle counts as the pose's own."""
        transforms, vehicle = self._transforms, self._vehicle_frame
        if frame != self.child_frame and frame.lstrip("/") in transforms.worlds_of(vehicle):
            frame = self.child_frame
        for sensor in filter(None, (frame, self.child_frame)):
            if (mount := transforms.mount(vehicle, sensor)) is not None:
                return mount
        return HALF_TURN_ABOUT_X if self._z_down else _IDENTITY

    def _learn_axes(self, stamp: int, found: SensorPose) -> None:
        linked = bool(found.sensor) and (
            self._transforms.mount(self._vehicle_frame, found.sensor) is not None
        )
        z_down = not linked and (self._z_down or self._shows_z_down(stamp, found))
        if found.sensor == self.child_frame and (linked, z_down) != (self._linked, self._z_down):
            self.axes += 1
        self.child_frame, self._linked, self._z_down = found.sensor, linked, z_down

    def _shows_z_down(self, stamp: int, found: SensorPose) -> bool:
        """By REP 103's suffix, or by an Imu with the pose's attitude that has gravity along +z."""
        attitude = found.world_from_sensor[:3, :3]
        if found.world.endswith("_ned"):
            return bool(attitude[2, 2] > 0)
        if not (nearest := self._nearest_imu(stamp)):
            return False
        imu = nearest.imu
        if imu.linear_acceleration.z > -_HALF_GRAVITY or not any(xyz(imu.orientation)):
            return False
        return bool(np.abs(_attitude_of(imu) - attitude).max() < _SAME_ATTITUDE)

    def _sensor_pose(self, stamp: int, message: PoseMessage) -> SensorPose:
        if isinstance(message, SensorPose):
            return message
        if is_fix(message):
            return self._fix_pose(stamp, message)
        world, sensor = message.header.frame_id, getattr(message, "child_frame_id", "")
        if sensor == world:  # a slip of some drivers; the pose is still the vehicle's
            sensor = ""
        pose = message.pose
        if is_bare_pose(pose):
            return SensorPose(world, sensor, _transform_of(pose))
        variance = float(pose.covariance[0] + pose.covariance[7])  # of x and y, in a 6x6 matrix
        return SensorPose(world, sensor, _transform_of(pose.pose), variance)

    def _fix_pose(self, stamp: int, fix: NavSatFix) -> SensorPose:
        """The antenna's position, with the axes that TF gives it or else the vehicle's."""
        on_earth = abs(fix.latitude) <= 90 and abs(fix.longitude) <= 360
        if fix.status.status <= _NO_FIX or not on_earth or not (fix.latitude or fix.longitude):
            raise DrivorError("the receiver has no fix")
        if not (nearest := self._nearest_imu(stamp)):
            raise DrivorError("a NavSatFix has no heading, and no Imu came with it; set imu_topic")
        imu_stamp, imu = nearest
        attitude = _attitude_of(imu)
        if not np.isfinite(attitude).all():
            raise DrivorError("a NavSatFix has no heading, and the Imu has no orientation")

        vehicle_from_imu = self._stated_rotation(imu.header.frame_id)
        if attitude[2] @ xyz(imu.linear_acceleration) < -_HALF_GRAVITY:  # so its world has z down
            attitude = _ENU_FROM_NED @ attitude
            if self._transforms.mount(self._vehicle_frame, imu.header.frame_id) is None:
                vehicle_from_imu = HALF_TURN_ABOUT_X[:3, :3]

        point = self._grid.locate(fix.latitude, fix.longitude)
        yaw_rate = attitude[2] @ xyz(imu.angular_velocity)
        turn = point.convergence + np.nan_to_num(yaw_rate) * (stamp - imu_stamp) / SECOND
        altitude = fix.altitude if math.isfinite(fix.altitude) else 0.0
        about_z = (0.0, 0.0, math.sin(turn / 2), math.cos(turn / 2))
        world_from_antenna = transform_of((point.east, point.north, altitude), about_z)
        vehicle_from_antenna = self._stated_rotation(fix.header.frame_id)
        world_from_antenna[:3, :3] @= attitude @ vehicle_from_imu.T @ vehicle_from_antenna
        variance = float(fix.position_covariance[0] + fix.position_covariance[4])  # 3x3
        return SensorPose(point.frame_id, fix.header.frame_id, world_from_antenna, variance)

    def _stated_rotation(self, frame: str) -> Array:
        mount = self._transforms.mount(self._vehicle_frame, frame)
        return (_IDENTITY if mount is None else mount)[:3, :3]

    def _nearest_imu(self, stamp: int) -> _StampedImu | None:
        nearest, distance = None, _IMU_AGE
        for entry in reversed(self._imus):
            if abs(entry.stamp - stamp) <= distance:
                nearest, distance = entry, abs(entry.stamp - stamp)
            if entry.stamp <= stamp:
                break
        return nearest


def _transform_of(pose: Pose) -> Array:
    return transform_of(xyz(pose.position), xyzw(pose.orientation))


def _attitude_of(imu: Imu) -> Array:
    """NaN where the Imu has none."""
    if imu.orientation_covariance[0] == _NO_ESTIMATE:
        return np.full((3, 3), np.nan)
    return transform_of((0.0, 0.0, 0.0), xyzw(imu.orientation))[:3, :3]
