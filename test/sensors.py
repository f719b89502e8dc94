"""One made-up drive as any sensor on the vehicle would report it, in three dimensions."""

import math
from dataclasses import dataclass, field

import numpy as np
import pymap3d
from message_objects import set_header
from scipy.spatial.transform import Rotation
from vehicle import BAG_TYPES, nanoseconds

START = 100.0
SPEED, ACCELERATION, YAW_RATE, FIRST_HEADING = 6.0, 0.8, 0.15, 2.3
HOME = (47.69, 17.63)  # latitude and longitude; 37 km from the nearest whole degrees
GRAVITY = 9.81


def matrix(position=(0, 0, 0), yaw_pitch_roll=(0, 0, 0)):
    """A 4x4 pose, from metres and degrees."""
    result = np.eye(4)
    result[:3, :3] = Rotation.from_euler("ZYX", yaw_pitch_roll, degrees=True).as_matrix()
    result[:3, 3] = position
    return result


IDENTITY = matrix()
Z_DOWN = matrix(yaw_pitch_roll=(0, 0, 180))
NED_FROM_ENU = matrix(yaw_pitch_roll=(90, 0, 180))


def true_pose(time):
    """world_from_vehicle, of a rear axle that speeds up in a left turn."""

    def integral(time):
        speed, heading = SPEED + ACCELERATION * time, FIRST_HEADING + YAW_RATE * time
        ahead = np.array([math.cos(heading), math.sin(heading), 0.0])
        right = np.array([math.sin(heading), -math.cos(heading), 0.0])
        return right * speed / YAW_RATE + ahead * ACCELERATION / YAW_RATE**2

    heading = math.degrees(FIRST_HEADING + YAW_RATE * time)
    return matrix(integral(time) - integral(0.0), (heading, 0, 0))


def true_ego(time):
    """Velocity and acceleration, forward and left."""
    speed = SPEED + ACCELERATION * time
    return speed, 0.0, ACCELERATION, speed * YAW_RATE


def stamped(kind, time, frame):
    message = BAG_TYPES.new(kind)
    set_header(message.header, nanoseconds(START + time), frame)
    return message


def fill(vector, values):
    for axis, value in zip("xyzw", values, strict=False):
        setattr(vector, axis, float(value))


def fill_pose(position, orientation, transform):
    fill(position, transform[:3, 3])
    fill(orientation, Rotation.from_matrix(transform[:3, :3]).as_quat())


def tf(time, *links):
    """Each link is (parent, child, parent_from_child)."""
    message = BAG_TYPES.new("tf2_msgs/msg/TFMessage")
    for parent, child, transform in links:
        link = stamped("geometry_msgs/msg/TransformStamped", time, parent)
        link.child_frame_id = child
        fill_pose(link.transform.translation, link.transform.rotation, transform)
        message.transforms.append(link)
    return message


@dataclass(frozen=True, eq=False)
class Sensor:
    """Each method gives the sensor's message at a time of the drive."""

    frame: str = "base_link"
    mount: np.ndarray = field(default_factory=matrix)  # vehicle_from_sensor
    world: str = "odom"
    world_from_enu: np.ndarray = field(default_factory=matrix)

    def static(self, _=0.0):
        return tf(0.0, ("base_link", self.frame, self.mount))

    def tf(self, time):
        return tf(time, (self.world, self.frame, self._pose(time)))

    def pose(self, time):
        message = stamped("geometry_msgs/msg/PoseStamped", time, self.world)
        fill_pose(message.pose.position, message.pose.orientation, self._pose(time))
        return message

    def pose_with_covariance(self, time):
        message = stamped("geometry_msgs/msg/PoseWithCovarianceStamped", time, self.world)
        message.pose.pose = self.pose(time).pose
        return message

    def twist(self, time):
        message = stamped("geometry_msgs/msg/TwistStamped", time, self.frame)
        spin = np.array([0.0, 0.0, YAW_RATE])
        velocity = np.array([true_ego(time)[0], 0.0, 0.0]) + np.cross(spin, self.mount[:3, 3])
        fill(message.twist.linear, self._in_own_axes(velocity))
        fill(message.twist.angular, self._in_own_axes(spin))
        return message

    def odometry_without_twist(self, time):
        message = stamped("nav_msgs/msg/Odometry", time, self.world)
        message.child_frame_id, message.pose.pose = self.frame, self.pose(time).pose
        return message

    def odometry(self, time):
        message = self.odometry_without_twist(time)
        message.twist.twist = self.twist(time).twist
        return message

    def accel(self, time):
        message = stamped("geometry_msgs/msg/AccelWithCovarianceStamped", time, self.frame)
        fill(message.accel.accel.linear, self._in_own_axes(self._acceleration(time)))
        return message

    def imu(self, time):
        message = self.imu_without_orientation(time)
        message.orientation = self.pose(time).pose.orientation
        message.orientation_covariance[0] = 0.0
        return message

    def imu_without_orientation(self, time):
        message = stamped("sensor_msgs/msg/Imu", time, self.frame)
        message.orientation_covariance[0] = -1.0
        message.angular_velocity = self.twist(time).twist.angular
        felt = self._acceleration(time) + np.array([0.0, 0.0, GRAVITY])
        fill(message.linear_acceleration, self._in_own_axes(felt))
        return message

    def fix(self, time):
        message = stamped("sensor_msgs/msg/NavSatFix", time, self.frame)
        place = pymap3d.enu2geodetic(*(true_pose(time) @ self.mount)[:3, 3], *HOME, 120.0)
        message.latitude, message.longitude, message.altitude = map(float, place)
        return message

    def _pose(self, time):
        return self.world_from_enu @ true_pose(time) @ self.mount

    def _acceleration(self, time):
        return np.array([*true_ego(time)[2:], 0.0]) - YAW_RATE**2 * self.mount[:3, 3] * (1, 1, 0)

    def _in_own_axes(self, vector):
        return self.mount[:3, :3].T @ vector


def every(rate, name, make, seconds=2.0):
    """(time, name, message) at that rate."""
    times = np.arange(round(seconds * rate) + 1) / rate
    return [(time, name, make(time)) for time in times.tolist()]
