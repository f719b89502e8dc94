"""A driver who knows the map and the forecast. It remembers nothing, so it can label any state."""

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import POSES
from drivor_ros.oracle import Grades, grade
from drivor_ros.oracle.collisions import NEVER
from drivor_ros.oracle.tracking import SPEED
from drivor_ros.sim.episode import FORECAST_TIMES, Episode
from drivor_ros.sim.speed_control import Temper, braking, conflicts_on, travel_along
from drivor_ros.sim.way import MAX_POSES, way_into
from drivor_ros.sim.world.actors import Actor
from drivor_ros.sim.world.layout import LANE_WIDTH

_PASSING_RANGE = 42.0
_FALLBACK_BRAKING = (1.5, 3.0, 8.0)
_SOON = 15  # steps


def expert_plan(episode: Episode, boldness: float = 0.0, poses: int = POSES) -> Array:
    """(poses, 3) in the ego's frame, every 0.5 s. `boldness` runs from -1, timid, to 1, hurried."""
    if not (-1 <= boldness <= 1 and POSES <= poses <= MAX_POSES):
        raise DrivorError(
            f"the expert takes a boldness of -1 to 1 and {POSES} to {MAX_POSES} poses"
        )
    speed = max(episode.state[SPEED], 0.0)
    actors, futures = episode.forecast()
    way = way_into(episode, _choose_lane(episode, actors, futures))
    conflicts = list(conflicts_on(way, actors, futures))
    travel = travel_along(way, Temper.of(boldness), speed, conflicts)
    fallbacks = [braking(travel, speed, deceleration) for deceleration in _FALLBACK_BRAKING]
    plans = way.plans(episode.pose, np.array([travel, *fallbacks]), poses)
    return np.asarray(plans[_first_safe(grade(episode.scene(), plans[:, :POSES]))])


def blind_plan(episode: Episode) -> Array:
    """Follows the route as the expert would if nobody else were there."""
    way = way_into(episode, 0.0)
    travel = travel_along(way, Temper.of(0.0), max(episode.state[SPEED], 0.0), conflicts=[])
    return way.plans(episode.pose, travel, POSES)


def _first_safe(grades: Grades) -> int:
    """The first plan without a collision, or a close call soon; failing that the last, a stop.

    A close call further off is left to the next plans: heeding it can keep a car standing for good.
    """
    collides = (grades.encounters.fault != NEVER).any(1)
    close = grades.encounters.close_call.min(1, initial=NEVER) < _SOON
    close[2:] = True  # not worth braking hard for
    return -1 if collides.all() else int(np.argmin(2 * collides + close))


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
