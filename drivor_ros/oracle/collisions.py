"""At-fault collisions and time to collision, between the ego's box and the agents' boxes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from drivor_ros.core.geometry import Array
from drivor_ros.oracle.areas import Areas
from drivor_ros.oracle.scene import DT, Scene
from drivor_ros.oracle.tracking import HEADING, X, Y

NEVER = np.iinfo(np.int64).max
# NAVSIM's thresholds. A bearing runs from the ego's rear axle to the agent's centre.
_COS_AHEAD = math.cos(math.radians(30))
_COS_BEHIND = math.cos(math.radians(150))
_STOPPED = 0.05  # m/s
_STOPPED_FOR_TTC = 0.005
_TTC_STEPS = 9  # time to collision looks this far ahead,
_TTC_STRIDE = 3  # at every third step


class Box(NamedTuple):
    x: float  # of the centre
    y: float
    cos: float  # of the heading
    sin: float
    half_length: float
    half_width: float


class Sighting(NamedTuple):
    """Where an agent is, `lead` steps after the ego's `step`."""

    step: int
    lead: int
    box: Box


class Ego(NamedTuple):
    """One drive at one step."""

    x: float  # of the rear axle
    y: float
    cos: float
    sin: float
    speed: float


class Outline(NamedTuple):
    """The ego's, from its rear axle."""

    half_width: float
    front: float
    back: float


@dataclass(frozen=True, eq=False)
class Encounters:
    """For each of (N, A) drives and agents: the step at which it first happens, or NEVER."""

    contact: Array
    fault: Array  # a contact for which the ego is to blame
    close_call: Array  # under a second from a collision that would be the ego's fault


def encounter(scene: Scene, states: Array, speeds: Array, areas: Areas) -> Encounters:
    """Judge states (N, up to 41, 6), whose unsigned speeds are (N, steps)."""
    astray = areas.straddling | areas.off_road
    heading = states[..., HEADING]
    drives = np.stack(
        [states[..., X], states[..., Y], np.cos(heading), np.sin(heading), speeds], -1
    )
    exposed = astray | areas.axle_in_junction
    agents = (scene.agent_pose, scene.agent_size, scene.agent_valid, scene.agent_is_still)
    return Encounters(*_judge(drives, scene.ego_dims, astray, exposed, *agents))


@njit(cache=True)
def _judge(
    drives: Array,
    ego_dims: Array,
    astray: Array,
    exposed: Array,
    poses: Array,
    sizes: Array,
    valid: Array,
    still: Array,
) -> tuple[Array, Array, Array]:
    """The fields of `Encounters`. `drives` is (N, steps, 5), with the fields of `Ego`."""
    width, front, back, _ = ego_dims
    outline = Outline(width / 2, front, back)
    reach = _reach(drives, math.hypot(max(front, back), width / 2))
    contact = np.full((len(drives), len(poses)), NEVER)
    fault, close_call = contact.copy(), contact.copy()
    for agent in range(len(poses)):
        sightings = _sightings(poses[agent], sizes[agent], valid[agent], reach)
        if not sightings:
            continue
        for drive in range(len(drives)):
            contact[drive, agent], fault[drive, agent] = _first_contact(
                drives[drive], outline, astray[drive], sightings, still[agent]
            )
            close_call[drive, agent] = _first_close_call(
                drives[drive], outline, exposed[drive], sightings
            )
    return contact, fault, close_call


@njit(cache=True)
def _sightings(poses: Array, size: Array, valid: Array, reach: Array) -> list[Sighting]:
    """Those of one agent that some drive might touch, in the order in which they are judged."""
    length, width = size
    radius = math.hypot(length, width) / 2
    sightings = []
    for step in range(len(reach)):
        west, east, south, north = reach[step]
        for lead in range(0, _TTC_STEPS + 1, _TTC_STRIDE):
            x, y, heading = poses[step + lead]
            is_near = west - radius <= x <= east + radius and south - radius <= y <= north + radius
            if is_near and valid[step + lead]:
                box = Box(x, y, math.cos(heading), math.sin(heading), length / 2, width / 2)
                sightings.append(Sighting(step, lead, box))
    return sightings


@njit(cache=True)
def _first_contact(
    drive: Array, outline: Outline, astray: Array, sightings: list[Sighting], is_still: bool
) -> tuple[int, int]:
    """The steps of the contact and of the fault. A blameless contact excuses the agent for good."""
    for step, lead, agent in sightings:
        if lead > 0:
            continue
        ego = _ego_at(drive, step)
        if overlap(_body(ego, outline, 0), agent):
            careless = overlap(_front_bumper(ego, outline), agent) or astray[step]
            is_behind = _cos_bearing(ego, agent) < _COS_BEHIND
            at_fault = ego.speed > _STOPPED and (is_still or (careless and not is_behind))
            return step, step if at_fault else NEVER
    return NEVER, NEVER


@njit(cache=True)
def _first_close_call(
    drive: Array, outline: Outline, exposed: Array, sightings: list[Sighting]
) -> int:
    """Here too, the first foreseen contact decides."""
    for step, lead, agent in sightings:
        ego = _ego_at(drive, step)
        if ego.speed >= _STOPPED_FOR_TTC and overlap(_body(ego, outline, lead), agent):
            cos_bearing = _cos_bearing(ego, agent)
            is_ahead, is_behind = cos_bearing > _COS_AHEAD, cos_bearing < _COS_BEHIND
            return step if is_ahead or (exposed[step] and not is_behind) else NEVER
    return NEVER


@njit(cache=True)
def _ego_at(drive: Array, step: int) -> Ego:
    return Ego(drive[step, 0], drive[step, 1], drive[step, 2], drive[step, 3], drive[step, 4])


@njit(cache=True)
def _body(ego: Ego, outline: Outline, lead: int) -> Box:
    """The ego's box after carrying straight on for `lead` steps."""
    ahead = (outline.front - outline.back) / 2 + ego.speed * lead * DT
    x, y = ego.x + ahead * ego.cos, ego.y + ahead * ego.sin
    return Box(x, y, ego.cos, ego.sin, (outline.front + outline.back) / 2, outline.half_width)


@njit(cache=True)
def _front_bumper(ego: Ego, outline: Outline) -> Box:
    x, y = ego.x + outline.front * ego.cos, ego.y + outline.front * ego.sin
    return Box(x, y, ego.cos, ego.sin, 0.0, outline.half_width)


@njit(cache=True)
def _cos_bearing(ego: Ego, agent: Box) -> float:
    return math.cos(math.atan2(agent.y - ego.y, agent.x - ego.x) - math.atan2(ego.sin, ego.cos))


@njit(cache=True)
def _reach(drives: Array, radius: float) -> Array:
    """For each step, the bounds (west, east, south, north) of all that any drive can touch."""
    bounds = np.empty((drives.shape[1], 4))
    for step in range(drives.shape[1]):
        west, east, south, north = math.inf, -math.inf, math.inf, -math.inf
        for drive in range(len(drives)):
            x, y, cos, sin, speed = drives[drive, step]
            slide = speed * _TTC_STEPS * DT
            west, east = min(west, x, x + slide * cos), max(east, x, x + slide * cos)
            south, north = min(south, y, y + slide * sin), max(north, y, y + slide * sin)
        bounds[step, 0], bounds[step, 1] = west - radius, east + radius
        bounds[step, 2], bounds[step, 3] = south - radius, north + radius
    return bounds


@njit(cache=True)
def overlap(one: Box, other: Box) -> bool:
    """Whether no side of either box separates them. Boxes that touch overlap."""
    x, y, cos, sin, length, width = one
    other_x, other_y, other_cos, other_sin, other_length, other_width = other
    dx, dy = other_x - x, other_y - y
    along, across = abs(cos * other_cos + sin * other_sin), abs(cos * other_sin - sin * other_cos)
    return (
        abs(dy * cos - dx * sin) <= width + other_length * across + other_width * along
        and abs(dx * cos + dy * sin) <= length + other_length * along + other_width * across
        and abs(dx * other_cos + dy * other_sin) <= other_length + length * along + width * across
        and abs(dy * other_cos - dx * other_sin) <= other_width + length * across + width * along
    )
