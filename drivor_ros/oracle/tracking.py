"""How the vehicle really moves when it follows a plan: NAVSIM's LQR tracker and bicycle model."""

import functools
import math

import numpy as np
from numba import njit
from scipy.linalg import solveh_banded

from drivor_ros.core.geometry import Array, to_world, wrap
from drivor_ros.core.records import POSE_INTERVAL, POSES
from drivor_ros.oracle.scene import DT

STEPS = 40
STEPS_PER_POSE = round(POSE_INTERVAL / DT)
# A state is the rear axle's pose, signed speed, acceleration and steering angle.
X, Y, HEADING, SPEED, ACCELERATION, STEERING = range(6)

_LOOK_AHEAD = 10  # steps
_STOPPING_SPEED = 0.2
_ACCELERATION_LAG = 0.2
_STEERING_LAG = 0.05
_MAX_STEERING = math.pi / 3


def track(start: Array, plans: Array, wheelbase: float) -> Array:
    """The states (N, 41, 6), every 0.1 s, for plans (N, 8, 3) relative to the state `start`."""
    origin = np.broadcast_to(start[:3], (len(plans), 1, 3))
    knots = np.concatenate([origin, to_world(start[:3], plans)], 1)
    knots[..., HEADING] = np.unwrap(knots[..., HEADING])
    reference = _interpolation() @ knots
    moves = np.diff(reference, axis=1)
    heading = reference[:, :-1, HEADING]
    speeds = (moves[..., X] * np.cos(heading) + moves[..., Y] * np.sin(heading)) @ _speed_fit().T
    curvatures = _fit_curvatures(speeds, wrap(moves[..., HEADING]))
    return _drive(np.array(start, np.float64), reference, speeds, curvatures, float(wheelbase))


@functools.cache
def _interpolation() -> Array:
    """(41, 9) weights that interpolate linearly between the start and a plan's poses."""
    knots = np.arange(STEPS + 1)[:, None] * DT / POSE_INTERVAL
    return np.maximum(0.0, 1 - np.abs(knots - np.arange(POSES + 1)))


@functools.cache
def _speed_fit() -> Array:
    """The matrix that turns each step's advance into a regularised least-squares speed."""
    penalty = np.diff(np.eye(STEPS), axis=0) / DT
    # NAVSIM means to penalise jerk, but only the last row of its matrix takes that difference.
    penalty[-1] -= penalty[-2]
    penalty = np.delete(penalty, -2, axis=0)
    return DT * np.linalg.inv(DT**2 * np.eye(STEPS) + 1e-4 * penalty.T @ penalty)


def _fit_curvatures(speeds: Array, turns: Array) -> Array:
    """With curvatures as the unknowns, all the plans' fits are one tridiagonal system."""
    smoothing = 1e-2 / DT**2
    bands = np.empty((2, *speeds.shape))
    bands[0] = (DT * speeds) ** 2 + 2 * smoothing
    bands[0][:, [0, -1]] -= smoothing
    bands[0, :, 0] += 1e-10
    bands[1] = -smoothing
    bands[1, :, -1] = 0.0
    solution = solveh_banded(bands.reshape(2, -1), (DT * speeds * turns).ravel(), lower=True)
    return solution.reshape(speeds.shape)


@njit(cache=True)
def _drive(
    start: Array, reference: Array, speeds: Array, curvatures: Array, wheelbase: float
) -> Array:
    states = np.empty((len(reference), STEPS + 1, 6))
    for plan in range(len(reference)):
        x, y, heading, speed, acceleration, steering = start
        for step in range(STEPS + 1):
            for index, value in enumerate((x, y, heading, speed, acceleration, steering)):
                states[plan, step, index] = value
            if step == STEPS:
                break
            last = min(step + _LOOK_AHEAD, STEPS - 1)
            target = speeds[plan, last]
            if speed <= _STOPPING_SPEED and target <= _STOPPING_SPEED:
                command, steering_rate = 0.5 * (target - speed), 0.0
            else:
                command = 10 / 11 * (target - speed)
                aim_x, aim_y, aim = reference[plan, step]
                lateral_offset = (y - aim_y) * math.cos(aim) - (x - aim_x) * math.sin(aim)
                errors = (lateral_offset, _wrap(heading - aim), steering)
                bends = curvatures[plan, step : last + 1]
                steering_rate = _steering_rate(errors, speed, command, bends, wheelbase)

            x += DT * speed * math.cos(heading)
            y += DT * speed * math.sin(heading)
            heading = _wrap(heading + DT * speed * math.tan(steering) / wheelbase)
            acceleration += (command - acceleration) * DT / (DT + _ACCELERATION_LAG)
            speed += DT * acceleration
            steering += DT * steering_rate * DT / (DT + _STEERING_LAG)
            steering = min(max(steering, -_MAX_STEERING), _MAX_STEERING)
    return states


@njit(cache=True)
def _steering_rate(
    errors: tuple[float, float, float], speed: float, command: float, bends: Array, wheelbase: float
) -> float:
    """The one rate that, held for a second, best removes the lateral and heading errors."""
    lateral_offset, heading_error, steering = errors
    offset_gain = heading_gain = 0.0
    for step in range(_LOOK_AHEAD):
        advance = DT * (speed + command * step * DT)
        lateral_offset += advance * heading_error
        offset_gain += advance * heading_gain
        heading_error += advance * (steering / wheelbase - bends[min(step, len(bends) - 1)])
        heading_gain += advance * step * DT / wheelbase
    cost_slope = offset_gain * lateral_offset + 10 * heading_gain * _wrap(heading_error)
    return -cost_slope / (offset_gain**2 + 10 * heading_gain**2 + 1)


@njit(cache=True)
def _wrap(angle: float) -> float:
    return (angle + math.pi) % (2 * math.pi) - math.pi
