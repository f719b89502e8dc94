"""The parts that messages share, as a Serialiser takes them. Any number may be an array."""

import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.control.timed import STEP
from drivor_ros.core.geometry import Array, to_world
from drivor_ros.core.records import SECOND
from drivor_ros.inputs.frame import Context
from drivor_ros.messages.cdr import Many, Values


def named(names: str, numbers: ArrayLike) -> Values:
    """One-letter fields, such as `xyz`, from the last axis."""
    return {name: np.asarray(numbers)[..., index] for index, name in enumerate(names)}


def time(nanoseconds: int | Array) -> Values:
    return {"sec": nanoseconds // SECOND, "nanosec": nanoseconds % SECOND}


def header(stamp: int | Array, frame_id: str) -> Values:
    return {"stamp": time(stamp), "frame_id": frame_id}


def pose(planar: Array, height: float | Array) -> Values:
    half_turn = planar[..., 2] / 2
    return {
        "position": named("xy", planar) | {"z": height},
        "orientation": {"z": np.sin(half_turn), "w": np.cos(half_turn)},
    }


def timed_points(context: Context, poses: Array, rates: Values) -> Values:
    """A header, and points 0.1 s apart in the odometry's frame, each with its `rates`."""
    motion, count = context.motion, poses.shape[-2]
    point: Values = {
        "time_from_start": time(np.arange(count) * round(STEP * SECOND)),
        "pose": pose(to_world(motion.pose, poses), motion.height),
    }
    return {"header": header(context.stamp, motion.frame_id), "points": Many(count, point | rates)}
