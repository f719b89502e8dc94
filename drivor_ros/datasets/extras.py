"""Road users who are put into one sample and are gone in the next.

A drive meets a pedestrian or an obstacle about once, and a small model needs thousands of each.
"""

import math

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import to_world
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


def draw_extras(episode: Episode, rng: np.random.Generator) -> list[Actor]:
    """Often nobody: there must be a place for them."""
    along, lateral_offset = map(float, episode.town.route.measure(episode.pose))
    front = along + vehicle.FRONT
    section = episode.town.stretch_at(front)
    groups = []
    if _INTO_JUNCTION > front - section.end > -_BEFORE_JUNCTION and rng.random() < 0.55:
        groups.append(_priority_traffic(episode, section, rng))
    elif rng.random() < 0.22:
        groups.append(_pedestrian(episode, section, front, rng))
    elif rng.random() < 0.3:
        groups.append(_roadblock(episode, section, front, lateral_offset, rng))
    elif rng.random() < 0.25:
        groups.append(_slow_truck(episode, section, front, lateral_offset, rng))
    if rng.random() < 0.3:
        groups.append(_neighbour(episode, section, front, lateral_offset, rng))

    extras: list[Actor] = []
    for group in groups:
        others = [*episode.actors, *extras]
        if all(math.dist(a.pose[:2], b.pose[:2]) > _CLEARANCE for a in group for b in others):
            extras += group
    return extras


def _pedestrian(
    episode: Episode, section: Section, front: float, rng: np.random.Generator
) -> list[Actor]:
    speed = episode.state[SPEED]
    spot = front + rng.uniform(2 + 0.8 * speed, 12 + 3.5 * speed)
    if spot > section.end - 10:
        return []
    origin, target = crossing(section, rng)
    walks = rng.random() < 0.8
    crossed = rng.random() ** 2  # the first steps matter most
    lateral_offset = origin + crossed * (target - origin) if walks else origin
    pose = episode.town.route.poses(spot, lateral_offset) - (0, 0, math.copysign(np.pi / 2, origin))
    name, pace = _name(rng), rng.uniform(1.2, 1.7)
    return [Actor(name, "pedestrian", tuple(pose), pace if walks else 0.0)]


def _roadblock(
    episode: Episode,
    section: Section,
    front: float,
    lateral_offset: float,
    rng: np.random.Generator,
) -> list[Actor]:
    nearest = -8 if lateral_offset > _BESIDE else 18
    route, spot = episode.town.route, front + rng.uniform(nearest, 55)
    if section.street.lanes == 1 or spot > section.end - ROOM_AFTER_ROADBLOCK:
        return []
    if rng.random() < 0.5:
        return [Actor(_name(rng), "cone", tuple(route.poses(spot - b, y))) for b, y in CONES]
    kind, pose = str(rng.choice([*_VEHICLES, "truck"])), route.poses(spot, rng.uniform(-0.6, 0.1))
    return [Actor(_name(rng), kind, tuple(pose), signals=(True, True))]


def _slow_truck(
    episode: Episode,
    section: Section,
    front: float,
    lateral_offset: float,
    rng: np.random.Generator,
) -> list[Actor]:
    spot = front + rng.uniform(-16 if lateral_offset > _BESIDE else 11, 45)
    if not section.start + 10 < spot < section.end - 25:
        return []
    return [
        Actor(_name(rng), "truck", tuple(episode.town.route.poses(spot)), rng.uniform(3.5, 5.5))
    ]


def _neighbour(
    episode: Episode,
    section: Section,
    front: float,
    lateral_offset: float,
    rng: np.random.Generator,
) -> list[Actor]:
    """A vehicle in the avenue's other lane, beside the ego or coming up behind it."""
    lane = LANE_WIDTH if lateral_offset < LANE_WIDTH / 2 else 0.0
    spot = front + rng.uniform(-32, 10 if abs(lateral_offset - lane) > _BESIDE else -12)
    if section.street.lanes == 1 or not section.start < spot < section.end - 30:
        return []
    pose, speed = episode.town.route.poses(spot, lane), rng.uniform(0.6, 1.05) * SPEED_LIMITS[2]
    return [Actor(_name(rng), str(rng.choice(_VEHICLES)), tuple(pose), speed)]


def _priority_traffic(episode: Episode, section: Section, rng: np.random.Generator) -> list[Actor]:
    """A vehicle that will drive straight through the junction, and that the ego must let by."""
    if not (junction := section.junction):
        return []
    if not junction.through_has_priority:
        arm = junction.arms.get((Command.LEFT, Command.RIGHT)[rng.integers(2)])
    else:
        arm = junction.arms.get(Command.STRAIGHT) if junction.turn == Command.LEFT else None
    if not arm:
        return []
    lane = episode.town.network.lanes[f"-{arm.name}_{rng.integers(arm.lanes)}"]
    pose = to_world(lane.poses(lane.length - 1), (rng.uniform(-34, 14), 0, 0))
    speed = rng.uniform(0.75, 1.05) * SPEED_LIMITS[arm.lanes]
    return [Actor(_name(rng), str(rng.choice(_VEHICLES)), tuple(pose), speed)]


def _name(rng: np.random.Generator) -> str:
    """Colours follow from the name."""
    return f"extra{rng.integers(2**31)}"
