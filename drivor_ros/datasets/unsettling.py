"""States to recover from, in which the ego's own motion does not give the answer away."""

import math

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import to_world
from drivor_ros.oracle.tracking import ACCELERATION, SPEED, STEERING
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.world.layout import LANE_WIDTH

_TOP_SPEED = 14.0
_CHANCE_OF_CROSSING = {1: 0.04, 2: 0.3}  # into the next lane, by the number of lanes each way
_CLEARANCE = 6.5  # metres between centres, after crossing


def unsettle_pose(episode: Episode, rng: np.random.Generator) -> None:
    """Often a little off its line, and at times anywhere in a change of lane."""
    here, lateral_offset = map(float, episode.town.route.measure(episode.pose))
    section = episode.town.stretch_at(here)
    if (
        here < section.end - vehicle.FRONT
        and rng.random() < _CHANCE_OF_CROSSING[section.street.lanes]
    ):
        aside = rng.uniform(0.5, LANE_WIDTH + 0.8) - lateral_offset
        centre = to_world(episode.pose, (vehicle.CENTRE, aside, 0.0))[:2]
        if all(math.dist(centre, actor.pose[:2]) > _CLEARANCE for actor in episode.actors):
            episode.displace(aside, rng.normal(0.0, 0.11))
            return
    if rng.random() < 0.6:
        episode.displace(np.clip(rng.normal(0.0, 0.55), -1.2, 1.5), rng.normal(0.0, 0.06))


def unsettle_motion(episode: Episode, rng: np.random.Generator) -> None:
    """Nothing that the cameras would show."""
    speed = episode.state[SPEED] + (rng.normal(0.0, 2.5) if rng.random() < 0.45 else 0.0)
    episode.displace(speed=np.clip(speed, 0.0, _TOP_SPEED))
    if rng.random() < 0.8:
        episode.state[ACCELERATION] = rng.normal(0.0, 1.1)
        episode.state[STEERING] += rng.normal(0.0, 0.25) / max(episode.state[SPEED], 3.0)
