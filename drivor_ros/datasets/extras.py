"""Road users who are put into one sample and are gone in the next.

A drive meets a pedestrian or an obstacle about once, and a small model needs thousands of each.
"""

import math
from dataclasses import dataclass

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array, to_world
from drivor_ros.core.records import Command
from drivor_ros.oracle.tracking import SPEED
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.world.actors import Actor
from drivor_ros.sim.world.layout import LANE_WIDTH, SPEED_LIMITS
from drivor_ros.sim.world.situations import CONES, ROOM_AFTER_ROADBLOCK, crossing
from drivor_ros.sim.world.town import Section

_VEHICLES = ("car", "car", "car", "van")
# Metres.
_CLEARANCE = 6.0  # from those who are really there
_BESIDE = 2.8  # to the side, from where the ego and a vehicle fit next to each other
_BEFORE_JUNCTION, _INTO_JUNCTION = 25.0, 3.0  # where the ego's front looks out for cross traffic
_CROSSED = 3.5  # beyond the route, from where a pedestrian no longer matters


def watches_junction(episode: Episode) -> bool:
    front = float(episode.town.route.measure(episode.pose)[0]) + vehicle.FRONT
    return -_INTO_JUNCTION < episode.town.stretch_at(front).end - front < _BEFORE_JUNCTION


def draw_extras(episode: Episode, rng: np.random.Generator) -> list[Actor]:
    """Often nobody: there must be a place for them."""
    along, lateral_offset = map(float, episode.town.route.measure(episode.pose))
    front = along + vehicle.FRONT
    section = episode.town.stretch_at(front)
    casting, groups = _Casting(episode, section, front, lateral_offset, rng), []
    if watches_junction(episode) and rng.random() < 0.65:
        groups.append(casting.priority_traffic())
    elif rng.random() < 0.28:
        groups.append(casting.pedestrian())
    elif rng.random() < 0.3:
        groups.append(casting.roadblock())
    elif rng.random() < 0.25:
        groups.append(casting.slow_truck())
    if rng.random() < 0.3:
        groups.append(casting.neighbour())

    extras: list[Actor] = []
    for group in groups:
        others = [*episode.actors, *extras]
        if all(math.dist(a.pose[:2], b.pose[:2]) > _CLEARANCE for a in group for b in others):
            extras += group
    return extras


@dataclass(frozen=True)
class _Casting:
    """Each method gives nobody where its road user has no place."""

    episode: Episode
    section: Section
    front: float  # the ego's, along the route
    lateral_offset: float
    rng: np.random.Generator

    def pedestrian(self) -> list[Actor]:
        rng, speed = self.rng, self.episode.state[SPEED]
        spot = self.front + rng.uniform(1 + 0.6 * speed, 10 + 3.5 * speed)
        if spot > self.section.end - 10:
            return []
        origin, _ = crossing(self.section, from_left=rng.random() < 0.5)
        walks = rng.random() < 0.85
        crossed = rng.random() * math.copysign(abs(origin) + _CROSSED, -origin)
        lateral_offset = origin + crossed if walks else origin
        pose = self._pose(spot, lateral_offset) - (0, 0, math.copysign(np.pi / 2, origin))
        name, pace = self._name(), rng.uniform(1.2, 1.7)
        return [Actor(name, "pedestrian", tuple(pose), pace if walks else 0.0)]

    def roadblock(self) -> list[Actor]:
        rng = self.rng
        nearest = -8 if self.lateral_offset > _BESIDE else 13 + 0.7 * self.episode.state[SPEED]
        spot = self.front + rng.uniform(nearest, 55)
        if self.section.street.lanes == 1 or spot > self.section.end - ROOM_AFTER_ROADBLOCK:
            return []
        if rng.random() < 0.5:
            return [Actor(self._name(), "cone", tuple(self._pose(spot - b, y))) for b, y in CONES]
        kind = str(rng.choice([*_VEHICLES, "truck"]))
        pose = self._pose(spot, rng.uniform(-0.6, 0.1))
        return [Actor(self._name(), kind, tuple(pose), signals=(True, True))]

    def slow_truck(self) -> list[Actor]:
        spot = self.front + self.rng.uniform(-16 if self.lateral_offset > _BESIDE else 11, 45)
        if not self.section.start + 10 < spot < self.section.end - 25:
            return []
        return [
            Actor(self._name(), "truck", tuple(self._pose(spot, 0.0)), self.rng.uniform(3.5, 5.5))
        ]

    def neighbour(self) -> list[Actor]:
        """A vehicle in the avenue's other lane, beside the ego or coming up behind it."""
        lane = LANE_WIDTH if self.lateral_offset < LANE_WIDTH / 2 else 0.0
        has_room = abs(self.lateral_offset - lane) > _BESIDE
        spot = self.front + self.rng.uniform(-32, 10 if has_room else -12)
        if self.section.street.lanes == 1 or not self.section.start < spot < self.section.end - 30:
            return []
        return self._vehicle(self._pose(spot, lane), self.rng.uniform(0.6, 1.05) * SPEED_LIMITS[2])

    def priority_traffic(self) -> list[Actor]:
        """A vehicle that will drive straight through the junction, and that the ego must let by."""
        rng = self.rng
        if not (junction := self.section.junction):
            return []
        if not junction.through_has_priority:
            arm = junction.arms.get((Command.LEFT, Command.RIGHT)[rng.integers(2)])
        else:
            arm = junction.arms.get(Command.STRAIGHT) if junction.turn == Command.LEFT else None
        if not arm:
            return []
        lane = self.episode.town.network.lanes[f"-{arm.name}_{rng.integers(arm.lanes)}"]
        pose = to_world(lane.poses(lane.length - 1), (rng.uniform(-34, 14), 0, 0))
        return self._vehicle(pose, rng.uniform(0.6, 1.05) * SPEED_LIMITS[arm.lanes])

    def _vehicle(self, pose: Array, speed: float) -> list[Actor]:
        return [Actor(self._name(), str(self.rng.choice(_VEHICLES)), tuple(pose), speed)]

    def _pose(self, along: float, lateral_offset: float) -> Array:
        return self.episode.town.route.poses(along, lateral_offset)

    def _name(self) -> str:
        """Colours follow from the name."""
        return f"extra{self.rng.integers(2**31)}"
