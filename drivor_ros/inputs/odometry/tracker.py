"""Messages of any pose source in, the checked pose and motion out."""

import contextlib
from typing import Any

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.records import SECOND
from drivor_ros.core.settings import ODOM, VehicleSettings
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.odometry.history import Estimate, OdometryHistory
from drivor_ros.inputs.odometry.sources import PoseMessage, PoseSource
from drivor_ros.inputs.protocols import (
    Stamped,
    Twist,
    TwistWithCovariance,
    is_bare_twist,
    is_odometry,
)
from drivor_ros.inputs.roles import ACCEL, IMU, TF, TF_STATIC, TWIST
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.inputs.stream import Arrival, Order, Stream
from drivor_ros.inputs.transforms import TransformTree

ROLES = (ODOM, TWIST, IMU, ACCEL, TF, TF_STATIC)
MAX_SPEED_DEVIATION = 5.0  # m/s, by the twist's own covariance


class EgoTracker:
    """Most callers need only `add` and `newest`."""

    def __init__(self, settings: VehicleSettings, time_offset: float = 0.0) -> None:
        """`time_offset` is in seconds, and is added to every stamp but those of TF's links."""
        self.transforms = TransformTree()
        self.source = PoseSource(settings.vehicle_frame, self.transforms, time_offset)
        self.history = OdometryHistory(settings.rear_axle_offset)
        self._twist_unknown = False
        self._poses = Stream(ODOM, settings.odom_topic)  # those given to `add`
        self._newest: Estimate | None = None

    def add(self, role: str, message: Any) -> None:
        """`role` is one of ROLES. A damaged pose is left out, so the newest estimate grows old."""
        if role == ODOM:
            if stamped := self.source.stamped(message):
                self._add_in_order(*stamped)
        elif role in (TF, TF_STATIC):
            self.transforms.add(message, static=role == TF_STATIC)
        elif role == IMU:
            self.source.add_imu(message)
        elif role == TWIST:
            self._add_twist(self._stamp(message), message.twist, message.header.frame_id)
        elif role == ACCEL:
            sample = self.source.acceleration(message.accel.accel.linear, message.header.frame_id)
            self.history.add_acceleration(self._stamp(message), sample)

    def newest(self) -> Estimate | None:
        stamp = self.history.newest
        if stamp is not None and self._newest is None:
            with contextlib.suppress(DrivorError):
                self._newest = self.history.at(stamp)
        return self._newest

    @property
    def findings(self) -> list[Finding]:
        """All that there is to say at present, also while no estimate can be made."""
        findings = self.history.findings
        if self._twist_unknown:
            message = "the twist's covariance says that it is unknown; using the poses"
            findings.append(Finding(ODOM, "twist covariance", Level.WARN, message))
        if self.source.z_down:
            message = "the pose is read as x forward, y right, z down"
            findings.append(Finding(ODOM, "axes", Level.OK, message))
        return findings

    def accept(self, stamp: int, message: PoseMessage) -> None:
        """Takes what `source.stamped` gave, if it is the newest. Raises DrivorError if damaged."""
        axes = self.source.axes
        sample = self.source.pose(stamp, message)
        if self.source.axes != axes:
            self.clear()
        self.history.add_pose(sample)
        if is_odometry(message):
            self._add_twist(stamp, message.twist, message.child_frame_id)
        self._newest = None

    def compare(self, stamp: int, message: PoseMessage) -> None:
        """Takes what `source.stamped` gave, if it is not the newest."""
        with contextlib.suppress(DrivorError):
            self.history.compare(self.source.pose(stamp, message))
        self._newest = None

    def clear(self) -> None:
        self.history.clear()
        self._poses.stamps.clear()
        self._newest = None

    def _add_in_order(self, stamp: int, message: PoseMessage) -> None:
        order = self._poses.arrive(Arrival(stamp, stamp / SECOND, message))
        if order in (Order.REPEATED, Order.LATE):
            self.compare(stamp, message)
            return
        if order == Order.REWOUND:
            self.clear()
        with contextlib.suppress(DrivorError):
            self.accept(stamp, message)
            self._poses.accept(stamp)

    def _add_twist(self, stamp: int, twist: Twist | TwistWithCovariance, frame: str) -> None:
        if not is_bare_twist(twist):
            self._twist_unknown = twist.covariance[0] > MAX_SPEED_DEVIATION**2
            twist = twist.twist
        if not self._twist_unknown:
            self.history.add_twist(stamp, self.source.twist(twist, frame))

    def _stamp(self, message: Stamped) -> int:
        return stamp_of(message) + self.source.time_offset
