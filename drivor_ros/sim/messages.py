"""What the simulated vehicle publishes on the planner's topics."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np

from drivor_ros.core.geometry import Array
from drivor_ros.core.records import SECOND
from drivor_ros.core.rig import CAMERAS, Camera
from drivor_ros.core.settings import Settings
from drivor_ros.inputs import roles
from drivor_ros.inputs.topic_names import camera_info_topic, image_topic
from drivor_ros.messages import sensors
from drivor_ros.messages.cdr import MessageTypes, Serialiser
from drivor_ros.messages.sensors import Link
from drivor_ros.oracle.scene import DT
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.markers import road_markers, traffic_markers
from drivor_ros.sim.world.scenes import yaw_rate

_DEFAULTS = Settings()
WORLD_FRAME, VEHICLE_FRAME = "odom", _DEFAULTS.vehicle_frame
STEP = round(DT * SECOND)
FIRST_STAMP = SECOND  # ROS takes a stamp of zero for none
_ROAD, _TRAFFIC = "simulator/road", "simulator/traffic"
LATCHED = ("/tf_static", _DEFAULTS.route_topic, _ROAD)
_PLUMB_BOB_TERMS = 5
_JPEG = (cv2.IMWRITE_JPEG_QUALITY, 92)
_JPEG_FORMAT = "bgr8; jpeg compressed bgr8"

Published = Iterator[tuple[str, bytes]]  # each topic with its serialised message


class SensorMessages:
    def __init__(self, types: MessageTypes, cameras: Cameras, compressed: bool = False) -> None:
        self._serialiser, self._cameras, self._compressed = Serialiser(types), cameras, compressed
        transport = "compressed" if compressed else "raw"
        self._image_topics = {c: image_topic(_DEFAULTS.topic(c), transport) for c in CAMERAS}
        self.topics = {
            "/tf_static": roles.TF_MESSAGE,
            "/tf": roles.TF_MESSAGE,
            _DEFAULTS.route_topic: roles.PATH,
            _DEFAULTS.odom_topic: roles.ODOMETRY,
            _DEFAULTS.accel_topic: roles.ACCELERATION,
            _ROAD: "visualization_msgs/msg/MarkerArray",
            _TRAFFIC: "visualization_msgs/msg/MarkerArray",
        }
        for topic in self._image_topics.values():
            self.topics[topic] = roles.COMPRESSED_IMAGE if compressed else roles.IMAGE
            self.topics[camera_info_topic(topic)] = roles.CAMERA_INFO

    def of_town(self, episode: Episode, stamp: int) -> Published:
        """The LATCHED topics."""
        serialiser, line = self._serialiser, episode.town.route
        mounts = [
            Link(VEHICLE_FRAME, _optical_frame(name), camera.position, camera.orientation)
            for name, camera in self._cameras.rig.items()
        ]
        yield "/tf_static", sensors.transforms(serialiser, stamp, mounts)
        poses = line.poses(np.arange(0.0, line.length))
        yield _DEFAULTS.route_topic, sensors.route(serialiser, stamp, WORLD_FRAME, poses)
        yield _ROAD, road_markers(episode.town, WORLD_FRAME).serialised(serialiser)

    def of_moment(
        self, episode: Episode, stamp: int, wanted: Callable[[str], object] = bool
    ) -> Published:
        """Images and markers cost time, so they are made only if their topics are `wanted`."""
        x, y, heading = episode.pose.tolist()
        turn = (0.0, 0.0, np.sin(heading / 2), np.cos(heading / 2))
        place = Link(WORLD_FRAME, VEHICLE_FRAME, (x, y, 0.0), turn)
        yield "/tf", sensors.transforms(self._serialiser, stamp, [place])
        yield from self.motion(episode, stamp)
        yield from self.camera_infos(stamp)
        if any(map(wanted, self._image_topics.values())):
            yield from self.images(episode, stamp)
        if wanted(_TRAFFIC):
            traffic = traffic_markers(episode.actors, WORLD_FRAME)
            yield _TRAFFIC, traffic.serialised(self._serialiser)

    def motion(self, episode: Episode, stamp: int) -> Published:
        serialiser, ego, turning = self._serialiser, episode.ego, yaw_rate(episode.state)
        accel = sensors.acceleration(serialiser, stamp, VEHICLE_FRAME, ego.acceleration)
        yield _DEFAULTS.accel_topic, accel
        odometry = sensors.odometry(
            serialiser, stamp, WORLD_FRAME, VEHICLE_FRAME, episode.pose, ego.velocity, turning
        )
        yield _DEFAULTS.odom_topic, odometry

    def camera_infos(self, stamp: int) -> Published:
        for name, topic in self._image_topics.items():
            camera, frame = self._cameras.rig[name], _optical_frame(name)
            matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
            size = (camera.width, camera.height)
            info = sensors.camera_info(
                self._serialiser, stamp, frame, size, matrix, camera.distortion, _lens_model(camera)
            )
            yield camera_info_topic(topic), info

    def images(self, episode: Episode, stamp: int) -> Published:
        for name, rgb in self._cameras.observe(episode).images.items():
            yield self._image_topics[name], self._image(stamp, _optical_frame(name), rgb)

    def _image(self, stamp: int, frame: str, rgb: Array) -> bytes:
        if not self._compressed:
            return sensors.image(self._serialiser, stamp, frame, rgb)
        _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _JPEG)
        return sensors.compressed_image(self._serialiser, stamp, frame, _JPEG_FORMAT, jpeg)


def stamp_at(seconds: float) -> int:
    """Of the step that far into a first drive."""
    return FIRST_STAMP + round(seconds / DT) * STEP


def _lens_model(camera: Camera) -> str:
    if camera.fisheye:
        return "equidistant"
    return "plumb_bob" if len(camera.distortion) <= _PLUMB_BOB_TERMS else "rational_polynomial"


def _optical_frame(camera: str) -> str:
    return f"camera_{camera}_optical"
