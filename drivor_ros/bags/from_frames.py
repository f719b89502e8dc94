"""A folder of image files with nuPlan's camera names, as a bag. docs/replay.md has the layout."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

from drivor_ros.bags.writer import mcap_writer
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array, rotate
from drivor_ros.core.records import SECOND
from drivor_ros.core.settings import Settings
from drivor_ros.inputs import roles
from drivor_ros.inputs.topic_names import camera_info_topic, image_topic
from drivor_ros.messages import sensors
from drivor_ros.messages.bag_types import BagTypes
from drivor_ros.messages.cdr import Serialiser

INDEX = "frames.json"
NUPLAN_NAMES = {"front": "CAM_F0", "back": "CAM_B0", "left": "CAM_L0", "right": "CAM_R0"}
_EGO_KEYS = ("x", "y", "yaw", "speed_mps", "yaw_rate_rps", "accel_mps2")
_START = 1000 * SECOND  # a stamp of zero means "latest" to TF
_ODOMETRY_STEPS = 10  # from one frame to the next
_DEFAULTS = Settings()

Records = Iterator[tuple[str, int, str, bytes]]  # topic, time, type and serialised message


def write_frames_bag(folder: Path, path: Path) -> None:
    """Writes the MCAP file `path`, on the planner's default topics."""
    types = BagTypes()
    try:
        index = _read_json(folder / INDEX)
        cameras = _read_json(folder / index["calibration"])["cameras"]
        with mcap_writer(path, types) as write:
            for record in _records(Serialiser(types), folder, index["frames"], cameras):
                write(*record)
    except KeyError as error:
        raise DrivorError(f"{folder / INDEX} or its calibration lacks the key {error}") from None
    except (TypeError, ValueError, IndexError, OSError) as error:
        raise DrivorError(f"cannot use {folder / INDEX}: {error}") from None


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise DrivorError(f"{path.name} is not valid JSON: {error}") from None


def _records(
    serialiser: Serialiser, folder: Path, frames: list[Any], cameras: dict[str, Any]
) -> Records:
    times = np.array([frame["t_nominal_s"] for frame in frames], np.float64)
    egos = np.array([[f["ego_estimated"][key] for key in _EGO_KEYS] for f in frames], np.float64)
    if len(times) < 2 or not (np.diff(times) > 0).all() or not np.isfinite(egos).all():
        raise DrivorError("it needs two frames or more, with rising times and finite ego states")
    times -= times[0]
    mounts = [_mount(name, cameras[name]["camera_to_ego"]) for name in NUPLAN_NAMES.values()]
    yield "tf_static", _START, roles.TF_MESSAGE, sensors.transforms(serialiser, _START, mounts)
    yield from _motion(serialiser, times, egos)
    for time, frame in zip(times.tolist(), frames, strict=True):
        stamp = _START + round(time * SECOND)
        for camera, name in NUPLAN_NAMES.items():
            topic, file = _DEFAULTS.topic(camera), folder / frame["images"][name]
            info = _camera_info(serialiser, stamp, name, cameras[name])
            yield camera_info_topic(topic), stamp, roles.CAMERA_INFO, info
            label = "png" if file.suffix.lower() == ".png" else "jpeg"
            data = np.fromfile(file, np.uint8)
            image = sensors.compressed_image(serialiser, stamp, name, label, data)
            yield image_topic(topic, "compressed"), stamp, roles.COMPRESSED_IMAGE, image


def _motion(serialiser: Serialiser, times: Array, egos: Array) -> Records:
    """Odometry and acceleration, on a curve through each frame's pose and speed."""
    x, y, yaw, speed, yaw_rate, acceleration = egos.T
    rates = np.stack([speed * np.cos(yaw), speed * np.sin(yaw), yaw_rate], -1)
    curve = CubicHermiteSpline(times, np.stack([x, y, np.unwrap(yaw)], -1), rates)
    steps = np.arange((len(times) - 1) * _ODOMETRY_STEPS + 1) / _ODOMETRY_STEPS
    lead_in = -times[1] / _ODOMETRY_STEPS  # it takes two samples to show that a vehicle stands
    for time in [lead_in, *np.interp(steps, np.arange(len(times)), times).tolist()]:
        stamp, pose, rate = _START + round(time * SECOND), curve(time), curve(time, 1)
        vehicle, velocity, turning = _DEFAULTS.vehicle_frame, rotate(rate[:2], -pose[2]), rate[2]
        linear = (np.interp(time, times, acceleration), velocity[0] * turning)
        accel = sensors.acceleration(serialiser, stamp, vehicle, linear)
        yield _DEFAULTS.accel_topic, stamp, roles.ACCELERATION, accel
        odometry = sensors.odometry(serialiser, stamp, "odom", vehicle, pose, velocity, turning)
        yield _DEFAULTS.odom_topic, stamp, roles.ODOMETRY, odometry


def _mount(name: str, camera_to_ego: ArrayLike) -> sensors.Link:
    vehicle_from_optical = np.array(camera_to_ego, np.float64)
    quaternion = Rotation.from_matrix(vehicle_from_optical[:3, :3]).as_quat()
    return sensors.Link(_DEFAULTS.vehicle_frame, name, vehicle_from_optical[:3, 3], quaternion)


def _camera_info(serialiser: Serialiser, stamp: int, name: str, camera: dict[str, Any]) -> bytes:
    size, model = (int(camera["width"]), int(camera["height"])), str(camera["distortion_model"])
    matrix = np.array(camera["K"], np.float64).reshape(3, 3)
    distortion = np.array(camera["D"], np.float64)
    return sensors.camera_info(serialiser, stamp, name, size, matrix, distortion, model)
