"""The ego and the road users of a scene as boxes that are measured along its route."""

from dataclasses import dataclass

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array
from drivor_ros.oracle import Grades, Scene
from drivor_ros.oracle.centerline import project
from drivor_ros.oracle.scene import DT
from drivor_ros.oracle.tracking import HEADING, STEPS

STRIDE = 3
MEASURED_STEPS = np.arange(4, STEPS + 1, STRIDE)  # no plan can change the first moments


@dataclass(frozen=True, eq=False)
class OnRoute:
    """The fields broadcast to (plans, road users, measured steps)."""

    along: Array
    left: Array
    half_length: Array
    half_width: Array
    speed: Array
    speed_left: Array

    @classmethod
    def ego(cls, grades: Grades) -> "OnRoute":
        size = np.array([[vehicle.LENGTH, vehicle.WIDTH]])
        boxes = _measured(grades.scene, centre_poses(grades), size)
        return cls(**{name: values[:, None] for name, values in vars(boxes).items()})

    @classmethod
    def others(cls, scene: Scene) -> "OnRoute":
        return _measured(scene, scene.agent_pose, scene.agent_size)


def centre_poses(grades: Grades) -> Array:
    """(N, 41, 3) of the ego's box."""
    return np.concatenate([grades.areas.centre, grades.states[..., HEADING, None]], -1)


def _measured(scene: Scene, poses: Array, sizes: Array) -> OnRoute:
    """For the poses (..., steps, 3) of boxes' centres."""
    now, before = poses[:, MEASURED_STEPS], poses[:, MEASURED_STEPS - 1]
    along, left = project(scene.centerline, now[..., :2])
    legs = np.diff(scene.centerline, axis=0)
    leg = np.searchsorted(np.hypot(*legs.T).cumsum()[:-1], along)
    direction = np.arctan2(legs[leg, 1], legs[leg, 0])
    turn = now[..., HEADING] - direction
    cos, sin = np.cos(turn), np.sin(turn)
    length, width = sizes.T[..., None] / 2
    speed = np.linalg.norm(now[..., :2] - before[..., :2], axis=-1) / DT
    return OnRoute(
        along,
        left,
        half_length=length * np.abs(cos) + width * np.abs(sin),
        half_width=length * np.abs(sin) + width * np.abs(cos),
        speed=speed * cos,
        speed_left=speed * sin,
    )
