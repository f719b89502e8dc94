"""A made-up drive as a bag, in each format that recorders write."""

import math
from types import SimpleNamespace

import cv2
import numpy as np
import vehicle
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from drivor_ros.bags.drive import EVERY_FRAME, open_drive
from drivor_ros.core.rig import CAMERAS, NUPLAN_RIG
from drivor_ros.core.settings import Settings
from drivor_ros.inputs.topic_names import camera_info_topic

START = 100.0
TOPICS = {**{name: f"/camera/{name}/image_raw" for name in CAMERAS}, "odom": "/odom"}
STORE = vehicle.BAG_TYPES.store


def drive_messages(seconds=2.0, topics=None, calibrated=False, jpeg=False, **drive):
    """(seconds from the start, topic, message), at 5 Hz with odometry at 20 Hz."""
    topics, messages = TOPICS | (topics or {}), []
    if calibrated:
        messages.append((0.0, "/tf_static", vehicle.transforms(NUPLAN_RIG)))
        for name, camera in NUPLAN_RIG.items():
            info = vehicle.camera_info(camera.resized(*vehicle.SIZE), name)
            info.d = np.array(info.d)
            messages.append((0.0, camera_info_topic(topics[name]), info))
    drive = vehicle.Drive(**{"camera_rate": 5.0, "odometry_rate": 20.0} | drive)
    for time, name, message in drive.events(seconds):
        if jpeg and name in CAMERAS:
            bgr = message.data.reshape(message.height, message.width, 3)[..., ::-1]
            header, data = message.header, cv2.imencode(".jpg", bgr)[1].tobytes()
            message = vehicle.compressed(data, "jpeg")
            message.header = header
        suffix = "/compressed" if jpeg and name in CAMERAS else ""
        messages.append((time, topics[name] + suffix, message))
    return messages


def write_bag(path, messages, storage="MCAP", compression="NONE"):
    """A ROS 2 bag's folder or, if the name ends in .bag, a ROS 1 file."""
    store, convert = STORE, lambda data, _: data
    if path.suffix == ".bag":
        store = get_typestore(Stores.ROS1_NOETIC)
        tf = "geometry_msgs/TransformStamped[] transforms"
        store.register(get_types_from_msg(tf, "tf2_msgs/msg/TFMessage"))
        writer, convert = rosbag1.Writer(path), STORE.cdr_to_ros1
        if compression != "NONE":
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for time, topic, message in sorted(messages, key=lambda item: item[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = convert(STORE.serialize_cdr(message, kind), kind)
            writer.write(connections[topic], vehicle.nanoseconds(START + time), data)
    return path


def read_drive(path, stretch=EVERY_FRAME, **settings):
    with open_drive(path, Settings().updated(settings)) as drive:
        frames = list(drive.frames(stretch))
        return SimpleNamespace(
            drive=drive,
            frames=frames,
            times=[round(frame.context.arrival, 3) for frame in frames],
            warnings="\n".join(drive.warnings()),
        )


def arc(speed, yaw_rate, seconds):
    """Where a vehicle on a circle is after that long, in its own frame at the start."""
    radius, heading = speed / yaw_rate, yaw_rate * seconds
    return radius * math.sin(heading), radius * (1 - math.cos(heading)), heading


def storage_file(bag):
    return bag if bag.is_file() else next(f for f in bag.iterdir() if f.name != "metadata.yaml")
