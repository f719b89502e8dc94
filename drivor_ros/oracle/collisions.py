"""At-fault collisions and time to collision, between the ego's box and the agents' boxes."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from drivor_ros.core.geometry import Array
from drivor_ros.oracle.areas import Areas
from drivor_ros.oracle.scene import DT, Scene
from drivor_ros.oracle.tracking import HEADING, X, Y

NEVER = np.iinfo(np.int64).max
_AHEAD = math.cos(math.radians(30))
_BEHIND = math.cos(math.radians(150))
_STOPPED = 0.05
_STOPPED_FOR_TTC = 0.005
_TTC_STEPS = 9
_TTC_STRIDE = 3

Box = tuple[float, float, float, float, float, float]  # x, y, cos, sin, half length, half width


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
    ego = np.stack([states[..., X], states[..., Y], np.cos(heading), np.sin(heading), speeds], -1)
    agents = (scene.agent_pose, scene.agent_size, scene.agent_valid, scene.agent_is_still)
    return Encounters(
        *_judge(ego, scene.ego_dims, astray, astray | areas.axle_in_junction, *agents)
    )


@njit(cache=True)
def _judge(
    ego: Array,
    ego_dims: Array,
    astray: Array,
    exposed: Array,
    poses: Array,
    sizes: Array,
    valid: Array,
    still: Array,
) -> Array:
    """An agent's first contact decides: if the ego is not to blame, it is excused for good."""
    drives, steps = astray.shape
    width, front, back, _ = ego_dims
    middle, half_length = (front - back) / 2, (front + back) / 2
    first = np.full((3, drives, len(poses)), NEVER)
    reach = _reach(ego, math.hypot(max(front, back), width / 2))
    for agent in range(len(poses)):
        radius = math.hypot(sizes[agent, 0], sizes[agent, 1]) / 2
        foreseen = np.zeros(drives, np.bool_)
        for step in range(steps):
            for lead in range(0, _TTC_STEPS + 1, _TTC_STRIDE):
                at_x, at_y, turn = poses[agent, step + lead]
                west, east, south, north = reach[step]
                if not (
                    valid[agent, step + lead]
                    and west - radius <= at_x <= east + radius
                    and south - radius <= at_y <= north + radius
                ):
                    continue
                extent = (sizes[agent, 0] / 2, sizes[agent, 1] / 2)
                other = (at_x, at_y, math.cos(turn), math.sin(turn), extent[0], extent[1])
                for drive in range(drives):
                    x, y, cos, sin, speed = ego[drive, step]
                    slid = middle + speed * lead * DT
                    body = (x + slid * cos, y + slid * sin, cos, sin, half_length, width / 2)
                    if not _overlap(body, other):
                        continue
                    bearing = math.cos(math.atan2(at_y - y, at_x - x) - math.atan2(sin, cos))
                    behind = bearing < _BEHIND
                    if lead == 0 and first[0, drive, agent] == NEVER:
                        first[0, drive, agent] = step
                        bumper = (x + front * cos, y + front * sin, cos, sin, 0.0, width / 2)
                        careless = _overlap(bumper, other) or astray[drive, step]
                        if speed > _STOPPED and (still[agent] or (careless and not behind)):
                            first[1, drive, agent] = step
                    if speed >= _STOPPED_FOR_TTC and not foreseen[drive]:
                        foreseen[drive] = True
                        if bearing > _AHEAD or (exposed[drive, step] and not behind):
                            first[2, drive, agent] = step
    return first


@njit(cache=True)
def _reach(ego: Array, radius: float) -> Array:
    """For each step, the bounds (west, east, south, north) of all that any drive can touch."""
    bounds = np.empty((ego.shape[1], 4))
    for step in range(ego.shape[1]):
        west, east, south, north = math.inf, -math.inf, math.inf, -math.inf
        for drive in range(len(ego)):
            x, y, cos, sin, speed = ego[drive, step]
            slide = speed * _TTC_STEPS * DT
            west, east = min(west, x, x + slide * cos), max(east, x, x + slide * cos)
            south, north = min(south, y, y + slide * sin), max(north, y, y + slide * sin)
        bounds[step, 0], bounds[step, 1] = west - radius, east + radius
        bounds[step, 2], bounds[step, 3] = south - radius, north + radius
    return bounds


@njit(cache=True)
def _overlap(one: Box, other: Box) -> bool:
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
