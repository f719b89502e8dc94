"""Points measured against a polyline."""

import math

import numpy as np
from numba import njit

from drivor_ros.core.geometry import Array


def project(line: Array, tracks: Array) -> tuple[Array, Array]:
    """For tracks (N, steps, 2): the arc length of each point's nearest on the line (C, 2), and
    how far to the left of the line the point is."""
    along, aside = _project(np.array(line, np.float64), np.array(tracks, np.float64, order="C"))
    return along, aside


@njit(cache=True)
def _project(line: Array, tracks: Array) -> Array:
    arc = np.zeros(len(line))
    for end in range(1, len(line)):
        dx, dy = line[end, 0] - line[end - 1, 0], line[end, 1] - line[end - 1, 1]
        arc[end] = arc[end - 1] + math.hypot(dx, dy)
    result = np.zeros((2, tracks.shape[0], tracks.shape[1]))
    nearest = 0
    for track in range(tracks.shape[0]):
        for step in range(tracks.shape[1]):
            x, y = tracks[track, step]
            # The previous point's segment bounds the search from the start.
            best = abs(_to_segment(line, nearest, x, y)[1]) + 1e-9
            segment = 0
            while segment < len(line) - 1:
                share, aside = _to_segment(line, segment, x, y)
                if abs(aside) < best:
                    best, nearest = abs(aside), segment
                    length = arc[segment + 1] - arc[segment]
                    result[0, track, step] = arc[segment] + share * length
                    result[1, track, step] = aside
                # The line cannot come nearer any faster than it runs on.
                hopeless = arc[segment + 1] + abs(aside) - best
                segment += 1
                while segment < len(line) - 1 and arc[segment + 1] < hopeless:
                    segment += 1
    return result


@njit(cache=True, inline="always")
def _to_segment(line: Array, segment: int, x: float, y: float) -> tuple[float, float]:
    """Where on the segment the nearest point is, from 0 to 1, and the signed distance from it."""
    dx, dy = line[segment + 1, 0] - line[segment, 0], line[segment + 1, 1] - line[segment, 1]
    x, y = x - line[segment, 0], y - line[segment, 1]
    share = min(max((x * dx + y * dy) / max(dx * dx + dy * dy, 1e-300), 0.0), 1.0)
    distance = math.sqrt((x - share * dx) ** 2 + (y - share * dy) ** 2)
    return share, math.copysign(distance, dx * y - dy * x)
