"""Messages as objects of rclpy's or rosbags' own classes, which a test can change field by field.

They do not come from the package's serialiser, so a mistake in that cannot hide one in a reader.
"""

import array
import math

import numpy as np

from drivor_ros.core.records import SECOND
from drivor_ros.messages.bag_types import BagTypes
from drivor_ros.ros.message_types import RosTypes, message_class

_ZEROS = {"string": "", "bool": False, "float32": 0.0, "float64": 0.0}


class BagObjects(BagTypes):
    def new(self, name):
        values = {field: self._default(kind, length) for field, kind, length in self.fields(name)}
        if name == "geometry_msgs/msg/Quaternion":
            values["w"] = 1.0
        return self.store.types[name](**values)

    def octets(self, data):
        return np.ascontiguousarray(data).reshape(-1).view(np.uint8)

    def serialised(self, message):
        """With its type, as a bag's writer takes it."""
        return message.__msgtype__, self.store.serialize_cdr(message, message.__msgtype__).tobytes()

    def _default(self, kind, length):
        if length is None:
            return self.new(kind) if "/" in kind else _ZEROS.get(kind, 0)
        if "/" in kind or kind == "string":
            return [self._default(kind, None) for _ in range(length)]
        return np.zeros(length, kind)


class RosObjects(RosTypes):
    def new(self, name):
        return message_class(name)()

    def octets(self, data):
        # Given anything but an array.array, rclpy checks the bytes one by one.
        octets = array.array("B")
        octets.frombytes(np.ascontiguousarray(data).data.cast("B"))
        return octets


def set_time(time, nanoseconds):
    time.sec, time.nanosec = divmod(nanoseconds, SECOND)


def set_header(header, stamp, frame_id):
    set_time(header.stamp, stamp)
    header.frame_id = frame_id


def set_pose(pose, planar, height=0.0):
    position, orientation = pose.position, pose.orientation
    position.x, position.y, heading = planar
    position.z = height
    orientation.z, orientation.w = math.sin(heading / 2), math.cos(heading / 2)


def image_message(types, rgb, stamp, frame_id):
    message = types.new("sensor_msgs/msg/Image")
    set_header(message.header, stamp, frame_id)
    message.height, message.width = rgb.shape[:2]
    message.encoding, message.step = "rgb8", 3 * rgb.shape[1]
    message.data = types.octets(rgb)
    return message
