"""Turns eight poses into what a controller follows: 0.1 s steps with speed and yaw rate."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from drivor_ros.core.geometry import Array, rotate
from drivor_ros.core.records import POSE_INTERVAL, POSES

STEP = 0.1
TIMES = STEP * np.arange(round(POSES * POSE_INTERVAL / STEP) + 1)
MIN_REACH = 0.3  # metres; a plan that gets no further is a standstill
NOISE = 0.08  # metres of advance that mean nothing
MIN_SPACING = 0.002  # repeated points abort Autoware's controller
PULL_AWAY_SPEED = 0.1  # a controller that follows speed by position never leaves a zero
_KNOT_TIMES = POSE_INTERVAL * np.arange(POSES + 1)


@dataclass(frozen=True)
class TimedTrajectory:
    """At TIMES, in the vehicle frame."""

    poses: Array
    speeds: Array
    accelerations: Array
    yaw_rates: Array


def resample(poses: Array) -> TimedTrajectory:
    """Forward only: the model never learned to reverse, so a step back counts as standing."""
    knots = np.pad(np.asarray(poses, np.float64), ((1, 0), (0, 0)))
    knots[:, 2] = np.unwrap(knots[:, 2])
    reach = _reach(knots)
    progress = CubicHermiteSpline(_KNOT_TIMES, reach, _knot_speeds(reach))
    distances, speeds = progress(TIMES), progress(TIMES, 1).round(9).clip(min=0)
    accelerations = np.gradient(speeds, STEP)
    if reach[2] > min(NOISE, reach[-1] / 20):  # a steady start covers 1/16 in its first second
        pulling_away = np.maximum.accumulate(speeds) < PULL_AWAY_SPEED
        speeds[pulling_away] = PULL_AWAY_SPEED

    spacing = MIN_SPACING * np.arange(len(TIMES))
    path = _along(knots, reach, np.maximum.accumulate(distances - spacing) + spacing)
    return TimedTrajectory(path, speeds, accelerations, np.gradient(path[:, 2], STEP))


def _reach(knots: Array) -> Array:
    """The distance driven at each knot, never falling, and level once the plan has stopped."""
    steps, turns = np.diff(knots[:, :2], axis=0), np.diff(knots[:, 2])
    forward = rotate(steps, -(knots[:-1, 2] + turns / 2))[:, 0]
    # Short steps are mostly noise, which cancels only if it keeps its sign.
    chords = np.where(forward > NOISE, np.linalg.norm(steps, axis=1), forward)
    arcs = chords / np.sinc(turns / (2 * np.pi))
    reach = np.maximum.accumulate(np.cumsum([0.0, *arcs]))
    if reach[-1] < MIN_REACH:
        return np.zeros_like(reach)
    return reach.clip(max=reach[np.argmax(reach >= reach[-1] - NOISE)])


def _knot_speeds(reach: Array) -> Array:
    """Exact under constant acceleration, and limited so that the curve never runs backwards."""
    means = np.pad(np.diff(reach) / POSE_INTERVAL, 1, mode="edge")
    limit = 3 * np.minimum(means[:-1], means[1:])
    return np.gradient(reach, POSE_INTERVAL, edge_order=2).clip(0, limit)


def _along(knots: Array, reach: Array, distances: Array) -> Array:
    distinct = [0]
    for index in range(1, len(knots)):
        if reach[index] - reach[distinct[-1]] > NOISE:
            distinct.append(index)
    knots, reach = knots[distinct], reach[distinct]
    # One more knot, straight on, carries the points that are spaced out after a stop.
    knots = np.vstack([knots, knots[-1] + (*rotate((1.0, 0.0), knots[-1, 2]), 0.0)])
    reach = np.append(reach, reach[-1] + 1.0)
    tangents = rotate((1.0, 0.0), knots[:, 2])
    positions = CubicHermiteSpline(reach, knots[:, :2], tangents)(distances)
    return np.column_stack([positions, np.interp(distances, reach, knots[:, 2])])
