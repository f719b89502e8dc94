"""A line of straight segments, measured by the distance along it."""

import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.core.geometry import Array

_SAME_POINT = 1e-3  # metres, in x and y together; such a short segment has no direction


class Polyline:
    def __init__(self, points: ArrayLike) -> None:
        """`points` is (points, 2). One that repeats the point before it is left out."""
        points = np.asarray(points, np.float64).reshape(-1, 2)
        self.points = points[np.abs(np.diff(points, axis=0, prepend=np.inf)).sum(1) > _SAME_POINT]
        self._x, self._y = self.points.T.copy()
        self._steps = np.diff(self.points, axis=0)
        self._lengths = np.hypot(*self._steps.T)
        self._arc = np.concatenate([[0.0], np.cumsum(self._lengths)])
        self.length = float(self._arc[-1])

    def at(self, distance: ArrayLike) -> Array:
        """The points (..., 2) that far along, held at the line's ends."""
        return np.stack(self._coordinates(np.asarray(distance, np.float64)), -1)

    def _coordinates(self, distance: Array) -> tuple[Array, Array]:
        return np.interp(distance, self._arc, self._x), np.interp(distance, self._arc, self._y)
