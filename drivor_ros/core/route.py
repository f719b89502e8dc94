"""The command that a route implies, by the rule that labelled the training data."""

import numpy as np

from drivor_ros.core.geometry import Array, rotate
from drivor_ros.core.records import Command

LOOK_AHEAD = 20.0
TURN_OFFSET = 2.0
MAX_DISTANCE = 10.0  # further from the route than this, the vehicle is not on it
_TANGENT_SPAN = 0.5


class Route:
    """A polyline (points, 2) in a fixed frame, in driving order."""

    def __init__(self, points: Array) -> None:
        points = np.asarray(points, np.float64).reshape(-1, 2)
        moved = np.linalg.norm(np.diff(points, axis=0, prepend=np.inf), axis=1) > 1e-6
        self.points = points[moved]
        self._steps = np.diff(self.points, axis=0)
        self._lengths = np.linalg.norm(self._steps, axis=1)
        self._arc = np.concatenate([[0.0], np.cumsum(self._lengths)])

    def locate(self, pose: Array) -> float | None:
        """How far along the route the pose is, or None when it is off it or drives against it."""
        offsets = pose[:2] - self.points[:-1]
        along = np.clip((offsets * self._steps).sum(1) / self._lengths**2, 0.0, 1.0)
        distances = np.linalg.norm(offsets - along[:, None] * self._steps, axis=1)
        # A route may cross itself or come back in the next lane: heading tells the passes apart.
        alignment = self._steps @ (np.cos(pose[2]), np.sin(pose[2])) / self._lengths
        usable = np.flatnonzero((alignment > 0) & (distances <= MAX_DISTANCE))
        if not len(usable):
            return None
        nearest = usable[np.argmin(distances[usable] + 1 - alignment[usable])]
        return float(self._arc[nearest] + along[nearest] * self._lengths[nearest])

    def at(self, distance: float) -> Array:
        """The point that far along, held at the route's ends."""
        return np.array([np.interp(distance, self._arc, axis) for axis in self.points.T])

    def command(self, pose: Array) -> Command | None:
        """Left or right when the route is 2 m aside of its own tangent, 20 m ahead of the pose."""
        here = self.locate(pose)
        if here is None:
            return None
        tangent = self.at(here + _TANGENT_SPAN) - self.at(here - _TANGENT_SPAN)
        ahead = self.at(here + LOOK_AHEAD) - self.at(here)
        aside = rotate(ahead, -np.arctan2(tangent[1], tangent[0]))[1]
        if abs(aside) < TURN_OFFSET:
            return Command.STRAIGHT
        return Command.LEFT if aside > 0 else Command.RIGHT
