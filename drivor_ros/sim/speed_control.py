"""How fast a driver goes along a way: behind those who are on it, and after those who enter it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array, to_world
from drivor_ros.oracle.scene import DT
from drivor_ros.oracle.tracking import HEADING
from drivor_ros.sim.episode import FORECAST_TIMES
from drivor_ros.sim.way import AHEAD, Way
from drivor_ros.sim.world.actors import Actor
from drivor_ros.sim.world.curve import Curve

SAME_WAY = 0.7  # the cosine of the widest angle between two who go the same way
_STEPS = len(FORECAST_TIMES)
_STANDING_GAP, _ROOM_TO_STEER_ROUND = 4.0, 14.0  # metres behind anybody, and behind an obstacle
_LETS_CLEAR = 10  # steps for which a driver still waits after somebody has crossed


@dataclass(frozen=True)
class Temper:
    pace: float  # times each speed limit
    acceleration: float
    headway: float  # seconds behind a leader, and ahead of crossing traffic

    @classmethod
    def of(cls, boldness: float) -> "Temper":
        """`boldness` runs from -1, timid, to 1, hurried."""
        return cls(1 + 0.18 * boldness, 1.7 + 0.4 * boldness, 1.5 - 0.6 * boldness)


@dataclass(frozen=True, eq=False)
class _Barrier:
    """How far the ego may have gone at each step, and the gap it leaves when it stands."""

    limit: Array
    speed: Array
    gap: float


@dataclass(frozen=True, eq=False)
class Conflict:
    """An actor who is on the ego's way, or will be."""

    barrier: _Barrier
    leads: bool
    cross_traffic: bool
    enters: int  # steps from now
    clears: int  # when it has crossed, or has joined the way
    near: float  # where the ego would first touch it as it enters
    far: float  # and where it would be past it


def braking(travel: Array, speed: float, deceleration: float) -> Array:
    """That travel, cut short wherever braking to a stop from now on covers less."""
    slowing = np.minimum(FORECAST_TIMES, speed / deceleration)
    return np.minimum(travel, speed * slowing - deceleration * slowing**2 / 2)


def travel_along(way: Way, temper: Temper, speed: float, conflicts: Sequence[Conflict]) -> Array:
    """The distance covered at each step of the forecast."""
    barriers = [conflict.barrier for conflict in conflicts if conflict.leads]
    unhindered = _follow(way, temper, speed, barriers)
    can_wait = way.stop_line > 0.9 * speed - 1.5
    head_start = round((temper.headway + 0.3) / DT)
    for conflict in conflicts:
        if conflict.leads or unhindered[max(conflict.enters - head_start, 0)] > conflict.far:
            continue
        barrier = conflict.barrier
        if conflict.cross_traffic and conflict.enters and conflict.near < speed:
            continue  # too late to stop short of it, and stopping would block its way
        if (
            conflict.cross_traffic
            and can_wait
            and way.stop_line < conflict.near < way.junction_end + 5
        ):
            if unhindered[min(conflict.clears + 5, _STEPS - 1)] > way.stop_line:
                barriers.append(_standing(way.stop_line, conflict.clears, gap=0.7))
            afterwards = np.where(np.arange(_STEPS) > conflict.clears, barrier.limit, np.inf)
            barrier = replace(barrier, limit=afterwards)
        barriers.append(barrier)
    return _follow(way, temper, speed, barriers)


def conflicts_on(way: Way, actors: list[Actor], futures: Array) -> Iterator[Conflict]:
    # In a bend, the body swings wide of the rear axle's path.
    swept = Curve(to_world(way.curve.poses(AHEAD[::2]), (vehicle.CENTRE, 0, 0))[:, :2])
    alongs, asides = swept.measure(futures)
    turns = futures[..., HEADING] - swept.heading(alongs)
    rows = zip(actors, alongs, np.abs(asides), np.cos(turns), np.abs(np.sin(turns)), strict=True)
    for actor, along, aside, cos, sin in rows:
        length, width = actor.body.length / 2, actor.body.width / 2
        on_foot, same_way = actor.kind == "pedestrian", cos > SAME_WAY
        clearance = aside - length * sin - width * np.abs(cos) - vehicle.WIDTH / 2
        on_way = (clearance < (1.1 if on_foot else 0.3)) & (along > 0)
        if not on_way.any():
            continue
        first, last = np.flatnonzero(on_way)[[0, -1]]
        if same_way[0] and same_way[first] and along[0] < 1.0:
            continue  # it comes from behind
        extent = length * np.abs(cos) + width * sin + vehicle.LENGTH / 2
        near, gap = along - extent, _ROOM_TO_STEER_ROUND if actor.is_obstacle else _STANDING_GAP
        if same_way[first]:
            limit = np.where(np.arange(_STEPS) <= last, near, np.inf)
            barrier = _Barrier(limit, np.maximum(np.gradient(near, DT), 0.0), gap)
        else:
            barrier = _standing(near[on_way].min(), last + _LETS_CLEAR, gap)
        yield Conflict(
            barrier,
            leads=same_way[0] and first == 0,
            cross_traffic=not (on_foot or same_way[0]),
            enters=first,
            clears=first if same_way[first] else last,
            near=near[first],
            far=along[first] + extent[first],
        )


def _standing(limit: float, until: int, gap: float) -> _Barrier:
    return _Barrier(np.where(np.arange(_STEPS) <= until, limit, np.inf), np.zeros(_STEPS), gap)


def _follow(way: Way, temper: Temper, speed: float, barriers: list[_Barrier]) -> Array:
    limits = np.array([barrier.limit for barrier in barriers]).reshape(-1, _STEPS)
    speeds = np.array([barrier.speed for barrier in barriers]).reshape(-1, _STEPS)
    gaps = np.array([barrier.gap for barrier in barriers], np.float64)
    return _roll_out(
        float(speed),
        temper.pace * way.limits,
        limits,
        speeds,
        gaps,
        temper.acceleration,
        temper.headway,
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
