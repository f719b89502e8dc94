"""The fields that are read of messages. rclpy's classes and rosbags' both have them."""

import array
from collections.abc import Sequence
from typing import Protocol, TypeAlias

from typing_extensions import TypeIs

from drivor_ros.core.geometry import Array

Octets: TypeAlias = "array.array[int] | Array"  # a `uint8[]` field in rclpy, and in rosbags


class Time(Protocol):
    sec: int
    nanosec: int


class Header(Protocol):
    @property
    def stamp(self) -> Time: ...

    @property
    def frame_id(self) -> str: ...


class Stamped(Protocol):
    @property
    def header(self) -> Header: ...


class Vector(Protocol):
    x: float
    y: float
    z: float


class Quaternion(Vector, Protocol):
    w: float


class Pose(Protocol):
    position: Vector
    orientation: Quaternion


class Twist(Protocol):
    linear: Vector
    angular: Vector


class Transform(Protocol):
    translation: Vector
    rotation: Quaternion


class TransformStamped(Stamped, Protocol):
    child_frame_id: str
    transform: Transform


class TFMessage(Protocol):
    transforms: Sequence[TransformStamped]


class PoseWithCovariance(Protocol):
    pose: Pose
    covariance: Sequence[float]  # 6x6


class TwistWithCovariance(Protocol):
    twist: Twist
    covariance: Sequence[float]  # 6x6


class PoseStamped(Stamped, Protocol):
    pose: Pose


class PoseWithCovarianceStamped(Stamped, Protocol):
    pose: PoseWithCovariance


class TwistStamped(Stamped, Protocol):
    twist: Twist


class Odometry(Stamped, Protocol):
    child_frame_id: str
    pose: PoseWithCovariance
    twist: TwistWithCovariance


class Path(Stamped, Protocol):
    poses: Sequence[PoseStamped]


class AutowarePathPoint(Protocol):
    pose: Pose


class AutowarePath(Stamped, Protocol):
    points: Sequence[AutowarePathPoint]


class TrajectoryPoint(Protocol):
    time_from_start: Time
    pose: Pose
    speed: float


class Trajectory(Stamped, Protocol):
    points: Sequence[TrajectoryPoint]


class Candidate(Protocol):
    path: Path


class Candidates(Stamped, Protocol):
    candidates: Sequence[Candidate]
    passed: bool
    velocity: Vector
    acceleration: Vector
    profile: str
    planning_time: float
    age: float


class Image(Stamped, Protocol):
    height: int
    width: int
    encoding: str
    is_bigendian: int
    step: int
    data: Octets


class CompressedImage(Stamped, Protocol):
    format: str
    data: Octets


class FFMPEGPacket(Stamped, Protocol):
    encoding: str
    pts: int
    data: Octets


class CompressedVideo(Protocol):
    timestamp: Time
    frame_id: str
    format: str
    data: Octets


class RegionOfInterest(Protocol):
    x_offset: int
    y_offset: int
    height: int
    width: int


class CameraInfo(Stamped, Protocol):
    """Without `k`, `p` and `d`, which ROS 1 spells in capitals."""

    height: int
    width: int
    distortion_model: str
    binning_x: int
    binning_y: int
    roi: RegionOfInterest


class Imu(Stamped, Protocol):
    orientation: Quaternion
    orientation_covariance: Sequence[float]
    angular_velocity: Vector
    linear_acceleration: Vector


class NavSatStatus(Protocol):
    status: int


class NavSatFix(Stamped, Protocol):
    status: NavSatStatus
    latitude: float
    longitude: float
    altitude: float
    position_covariance: Sequence[float]


class String(Protocol):
    data: str


# Told apart by a field, as the two libraries' classes have no common base.
def is_tf(message: Stamped | TFMessage) -> TypeIs[TFMessage]:
    return hasattr(message, "transforms")


def is_fix(message: Stamped) -> TypeIs[NavSatFix]:
    return hasattr(message, "latitude")


def is_odometry(message: object) -> TypeIs[Odometry]:
    return hasattr(message, "twist")


def is_compressed_image(message: Image | CompressedImage) -> TypeIs[CompressedImage]:
    return hasattr(message, "format")


def is_bare_pose(pose: Pose | PoseWithCovariance) -> TypeIs[Pose]:
    return hasattr(pose, "position")


def is_bare_twist(twist: Twist | TwistWithCovariance) -> TypeIs[Twist]:
    return hasattr(twist, "linear")


def xyz(vector: Vector) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def xyzw(turn: Quaternion) -> tuple[float, float, float, float]:
    return turn.x, turn.y, turn.z, turn.w
