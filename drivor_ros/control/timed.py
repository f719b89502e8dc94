"""Turns eight poses into what a controller follows: 0.1 s steps with speed and yaw rate."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from drivor_ros.core.geometry import Array, rotate, to_world, with_start
from drivor_ros.core.records import PLAN_TIMES, POSE_INTERVAL, POSES

STEP = 0.1
TIMES = STEP * np.arange(round(POSES * POSE_INTERVAL / STEP) + 1)
MIN_REACH = 0.3  # metres; a plan that gets no further is a standstill
NOISE = 0.08  # metres of advance that mean nothing
MIN_SPACING = 0.002  # repeated points abort Autoware's controller
PULL_AWAY_SPEED = 0.1  # a controller that follows speed by position never leaves a zero
_FIRST_SECOND_SHARE = 1 / 20  # a steady start covers 1/16 of its way in the first second
_MONOTONE_SLOPE = 3  # times the mean speed: Fritsch and Carlson's bound for a cubic that only rises
_POSITION, _HEADING = slice(0, 2), 2


@dataclass(frozen=True)
class TimedTrajectories:
    """(plans, points, ...) in the vehicle frame, with the points STEP apart."""

    poses: Array
    speeds: Array
    accelerations: Array
    yaw_rates: Array

    @property
    def lengths(self) -> Array:
        """(plans,) metres from the first point to the last."""
        steps = np.diff(self.poses[..., _POSITION], axis=1)
        return np.asarray(np.linalg.norm(steps, axis=-1).sum(axis=1))


@dataclass(frozen=True)
class _Knots:
    """Points of the plans' curves: (plans, knots, ...), with the headings unwrapped."""

    poses: Array
    reach: Array  # metres driven by then

    def take(self, indices: Array) -> "_Knots":
        """Each plan's knots at its own row of `indices`."""
        plans = np.arange(len(indices))[:, None]
        return _Knots(self.poses[plans, indices], self.reach[plans, indices])


def resample(plans: Array) -> TimedTrajectories:
    """Takes (plans, 8, 3). The model never learned to reverse: a step back counts as standing."""
    poses = with_start(plans)
    poses[..., _HEADING] = np.unwrap(poses[..., _HEADING])
    reach = _reach(poses)
    progress = CubicHermiteSpline(PLAN_TIMES, reach, _knot_speeds(reach), axis=1)
    distances, speeds = progress(TIMES), progress(TIMES, 1).round(9).clip(min=0)
    accelerations = np.gradient(speeds, STEP, axis=1)

    after_a_second, in_all = reach[:, [round(1 / POSE_INTERVAL)]], reach[:, [-1]]
    under_way = after_a_second > np.minimum(NOISE, _FIRST_SECOND_SHARE * in_all)
    still_starting = np.maximum.accumulate(speeds, axis=1) < PULL_AWAY_SPEED
    speeds[under_way & still_starting] = PULL_AWAY_SPEED

    spacing = MIN_SPACING * np.arange(len(TIMES))
    spaced_out = np.maximum.accumulate(distances - spacing, axis=1) + spacing
    points = _poses_at(_curve(_Knots(poses, reach)), spaced_out)
    yaw_rates = np.gradient(points[..., _HEADING], STEP, axis=1)
    return TimedTrajectories(points, speeds, accelerations, yaw_rates)


def with_run_out(timed: TimedTrajectories, metres: Array, points: int) -> TimedTrajectories:
    """Adds points at zero speed, straight on from each trajectory's end for its own `metres`."""
    ahead = np.zeros((len(metres), points, 3))
    ahead[..., 0] = metres[:, None] * np.arange(1, points + 1) / points
    at_rest = ((0, 0), (0, points))
    return TimedTrajectories(
        poses=np.concatenate([timed.poses, to_world(timed.poses[:, -1:], ahead)], axis=1),
        speeds=np.pad(timed.speeds, at_rest),
        accelerations=np.pad(timed.accelerations, at_rest),
        yaw_rates=np.pad(timed.yaw_rates, at_rest),
    )


def _reach(poses: Array) -> Array:
    """The distance driven at each knot, never falling, and level once the plan has stopped."""
    steps = np.diff(poses, axis=1, prepend=0)
    moves, turns = steps[..., _POSITION], steps[..., _HEADING]
    # On an arc, the chord points half way between the headings at its ends.
    forward = rotate(moves, turns / 2 - poses[..., _HEADING])[..., 0]
    # Short steps are mostly noise, which cancels only if it keeps its sign.
    chords = np.where(forward > NOISE, np.linalg.norm(moves, axis=-1), forward)
    arcs = chords / np.sinc(turns / (2 * np.pi))
    reach = np.maximum.accumulate(np.cumsum(arcs, axis=1), axis=1)
    reach = np.where(reach[:, -1:] >= MIN_REACH, reach, 0.0)
    stop = np.where(reach >= reach[:, -1:] - NOISE, reach, np.inf).min(axis=1, keepdims=True)
    return np.minimum(reach, stop)


def _knot_speeds(reach: Array) -> Array:
    """Exact under constant acceleration, and limited so that the curve never runs backwards."""
    means = np.diff(reach, axis=1) / POSE_INTERVAL
    before, after = np.hstack([means[:, :1], means]), np.hstack([means, means[:, -1:]])
    slopes = np.gradient(reach, POSE_INTERVAL, axis=1, edge_order=2)
    return slopes.clip(0, _MONOTONE_SLOPE * np.minimum(before, after))


def _curve(knots: _Knots) -> _Knots:
    """The knots to draw a curve through. One that has hardly moved becomes the one before it."""
    poses, reach = knots.poses.copy(), knots.reach.copy()
    for index in range(1, reach.shape[1]):
        unmoved = reach[:, index] - reach[:, index - 1] <= NOISE
        poses[unmoved, index] = poses[unmoved, index - 1]
        reach[unmoved, index] = reach[unmoved, index - 1]
    # One more knot, a metre straight on, carries the points that are spaced out after a stop.
    beyond = poses[:, -1:].copy()
    beyond[..., _POSITION] += _direction(beyond)
    return _Knots(np.hstack([poses, beyond]), np.hstack([reach, reach[:, -1:] + 1.0]))


def _poses_at(knots: _Knots, distances: Array) -> Array:
    """Poses on a cubic through the knots, whose tangents are their headings."""
    passed = np.count_nonzero(knots.reach[:, None, :-1] <= distances[..., None], axis=-1)
    start, end = knots.take(passed - 1), knots.take(passed)
    length = (end.reach - start.reach)[..., None]
    share = (distances - start.reach)[..., None] / length
    poses: Array = start.poses + share * (end.poses - start.poses)

    # A Hermite cubic is the chord, bent by how far each end's tangent departs from it.
    chord = (end.poses - start.poses)[..., _POSITION]
    leaving = length * _direction(start.poses) - chord
    arriving = length * _direction(end.poses) - chord
    poses[..., _POSITION] += share * (1 - share) * ((1 - share) * leaving - share * arriving)
    return poses


def _direction(poses: Array) -> Array:
    return rotate((1.0, 0.0), poses[..., _HEADING])
