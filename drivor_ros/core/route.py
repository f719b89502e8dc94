"""The command that a route implies, by the rule that labelled the training data."""

import math

import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.core.geometry import Array
from drivor_ros.core.polyline import Polyline
from drivor_ros.core.records import Command

LOOK_AHEAD = 20.0
TURN_OFFSET = 2.0
MAX_DISTANCE = 10.0  # further from the route than this, the vehicle is not on it
SPACING = 0.25  # metres between a route's points, so that noise at a standstill makes none
# A stretch whose ends are nearer than this share of its length turns by over 133° on the spot.
# The tightest U-turn of a car, of 4 m radius, has 0.84 over the longer stretch.
FOLDED = 0.4
_FOLD_STRETCHES = (2.0, 8.0)  # metres
_FOLD_STEP = 0.5
_TANGENT_SPAN = 0.5


class Route(Polyline):
    """In a fixed frame, with its points in driving order."""

    def __init__(self, points: ArrayLike) -> None:
        super().__init__(points)
        self._reach = self._lengths + MAX_DISTANCE  # of each segment, from its start

    def locate(self, pose: Array) -> float | None:
        """How far along the route the pose is, or None when it is off it or drives against it."""
        x, y, heading = pose
        near = np.flatnonzero(
            (np.abs(self._x[:-1] - x) <= self._reach) & (np.abs(self._y[:-1] - y) <= self._reach)
        )
        offsets, steps, lengths = (x, y) - self.points[near], self._steps[near], self._lengths[near]
        along = ((offsets * steps).sum(1) / lengths**2).clip(0.0, 1.0)
        distances = np.hypot(*(offsets - along[:, None] * steps).T)
        # A route may cross itself or come back in the next lane: heading tells the passes apart.
        alignment = steps @ (math.cos(heading), math.sin(heading)) / lengths
        usable = np.flatnonzero((alignment > 0) & (distances <= MAX_DISTANCE))
        if not len(usable):
            return None
        nearest = usable[np.argmin(distances[usable] + 1 - alignment[usable])]
        return float(self._arc[near[nearest]] + along[nearest] * lengths[nearest])

    def is_behind(self, pose: Array) -> bool:
        """Whether the pose is past the end: no other point of the route is nearer to it."""
        return int(np.argmin(np.hypot(self._x - pose[0], self._y - pose[1]))) == len(self._x) - 1

    def command(self, pose: Array) -> Command | None:
        here = self.locate(pose)
        return None if here is None else self.command_at(here)

    def command_at(self, here: float) -> Command:
        """Left or right when the route is 2 m to one side of its own tangent, 20 m further on."""
        distances = (here - _TANGENT_SPAN, here, here + _TANGENT_SPAN, here + LOOK_AHEAD)
        before, start, after, end = self.at(distances)
        (tangent_x, tangent_y), (ahead_x, ahead_y) = after - before, end - start
        heading = math.atan2(tangent_y, tangent_x)
        lateral_offset = math.cos(heading) * ahead_y - math.sin(heading) * ahead_x
        if abs(lateral_offset) < TURN_OFFSET:
            return Command.STRAIGHT
        return Command.LEFT if lateral_offset > 0 else Command.RIGHT

    def doubles_back(self, here: float) -> bool:
        """Whether the part that decides the command folds more sharply than a vehicle can turn."""
        end = min(here + LOOK_AHEAD + _FOLD_STRETCHES[0], self.length)
        points = self.at(np.arange(max(here - _FOLD_STRETCHES[0], 0.0), end, _FOLD_STEP))
        for stretch in _FOLD_STRETCHES:
            lag = round(stretch / _FOLD_STEP)
            if (np.hypot(*(points[lag:] - points[:-lag]).T) < FOLDED * stretch).any():
                return True
        return False


def spaced(points: Array) -> list[int]:
    """The indices of the points (points, 2) that lie at least SPACING from the last one kept."""
    xs, ys = points.T.tolist()
    kept, last_x, last_y = [0], xs[0], ys[0]
    for index, (x, y) in enumerate(zip(xs, ys, strict=True)):
        if math.hypot(x - last_x, y - last_y) >= SPACING:
            kept.append(index)
            last_x, last_y = x, y
    return kept
