"""Planar poses: arrays whose last axis is (x, y, heading), always handled in float64."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def wrap(angle: ArrayLike) -> Array:
    """Map angles into [-pi, pi)."""
    return (np.asarray(angle, np.float64) + np.pi) % (2 * np.pi) - np.pi


def rotate(vectors: ArrayLike, angle: ArrayLike) -> Array:
    """Turn (..., 2) vectors counter-clockwise."""
    xy = np.asarray(vectors, np.float64)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cos * xy[..., 0] - sin * xy[..., 1], sin * xy[..., 0] + cos * xy[..., 1]], -1)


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


def heading_of(x: float, y: float, z: float, w: float) -> float:
    """The heading of a quaternion, which need not be normalised."""
    return math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)


def rotation_of(x: float, y: float, z: float, w: float) -> Array:
    """The rotation matrix of a quaternion, which need not be normalised."""
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], np.float64)
    return np.eye(3) + 2 * (w * cross + cross @ cross) / (x * x + y * y + z * z + w * w)
