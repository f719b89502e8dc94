"""A camera's lens and mounting as its sources state them, believed or not."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from drivor_ros.core.geometry import Array
from drivor_ros.inputs.protocols import CameraInfo

# For a camera frame with x forward and z up.
BODY_FROM_OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
FISHEYE_MODELS = ("equidistant", "fisheye")
_POINTS_UP = 0.8  # the cosine of 37° from the vertical
_TRANSPORTS = ("compressed", "ffmpeg", "foxglove", "h264", "h265", "video")


@dataclass(frozen=True)
class Lens:
    size: tuple[int, int]
    focal: tuple[float, float]
    centre: tuple[float, float]
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()
    binning: tuple[int, int] = (1, 1)  # the other fields are in the sensor's pixels, before it


@dataclass(frozen=True)
class Mount:
    """The optical frame in the vehicle frame."""

    position: tuple[float, float, float]
    orientation: tuple[float, float, float, float]  # all zero if the source gave no rotation


def is_rectified(topic: str) -> bool:
    """By image_proc's convention, as in `image_rect_color`; or `rect/image`, as ZED has it."""
    parts = [part for part in topic.split("/") if part not in _TRANSPORTS]
    name = "_".join(parts[-2:] if parts[-1:] == ["image"] else parts[-1:])
    words = {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)}
    return bool(words & {"rect", "rectified", "undistorted"}) and not words & {"not", "non", "un"}


def lens_of(
    size: tuple[int, int],
    matrix: ArrayLike,
    projection: ArrayLike,
    model: str,
    distortion: Sequence[float] | Array,
    rectified: bool,
) -> Lens:
    """A rectified image has the matrix P and no distortion. Some drivers fill in only P."""
    if rectified or not np.any(matrix):
        distortion = ()
        matrix = np.reshape(projection, (3, 4))[:, :3] if np.any(projection) else matrix
    fx, _, cx, _, fy, cy = map(float, np.ravel(matrix)[:6])
    fisheye = model in FISHEYE_MODELS and len(distortion) > 0
    if not (fisheye or np.any(distortion)):
        return Lens(size, (fx, fy), (cx, cy))
    if fisheye and not np.any(distortion[4:]):  # RealSense pads the four numbers with a zero
        distortion = distortion[:4]
    return Lens(size, (fx, fy), (cx, cy), model, tuple(map(float, distortion)))


def lens_from_camera_info(message: CameraInfo, rectified: bool) -> Lens:
    # ROS 1 spells the three arrays in capitals.
    matrix, projection, distortion = (
        getattr(message, name if hasattr(message, name) else name.upper()) for name in "kpd"
    )
    size, region = (message.width, message.height), message.roi
    lens = lens_of(size, matrix, projection, message.distortion_model, distortion, rectified)
    lens = replace(lens, binning=(message.binning_x or 1, message.binning_y or 1))
    if not (region.width and region.height):
        return lens
    centre = (lens.centre[0] - region.x_offset, lens.centre[1] - region.y_offset)
    return replace(lens, size=(region.width, region.height), centre=centre)


def mount_of(vehicle_from_camera: Array, rear_axle_offset: tuple[float, float]) -> Mount:
    """From a 4x4 transform out of the camera's optical frame or its body frame."""
    if not np.isfinite(vehicle_from_camera).all():
        return Mount((0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0))
    rotation = vehicle_from_camera[:3, :3]
    if rotation[2, 2] > _POINTS_UP:  # no driving camera looks at the sky, so it is a body frame
        rotation = rotation @ BODY_FROM_OPTICAL
    position = vehicle_from_camera[:3, 3] - (*rear_axle_offset, 0.0)
    return Mount(tuple(position.tolist()), tuple(Rotation.from_matrix(rotation).as_quat().tolist()))
