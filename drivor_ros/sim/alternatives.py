"""What drivers who differ would do at one moment: in either lane, at their own pace, or braking."""

from dataclasses import dataclass

import numpy as np

from drivor_ros.core.geometry import Array
from drivor_ros.core.records import POSES
from drivor_ros.oracle import Scene, grade
from drivor_ros.oracle.collisions import NEVER
from drivor_ros.oracle.tracking import SPEED
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.speed_control import Temper, braking, conflicts_on, travel_along
from drivor_ros.sim.way import way_into
from drivor_ros.sim.world.actors import Actor
from drivor_ros.sim.world.layout import LANE_WIDTH

_TEMPERS = [Temper.of(boldness) for boldness in (-1.0, -0.33, 0.33, 1.0)]
_BRAKING = (1.5, 3.5)  # m/s²: easing off, and a firm stop
_EMERGENCY_BRAKING = 7.0
_MIN_SPEED_TO_BRAKE = 2.0  # below it, nobody stops without a reason
# Metres along the route, from the ego's rear axle.
_ROOM_TO_RETURN = 32.0  # before a junction, from where a driver heads back to the right lane
_TO_PASS = (-6.0, 50.0)  # where a road user in the right lane is a reason to be in the left one
_HOLDS_UP = (0.0, 40.0)  # and where it makes an impatient driver think of the oncoming lane
_SLOW = 7.5  # m/s; nobody passes a vehicle that is faster

# How rightful it is to be in the lane to the left of the route.
PASSING, KEEP_RIGHT, TOO_LATE, ONCOMING = 1.0, 0.7, 0.3, 0.0


@dataclass(frozen=True, eq=False)
class Alternatives:
    plans: Array  # (drivers, 8, 3); none collides, unless every plan does
    left_lane: float  # PASSING, KEEP_RIGHT, TOO_LATE or ONCOMING
    best_progress: float  # metres, by a plan that keeps the rules


def alternatives(episode: Episode, scene: Scene) -> Alternatives:
    """`scene` is the episode's."""
    here, lateral_offset = map(float, episode.town.route.measure(episode.pose))
    left_lane, worth_trying = _left_lane(episode, here)
    in_left_lane = worth_trying and left_lane > ONCOMING and lateral_offset > LANE_WIDTH / 2
    right = _in_lane(episode, 0.0, brakes=not in_left_lane)
    left = _in_lane(episode, LANE_WIDTH, brakes=in_left_lane) if worth_trying else right[:0]
    plans = np.concatenate([right, left])

    grades = grade(scene, plans)
    sound = (grades.encounters.fault == NEVER).all(1)
    rightful = np.array([True] * len(right) + [left_lane == PASSING] * len(left))
    best_progress = grades.progress[sound & rightful].max(initial=0.0)
    if not (sound & rightful).any():
        stop = _emergency_stop(episode, lateral_offset)
        return Alternatives(np.concatenate([plans[sound], stop]), left_lane, best_progress)
    return Alternatives(plans[sound], left_lane, best_progress)


def _in_lane(episode: Episode, lane: float, brakes: bool) -> Array:
    speed, way = max(episode.state[SPEED], 0.0), way_into(episode, lane)
    conflicts = list(conflicts_on(way, *episode.forecast()))
    travels = [travel_along(way, temper, speed, conflicts) for temper in _TEMPERS]
    if brakes and speed > _MIN_SPEED_TO_BRAKE:
        travels += [braking(travels[0], speed, deceleration) for deceleration in _BRAKING]
    return way.plans(episode.pose, np.array(travels), POSES)


def _emergency_stop(episode: Episode, lateral_offset: float) -> Array:
    speed, way = max(episode.state[SPEED], 0.0), way_into(episode, lateral_offset)
    travel = travel_along(way, _TEMPERS[0], speed, conflicts=[])
    return way.plans(episode.pose, braking(travel, speed, _EMERGENCY_BRAKING)[None], POSES)


def _left_lane(episode: Episode, here: float) -> tuple[float, bool]:
    """How rightful it is, and whether any driver would think of it."""
    section = episode.town.stretch_at(here)
    has_room = not section.junction or section.end - here > _ROOM_TO_RETURN
    slow = [a for a in episode.forecast()[0] if a.kind != "pedestrian" and a.speed < _SLOW]
    if section.street.lanes == 1:
        return ONCOMING, has_room and _any_in_right_lane(episode, slow, here, _HOLDS_UP)
    if not has_room:
        return TOO_LATE, False
    # Whoever brakes has a reason that may apply to the ego too.
    to_pass = [a for a in slow if a.is_obstacle or not a.braking]
    return PASSING if _any_in_right_lane(episode, to_pass, here, _TO_PASS) else KEEP_RIGHT, True


def _any_in_right_lane(
    episode: Episode, actors: list[Actor], here: float, within: tuple[float, float]
) -> bool:
    poses = np.reshape([actor.pose for actor in actors], (-1, 3))
    along, lateral_offset = episode.town.route.measure(poses)
    rearmost, foremost = here + np.array(within)
    return bool(
        np.any((along > rearmost) & (along < foremost) & (np.abs(lateral_offset) < LANE_WIDTH / 2))
    )
