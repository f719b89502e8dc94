"""A line on the ground, with positions given along it and to its left."""

import numpy as np
import shapely
from numpy.typing import ArrayLike

from drivor_ros.core.geometry import Array
from drivor_ros.core.polyline import Polyline
from drivor_ros.oracle.centerline import project


class Curve(Polyline):
    """Its heading turns gradually between its corners."""

    def __init__(self, points: ArrayLike) -> None:
        super().__init__(points)
        dx, dy = self._steps.T
        self._middles = (self._arc[:-1] + self._arc[1:]) / 2
        self._headings = np.unwrap(np.arctan2(dy, dx))

    def heading(self, along: ArrayLike) -> Array:
        """Unwrapped, so that differences give curvature."""
        return np.interp(np.asarray(along, np.float64), self._middles, self._headings)

    def poses(self, along: ArrayLike, aside: ArrayLike = 0.0) -> Array:
        """(..., 3) poses facing along the curve, which runs straight on past its ends."""
        distance, heading = np.asarray(along, np.float64), self.heading(along)
        beyond = np.minimum(distance, 0.0) + np.maximum(distance - self.length, 0.0)
        cos, sin = np.cos(heading), np.sin(heading)
        poses = np.empty((*np.broadcast(distance, aside).shape, 3))
        x, y = self._coordinates(distance)
        poses[..., 0] = x + beyond * cos - sin * aside
        poses[..., 1] = y + beyond * sin + cos * aside
        poses[..., 2] = heading
        return poses

    def measure(self, points: Array) -> tuple[Array, Array]:
        """How far along the curve, and to its left, points or poses (..., 2 or more) are."""
        along, aside = project(self.points, points[..., :2].reshape(1, -1, 2))
        return along.reshape(points.shape[:-1]), aside.reshape(points.shape[:-1])

    def band(self, width: float) -> shapely.Polygon:
        return shapely.LineString(self.points).buffer(width / 2, cap_style="flat").simplify(0.02)
