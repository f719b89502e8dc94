"""The control law: pure pursuit along a timed trajectory, in space to steer and in time to brake.

The oracle's tracker does not serve here. It drives a whole plan from the plan's own start, in
steps of 0.1 s, and must stay exactly NAVSIM's.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.control.bicycle import State
from drivor_ros.core.comfort import LIMITS
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array, in_axes
from drivor_ros.core.records import MAX_SPEED, SECOND

MAX_POINTS = 10_000
# Seconds ahead at which it aims to be on time. Shorter passes the noise of a plan's first pose on
# to the brakes, and longer is late. NAVSIM's tracker, which the scorer learned, is much the same.
PREVIEW = 1.25
_CATCHING_UP = 0.9 * LIMITS["longitudinal acceleration"][1]  # m/s²
_ARRIVED = 0.05  # metres; a standstill's points creep by 0.02 m a second
_SHORTEST_STOP = 0.1  # metres; keeps the last of a stop gentle
_MIN_STOPPING = 0.5  # m/s², so that the commanded speed does reach zero


class Place(NamedTuple):
    """Where a vehicle is against a reference."""

    along: float  # metres from the first point
    lateral_offset: float  # metres to the left
    heading_error: float


class Reference:
    """A timed trajectory in the odometry's frame. Its line runs straight on past both ends."""

    def __init__(self, stamp: int, frame_id: str, times: ArrayLike, poses: ArrayLike) -> None:
        """`times` are seconds after the stamp, and `poses` (points, 3) are the rear axle's."""
        self.stamp, self.frame_id = stamp, frame_id
        self._times, self._poses = np.asarray(times, np.float64), np.asarray(poses, np.float64)
        check_point_count(len(self._times))
        if not np.isfinite(self._poses).all():
            raise DrivorError("its poses are not finite")
        intervals = np.diff(self._times)
        if not (intervals > 0).all():
            raise DrivorError("its points' times do not rise")
        self._x, self._y = np.ascontiguousarray(self._poses[:, :2].T)
        steps = np.hypot(np.diff(self._x), np.diff(self._y))
        if (steps > MAX_SPEED * intervals).any():
            raise DrivorError(f"it is faster than {MAX_SPEED:g} m/s")
        self._arc: Array = np.concatenate([[0.0], np.cumsum(steps)])
        self.length = float(self._arc[-1])

    def age(self, now: int) -> float:
        return (now - self.stamp) / SECOND

    def due(self, age: float) -> float:
        """How far along the vehicle should be at that age. After the last point, it stands."""
        return float(np.interp(age, self._times, self._arc))

    def locate(self, state: State) -> Place:
        nearest = int(np.hypot(self._x - state.x, self._y - state.y).argmin())
        x, y, heading = self._poses[nearest].tolist()
        ahead, left = in_axes(state.x - x, state.y - y, heading)
        heading_error = math.remainder(state.heading - heading, math.tau)
        return Place(float(self._arc[nearest]) + ahead, left, heading_error)

    def point(self, along: float) -> tuple[float, float]:
        if 0 <= along <= self.length:
            return (
                float(np.interp(along, self._arc, self._x)),
                float(np.interp(along, self._arc, self._y)),
            )
        end, beyond = (0, along) if along < 0 else (-1, along - self.length)
        x, y, heading = self._poses[end].tolist()
        return x + beyond * math.cos(heading), y + beyond * math.sin(heading)


def check_point_count(count: int) -> None:
    if not 2 <= count <= MAX_POINTS:
        raise DrivorError(f"it needs 2 to {MAX_POINTS} points, not {count}")


def curvature_to(state: State, target: tuple[float, float]) -> float:
    """Of the arc that leaves along the vehicle's heading and passes through the target."""
    ahead, left = in_axes(target[0] - state.x, target[1] - state.y, state.heading)
    return 2 * left / (ahead**2 + left**2) if left else 0.0


def acceleration_along(path: Reference, age: float, along: float, speed: float) -> float:
    """The steady acceleration that is on time in PREVIEW seconds, or stops where the path does."""
    end = path.due(age + PREVIEW)
    gap = end - along
    if gap <= max(speed * PREVIEW / 2, _ARRIVED):
        return -max(speed**2 / (2 * max(gap, _SHORTEST_STOP)), _MIN_STOPPING)
    wanted = 2 * (gap - speed * PREVIEW) / PREVIEW**2
    if wanted <= _CATCHING_UP:
        return wanted
    # Being late is no reason to be uncomfortable, unless the plan itself is.
    half = PREVIEW / 2
    planned = (end - 2 * path.due(age + half) + path.due(age)) / half**2
    return min(wanted, max(planned, _CATCHING_UP))
