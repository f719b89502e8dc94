"""A driver who knows the map and the forecast. It remembers nothing, so it can label any state."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from drivor_ros.core import vehicle
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array, to_local, wrap
from drivor_ros.core.records import POSE_INTERVAL, POSES
from drivor_ros.oracle import Grades, grade
from drivor_ros.oracle.collisions import NEVER
from drivor_ros.oracle.scene import DT
from drivor_ros.oracle.tracking import HEADING, SPEED
from drivor_ros.sim.actors import Actor
from drivor_ros.sim.curve import Curve
from drivor_ros.sim.episode import FORECAST_TIMES, Episode
from drivor_ros.sim.layout import LANE_WIDTH, SPEED_LIMITS

_AHEAD = np.arange(110.0)  # the metres of route that a plan considers
_STEPS = len(FORECAST_TIMES)
_STEPS_PER_POSE = round(POSE_INTERVAL / DT)
MAX_POSES = _STEPS // _STEPS_PER_POSE
_PASSING_RANGE = 42.0
# The command announces a turn only some 13 m ahead, so every junction is approached slowly.
_JUNCTION_SPEED, _GIVE_WAY_SPEED = 7.0, 4.5
_FALLBACK_BRAKING = (1.5, 3.0, 8.0)
_SOON = 15  # steps


@dataclass(frozen=True)
class _Style:
    pace: float  # times each speed limit
    acceleration: float
    headway: float  # seconds behind a leader, and ahead of crossing traffic


@dataclass(frozen=True, eq=False)
class _Way:
    """A path from the ego's pose into a lane. Distances along it are the rear axle's."""

    curve: Curve
    limits: Array  # the speed to keep to at each metre
    stop_line: float  # how far the ego may go before the next junction
    junction_end: float


def expert_plan(episode: Episode, boldness: float = 0.0, poses: int = POSES) -> Array:
    """(poses, 3) in the ego's frame, every 0.5 s. `boldness` runs from -1, timid, to 1, hurried."""
    if not (-1 <= boldness <= 1 and POSES <= poses <= MAX_POSES):
        raise DrivorError(
            f"the expert takes a boldness of -1 to 1 and {POSES} to {MAX_POSES} poses"
        )
    style, speed = _style(boldness), max(episode.state[SPEED], 0.0)
    actors, futures = episode.forecast()
    way = _way_into(episode, _choose_lane(episode, actors, futures), style)
    travels = [_travel(way, style, speed, actors, futures)]
    for braking in _FALLBACK_BRAKING:
        slowing = np.minimum(FORECAST_TIMES, speed / braking)
        travels.append(np.minimum(travels[0], speed * slowing - braking * slowing**2 / 2))
    plans = _plans(episode, way, np.array(travels), poses)
    return np.asarray(plans[_first_safe(grade(episode.scene(), plans[:, :POSES]))])


def blind_plan(episode: Episode) -> Array:
    """Follows the route as the expert would if nobody else were there."""
    style = _style(0.0)
    way = _way_into(episode, 0.0, style)
    travel = _follow(way, style, max(episode.state[SPEED], 0.0), [])
    return np.asarray(_plans(episode, way, travel, POSES))


def _first_safe(grades: Grades) -> int:
    """The first plan without a collision, or a close call soon; failing that the last, a stop.

    A close call further off is left to the next plans: heeding it can keep a car standing for good.
    """
    collides = (grades.encounters.fault != NEVER).any(1)
    close = (grades.encounters.close_call < _SOON).any(1)
    close[2:] = True  # not worth braking hard for
    return -1 if collides.all() else int(np.argmin(2 * collides + close))


def _style(boldness: float) -> _Style:
    return _Style(1 + 0.18 * boldness, 1.7 + 0.4 * boldness, 1.5 - 0.6 * boldness)


def _plans(episode: Episode, way: _Way, travels: Array, poses: int) -> Array:
    along = travels[..., _STEPS_PER_POSE::_STEPS_PER_POSE][..., :poses]
    plans = to_local(episode.pose, way.curve.poses(along))
    plans[..., HEADING] = way.curve.heading(along) - way.curve.heading(0.0)
    return plans


def _choose_lane(episode: Episode, actors: list[Actor], futures: Array) -> float:
    """How far left of the route to drive: one lane while passing an obstacle, if it is free."""
    route = episode.town.route
    here, aside = route.measure(episode.pose)
    current = LANE_WIDTH * (aside > LANE_WIDTH / 2)
    along, across = route.measure(futures[:, :31:5])
    along -= here + vehicle.CENTRE
    reach = np.array([actor.body.length + vehicle.LENGTH for actor in actors]) / 2
    obstacle = np.array([actor.is_obstacle for actor in actors], bool)
    blocked = obstacle & (along[:, 0] < _PASSING_RANGE) & (along[:, 0] > 3.0 - reach)
    wanted = LANE_WIDTH * (blocked & (np.abs(across[:, 0]) < LANE_WIDTH)).any()
    on_avenue = any(s.street.lanes > 1 and s.start < here < s.end for s in episode.town.stretches)
    if not on_avenue or abs(aside - wanted) < LANE_WIDTH - 0.8:  # already on its way
        return float(wanted)
    gaps = np.abs(along - episode.state[SPEED] * FORECAST_TIMES[:31:5]) - reach[:, None]
    in_the_way = (gaps < 4.0) & (np.abs(across - wanted) < 2.4) & ~obstacle[:, None]
    return float(current if in_the_way.any() else wanted)


def _way_into(episode: Episode, lane: float, style: _Style) -> _Way:
    route, pose = episode.town.route, episode.pose
    here, aside = map(float, route.measure(pose))
    slope = math.tan(np.clip(wrap(pose[HEADING] - route.heading(here)), -1.0, 1.0))
    length = max(episode.state[SPEED] * (1.7 + 0.35 * abs(lane - aside)), 10.0)
    share = np.minimum(_AHEAD / length, 1.0)
    asides = lane + (1 - share) ** 2 * ((aside - lane) * (1 + 2 * share) + slope * length * share)
    along = here + _AHEAD
    points = route.poses(along, asides)[:, :2]
    nose = pose[:2] + 0.01 * np.array([math.cos(pose[HEADING]), math.sin(pose[HEADING])])
    curve = Curve(
        np.vstack([pose[:2], nose, points[1:] + (pose[:2] - points[0]) * (1 - share[1:, None])])
    )

    curvature = np.abs(route.heading(along + 2) - route.heading(along - 2)) / 4
    limits = np.sqrt(2.3 / np.maximum(curvature, 1e-3))
    stop_line = junction_end = math.inf
    stretches = episode.town.stretches
    for stretch, following in reversed(list(zip(stretches, [*stretches[1:], None], strict=True))):
        _cap(limits, along, stretch.start, stretch.end, SPEED_LIMITS[stretch.street.lanes])
        if stretch.junction and following:
            line = stretch.end - vehicle.FRONT
            _cap(limits, along, line, following.start, _JUNCTION_SPEED)
            if not stretch.junction.through_has_priority:
                _cap(limits, along, line - 2, line, _GIVE_WAY_SPEED)
            if here < following.start:
                stop_line, junction_end = line - here, following.start - here
    _cap(limits, along, route.length - 10, math.inf, 0.0)
    braking = 2 * 1.3 * _AHEAD
    reachable = np.minimum.accumulate((limits**2 + braking)[::-1])[::-1] - braking
    return _Way(curve, style.pace * np.sqrt(np.maximum(reachable, 0.0)), stop_line, junction_end)


def _cap(limits: Array, along: Array, start: float, end: float, speed: float) -> None:
    np.minimum(limits, speed, out=limits, where=(along >= start) & (along <= end))


@dataclass(frozen=True, eq=False)
class _Barrier:
    """How far the ego may have gone at each step, and the gap it leaves when it stands."""

    limit: Array
    speed: Array
    gap: float


def _travel(way: _Way, style: _Style, speed: float, actors: list[Actor], futures: Array) -> Array:
    """The distance covered at each step: behind those on the way, and after those who cross it."""
    # The body swings wide of the rear axle's path in a bend.
    axle = way.curve.poses(_AHEAD[::2])
    swept = Curve(
        axle[:, :2] + vehicle.CENTRE * np.stack([np.cos(axle[:, 2]), np.sin(axle[:, 2])], 1)
    )
    along, aside = swept.measure(futures)
    turn = futures[..., HEADING] - swept.heading(along)
    cos, sin = np.cos(turn), np.abs(np.sin(turn))

    leaders, entrants = [], []
    for index, actor in enumerate(actors):
        length, width = actor.body.length / 2, actor.body.width / 2
        margin = 1.1 if actor.kind == "pedestrian" else 0.3
        clearance = np.abs(aside[index]) - length * sin[index] - width * np.abs(cos[index])
        on_way = (clearance < vehicle.WIDTH / 2 + margin) & (along[index] > 0)
        if not on_way.any():
            continue
        first, last = np.flatnonzero(on_way)[[0, -1]]
        alongside = cos[index, first] > 0.7
        if alongside and along[index, 0] < 1.0 and cos[index, 0] > 0.7:
            continue  # it comes from behind
        extent = length * np.abs(cos[index]) + width * sin[index] + vehicle.LENGTH / 2
        near, far = along[index] - extent, along[index, first] + extent[first]
        gap = 9.0 if actor.is_obstacle else 4.0
        if alongside:
            limit = np.where(np.arange(_STEPS) <= last, near, np.inf)
            barrier = _Barrier(limit, np.maximum(np.gradient(near, DT), 0.0), gap)
        else:
            barrier = _standing(near[on_way].min(), last, gap)
        if alongside and first == 0:
            leaders.append(barrier)
        else:
            entrants.append((barrier, first, first if alongside else last, near[first], far, actor))

    unhindered = _follow(way, style, speed, leaders)
    can_wait = way.stop_line > 0.9 * speed - 1.5
    for barrier, first, last, near, far, actor in entrants:
        goes_first = unhindered[max(first - round((style.headway + 0.3) / DT), 0)] > far
        committed = first > 0 and near < speed and actor.kind != "pedestrian"
        if goes_first or committed:
            continue
        at_junction = way.stop_line < near < way.junction_end + 5 and actor.kind != "pedestrian"
        if at_junction and can_wait:
            if unhindered[min(last + 5, _STEPS - 1)] > way.stop_line:
                leaders.append(_standing(way.stop_line, last, 0.7))
            barrier = replace(
                barrier, limit=np.where(np.arange(_STEPS) > last, barrier.limit, np.inf)
            )
        leaders.append(barrier)
    return _follow(way, style, speed, leaders)


def _standing(limit: float, until: int, gap: float) -> _Barrier:
    return _Barrier(np.where(np.arange(_STEPS) <= until, limit, np.inf), np.zeros(_STEPS), gap)


def _follow(way: _Way, style: _Style, speed: float, barriers: list[_Barrier]) -> Array:
    limits = np.array([barrier.limit for barrier in barriers]).reshape(-1, _STEPS)
    speeds = np.array([barrier.speed for barrier in barriers]).reshape(-1, _STEPS)
    gaps = np.array([barrier.gap for barrier in barriers], np.float64)
    return _roll_out(
        float(speed), way.limits, limits, speeds, gaps, style.acceleration, style.headway
    )


@njit(cache=True)
def _roll_out(
    speed: float,
    speed_limits: Array,
    limits: Array,
    speeds: Array,
    gaps: Array,
    eagerness: float,
    headway: float,
) -> Array:
    """The intelligent driver model, with the free-road term replaced by the speed limits."""
    travel = np.zeros(limits.shape[1])
    for step in range(len(travel) - 1):
        here = min(int(travel[step]), len(speed_limits) - 1)
        wanted = min(
            speed_limits[here], speed_limits[min(here + int(speed), len(speed_limits) - 1)]
        )
        acceleration = min(max(wanted - speed, -2.5), eagerness)
        for barrier in range(len(gaps)):
            closing = speed * (speed - speeds[barrier, step]) / (2 * math.sqrt(2.5 * eagerness))
            needed = gaps[barrier] + max(speed * headway + closing, 0.0)
            room = max(limits[barrier, step] - travel[step], 0.1)
            acceleration = min(acceleration, eagerness * (1 - (needed / room) ** 2))
        speed = max(speed + DT * max(acceleration, -7.0), 0.0)
        travel[step + 1] = travel[step] + DT * speed
    return travel
