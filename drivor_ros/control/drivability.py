"""Whether a vehicle can follow a candidate from its present motion."""

from collections.abc import Mapping

import numpy as np

from drivor_ros.core.geometry import Array, rotate, with_start, wrap
from drivor_ros.core.records import POSE_INTERVAL, POSES
from drivor_ros.core.vehicle import Vehicle

# A network's poses are not exact. These are a quarter of a metre at each end of a step, and
# about six degrees: errors that a controller's feedback takes up.
POSITION_TOLERANCE = 0.5
HEADING_TOLERANCE = 0.1
MAX_LATERAL_ACCELERATION = 8.0  # m/s²; about what tyres hold on a dry road
_SPEED_TOLERANCE = POSITION_TOLERANCE / POSE_INTERVAL
# A step's mean speed is that of its middle, so the first is only half a step from the ego's.
_SECONDS_BETWEEN_SPEEDS = POSE_INTERVAL * np.array([0.5, *np.ones(POSES - 1)])


def violations(poses: Array, speed: float, vehicle: Vehicle) -> Mapping[str, Array]:
    """For each limit, in words: which of the candidates (N, 8, 3) break it, as (N,) booleans."""
    knots = with_start(poses)
    steps = np.diff(knots, axis=1)
    turns = wrap(steps[..., 2])
    # On an arc, the chord points half way between the headings at its ends.
    chords = rotate(steps[..., :2], -(knots[:, :-1, 2] + turns / 2))
    forward, sideways = chords[..., 0], chords[..., 1]

    speeds = forward / POSE_INTERVAL
    gains = np.diff(speeds, axis=1, prepend=speed)
    most_gained = vehicle.max_acceleration * _SECONDS_BETWEEN_SPEEDS + _SPEED_TOLERANCE
    most_lost = vehicle.max_braking * _SECONDS_BETWEEN_SPEEDS + _SPEED_TOLERANCE
    sure_turns = np.abs(turns) - HEADING_TOLERANCE
    most_sideways = POSITION_TOLERANCE + HEADING_TOLERANCE * np.abs(forward)
    broken = {
        "is not finite": ~np.isfinite(poses).all(axis=-1),
        "speeds up harder than max_acceleration": gains > most_gained,
        "brakes harder than max_braking": -gains > most_lost,
        "drives backwards": forward < -POSITION_TOLERANCE,
        "moves sideways": np.abs(sideways) > most_sideways,
        "turns tighter than max_steering_angle": (
            sure_turns > (np.abs(forward) + POSITION_TOLERANCE) * vehicle.max_curvature
        ),
        "corners too fast for the tyres": (
            speeds * sure_turns / POSE_INTERVAL > MAX_LATERAL_ACCELERATION
        ),
    }
    return {limit: at_each_step.any(axis=1) for limit, at_each_step in broken.items()}
