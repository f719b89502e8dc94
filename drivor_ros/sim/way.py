"""A path from the ego's pose into a lane of the route, and the speed limits along it."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array, to_local, wrap
from drivor_ros.oracle.tracking import HEADING, SPEED, STEPS_PER_POSE
from drivor_ros.sim.episode import FORECAST_TIMES, Episode
from drivor_ros.sim.world.curve import Curve
from drivor_ros.sim.world.layout import SPEED_LIMITS
from drivor_ros.sim.world.town import Town

AHEAD = np.arange(110.0)  # the metres of route that a plan considers
MAX_POSES = len(FORECAST_TIMES) // STEPS_PER_POSE
# The command announces a turn only some 13 m ahead, so every junction is approached slowly.
_JUNCTION_SPEED, _GIVE_WAY_SPEED = 7.0, 4.5
_LATERAL_ACCELERATION, _GENTLE_BRAKING = 2.0, 1.3
_STEERING_LEAD = 1.1  # seconds


@dataclass(frozen=True, eq=False)
class Way:
    """Distances along it are the rear axle's."""

    curve: Curve
    limits: Array  # the speed to keep to at each metre
    stop_line: float  # how far the ego may go before the next junction
    junction_end: float

    def plans(self, origin: Array, travels: Array, poses: int) -> Array:
        """(..., poses, 3) seen from `origin`, for the distances (..., steps) at each 0.1 s."""
        along = travels[..., STEPS_PER_POSE::STEPS_PER_POSE][..., :poses]
        plans = to_local(origin, self.curve.poses(along))
        plans[..., HEADING] = self.curve.heading(along) - self.curve.heading(0.0)
        return plans


def way_into(episode: Episode, lane: float) -> Way:
    """`lane` is in metres to the left of the route."""
    town = episode.town
    here, aside = map(float, town.route.measure(episode.pose))
    stop_line = junction_end = math.inf
    for before, after in itertools.pairwise(town.stretches):
        if here < after.start:
            stop_line, junction_end = before.end - vehicle.FRONT - here, after.start - here
            break
    limits = _speed_limits(town, here + AHEAD)
    return Way(
        _steer(town.route, episode.state, here, aside, lane), limits, stop_line, junction_end
    )


def _steer(route: Curve, state: Array, here: float, aside: float, lane: float) -> Curve:
    """Leaves in the ego's direction, and settles `lane` metres left of the route."""
    x, y, heading, speed = state[: SPEED + 1]
    length = max(speed * (2.6 + 0.12 * abs(lane - aside)), 10.0)
    share = np.minimum(AHEAD / length, 1.0)
    slope = math.tan(np.clip(wrap(heading - route.heading(here)), -1.0, 1.0))
    offset = (aside - lane) * (1 + 2 * share) + slope * length * share
    # The tracker is slow to wind and unwind the wheel, so each change of curvature starts early.
    curvature = route.heading(here + 0.5) - route.heading(here - 0.5)
    coming_turn = route.heading(here + AHEAD) - route.heading(here) - curvature * AHEAD
    offset += _STEERING_LEAD * speed * coming_turn
    points = route.poses(here + AHEAD, lane + (1 - share) ** 2 * offset)[:, :2]
    points += ((x, y) - points[0]) * (1 - share[:, None])
    nose = (x + 0.01 * math.cos(heading), y + 0.01 * math.sin(heading))
    return Curve(np.vstack([points[0], nose, points[1:]]))


def _speed_limits(town: Town, along: Array) -> Array:
    """Set by streets, bends and junctions, and lowered in time to brake gently for each."""
    curvature = np.abs(town.route.heading(along + 2) - town.route.heading(along - 2)) / 4
    limits = np.sqrt(_LATERAL_ACCELERATION / np.maximum(curvature, 1e-3))
    for stretch in town.stretches:
        _cap(limits, along, stretch.start, stretch.end, SPEED_LIMITS[stretch.street.lanes])
    for before, after in itertools.pairwise(town.stretches):
        line = before.end - vehicle.FRONT
        _cap(limits, along, line, after.start, _JUNCTION_SPEED)
        if before.junction and not before.junction.through_has_priority:
            _cap(limits, along, line - 2, line, _GIVE_WAY_SPEED)
    _cap(limits, along, town.route.length - 10, math.inf, 0.0)
    braking = 2 * _GENTLE_BRAKING * AHEAD
    reachable = np.minimum.accumulate((limits**2 + braking)[::-1])[::-1] - braking
    return np.sqrt(np.maximum(reachable, 0.0))


def _cap(limits: Array, along: Array, start: float, end: float, speed: float) -> None:
    np.minimum(limits, speed, out=limits, where=(along >= start) & (along <= end))
