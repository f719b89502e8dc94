"""What a vehicle publishes, serialised: images, lenses, odometry, transforms and routes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.core.geometry import Array
from drivor_ros.inputs import roles
from drivor_ros.messages.cdr import Many, Serialiser, Values
from drivor_ros.messages.values import header, named, pose


class Link(NamedTuple):
    """One transform of a TF tree."""

    parent: str
    child: str
    position: ArrayLike
    quaternion: ArrayLike  # x, y, z, w, of any length


def image(serialiser: Serialiser, stamp: int, frame_id: str, rgb: Array) -> bytes:
    height, width, channels = rgb.shape
    message: Values = {
        "header": header(stamp, frame_id),
        "height": height,
        "width": width,
        "encoding": "rgb8",
        "step": channels * width,
    }
    return serialiser.with_data(roles.IMAGE, message, rgb)


def compressed_image(
    serialiser: Serialiser, stamp: int, frame_id: str, image_format: str, data: ArrayLike
) -> bytes:
    message: Values = {"header": header(stamp, frame_id), "format": image_format}
    return serialiser.with_data(roles.COMPRESSED_IMAGE, message, data)


def camera_info(
    serialiser: Serialiser,
    stamp: int,
    frame_id: str,
    size: tuple[int, int],
    matrix: Array,
    distortion: ArrayLike,
    model: str,
) -> bytes:
    """For a camera with the 3x3 `matrix` that is not part of a stereo pair."""
    width, height = size
    message: Values = {
        "header": header(stamp, frame_id),
        "width": width,
        "height": height,
        "distortion_model": model,
        "d": Many(np.size(distortion), np.ravel(distortion)),
        "k": Many(9, matrix.ravel()),
        "r": Many(9, np.eye(3).ravel()),
        "p": Many(12, (matrix @ np.eye(3, 4)).ravel()),
    }
    return serialiser.one(roles.CAMERA_INFO, message)


def odometry(
    serialiser: Serialiser,
    stamp: int,
    frame_id: str,
    child_frame_id: str,
    planar_pose: Array,
    velocity: ArrayLike,
    yaw_rate: float,
) -> bytes:
    """`velocity` is forward and left."""
    message: Values = {
        "header": header(stamp, frame_id),
        "child_frame_id": child_frame_id,
        "pose": {"pose": pose(planar_pose, 0.0)},
        "twist": {"twist": {"linear": named("xy", velocity), "angular": {"z": yaw_rate}}},
    }
    return serialiser.one(roles.ODOMETRY, message)


def acceleration(serialiser: Serialiser, stamp: int, frame_id: str, linear: ArrayLike) -> bytes:
    """`linear` is forward and left."""
    message: Values = {
        "header": header(stamp, frame_id),
        "accel": {"accel": {"linear": named("xy", linear)}},
    }
    return serialiser.one(roles.ACCELERATION, message)


def transforms(serialiser: Serialiser, stamp: int, links: Sequence[Link]) -> bytes:
    stamped = [Many(1, _transform(stamp, link)) for link in links]
    return serialiser.one(roles.TF_MESSAGE, {"transforms": stamped})


def route(serialiser: Serialiser, stamp: int, frame_id: str, poses: Array) -> bytes:
    """`poses` is (n, 3): x, y and heading."""
    shared = header(stamp, frame_id)
    stamped = Many(len(poses), {"header": shared, "pose": pose(poses, 0.0)})
    return serialiser.one(roles.PATH, {"header": shared, "poses": stamped})


def _transform(stamp: int, link: Link) -> Values:
    quaternion = np.asarray(link.quaternion)
    return {
        "header": header(stamp, link.parent),
        "child_frame_id": link.child,
        "transform": {
            "translation": named("xyz", link.position),
            "rotation": named("xyzw", quaternion / np.linalg.norm(quaternion)),
        },
    }
