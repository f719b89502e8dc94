"""Planar poses, whose last axis is (x, y, heading), and 4x4 transforms. Always in float64."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

_UNIT_TOLERANCE = 0.1  # of a quaternion's length; a hand-written one has only a few digits


def wrap(angle: ArrayLike) -> Array:
    """Map angles into [-pi, pi)."""
    return (np.asarray(angle, np.float64) + np.pi) % (2 * np.pi) - np.pi


def rotate(vectors: ArrayLike, angle: ArrayLike) -> Array:
    """Turn (..., 2) vectors counter-clockwise."""
    xy = np.asarray(vectors, np.float64)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cos * xy[..., 0] - sin * xy[..., 1], sin * xy[..., 0] + cos * xy[..., 1]], -1)


def in_axes(x: float, y: float, heading: float) -> tuple[float, float]:
    """One vector as forward and left, for that heading. It is many times faster than `rotate`."""
    cos, sin = math.cos(heading), math.sin(heading)
    return x * cos + y * sin, y * cos - x * sin


def with_start(plans: Array) -> Array:
    """Plans (n, poses, 3) in the vehicle frame, with the vehicle's own pose put first."""
    return np.pad(plans.astype(np.float64), ((0, 0), (1, 0), (0, 0)))


def to_world(origin: ArrayLike, poses: ArrayLike) -> Array:
    """Express poses given relative to `origin` in the frame that `origin` is given in."""
    base, local = np.asarray(origin, np.float64), np.asarray(poses, np.float64)
    xy = base[..., :2] + rotate(local[..., :2], base[..., 2])
    return np.concatenate([xy, wrap(base[..., 2:] + local[..., 2:])], -1)


def to_local(origin: ArrayLike, poses: ArrayLike) -> Array:
    """Express poses relative to `origin`: the inverse of `to_world`."""
    base, world = np.asarray(origin, np.float64), np.asarray(poses, np.float64)
    xy = rotate(world[..., :2] - base[..., :2], -base[..., 2])
    return np.concatenate([xy, wrap(world[..., 2:] - base[..., 2:])], -1)


def is_unit(quaternion: Iterable[float]) -> bool:
    return abs(math.hypot(*quaternion) - 1) < _UNIT_TOLERANCE


def heading_of(x: float, y: float, z: float, w: float) -> float:
    """The heading of a quaternion, which need not be normalised."""
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def rotation_of(x: float, y: float, z: float, w: float) -> Array:
    """The rotation matrix of a quaternion, which need not be normalised."""
    scale = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - scale * (y * y + z * z), scale * (x * y - w * z), scale * (x * z + w * y)],
            [scale * (x * y + w * z), 1 - scale * (x * x + z * z), scale * (y * z - w * x)],
            [scale * (x * z - w * y), scale * (y * z + w * x), 1 - scale * (x * x + y * y)],
        ]
    )


def transform_of(position: Sequence[float], quaternion: Sequence[float]) -> Array:
    """A 4x4 transform. Its rotation is NaN unless the quaternion is of about unit length."""
    transform = np.eye(4)
    transform[:3, :3] = rotation_of(*quaternion) if is_unit(quaternion) else np.nan
    transform[:3, 3] = position
    return transform


def inverse(transform: Array) -> Array:
    """Of a rigid 4x4 transform."""
    result = np.eye(4)
    result[:3, :3] = transform[:3, :3].T
    result[:3, 3] = -transform[:3, :3].T @ transform[:3, 3]
    return result


def planar(transform: Array) -> tuple[float, float, float]:
    """The x, y and heading of a 4x4 transform, seen from above."""
    heading = math.atan2(transform[1, 0], transform[0, 0])
    return float(transform[0, 3]), float(transform[1, 3]), heading
