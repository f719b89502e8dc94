"""What the simulator knows about its images: targets that teach a small encoder where to look.

They are never an input. Each is scaled so that an error of 1 is a large one, and is NaN where the
images cannot tell it.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from drivor_ros.core import lens, vehicle
from drivor_ros.core.geometry import Array, to_local, to_world
from drivor_ros.core.rig import CAMERAS, Camera
from drivor_ros.datasets.sample import LANES, PATCH_TARGETS, ROUTE_DISTANCES, SCENE_TARGETS
from drivor_ros.model.config import PATCH, ModelConfig
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.world.actors import Actor
from drivor_ros.sim.world.layout import LANE_WIDTH
from drivor_ros.sim.world.town import Section

# Metres.
_NEAREST, _RANGE = 3.0, 55.0  # between which a small image shows distance
_TURN_IS_SEEN = 10.0  # before a junction
_PRIORITY_IS_SEEN = 30.0  # likewise
_JUNCTION_DEPTH = 10.0  # from its edge to its middle
_HAZARD_AHEAD, _HAZARD_BESIDE = 35.0, 3.0
_YES = 2.0  # the target for a fact that holds
_IN_VIEW = 0.5  # the cosine of the widest angle from a camera's axis
# A box's centre, then corners drawn in, so that a patch that holds a sliver of it does not count.
_BOX = np.array([(0, 0, 0.5), *itertools.product((-0.4, 0.4), (-0.4, 0.4), (0.15, 0.85))])
_PRESENT, _COLUMN_OFFSET = PATCH_TARGETS.index("present"), PATCH_TARGETS.index("column_offset")


@dataclass(frozen=True)
class _RoadUser:
    """A road user, measured along the ego's route."""

    actor: Actor
    gap: float  # from the ego's rear axle to its near end
    lateral_offset: float
    speed: float


def patch_targets(episode: Episode, config: ModelConfig) -> Array:
    """(cameras, patches, PATCH_TARGETS): the nearest road user in each patch."""
    targets = np.full((len(CAMERAS), *config.grid, len(PATCH_TARGETS)), np.nan, np.float16)
    targets[..., _PRESENT] = 0
    placed = [(to_local(episode.pose, actor.pose), actor) for actor in _nearby(episode)]
    placed.sort(key=lambda entry: -math.hypot(*entry[0][:2]))  # the nearest is painted last
    boxes = np.array([_box(pose, actor) for pose, actor in placed]).reshape(-1, len(_BOX), 3)
    for grid, name in zip(targets, CAMERAS, strict=True):
        _paint(grid, config.rig[name].resized(*config.image_size), placed, boxes)
    return targets.reshape(len(CAMERAS), -1, len(PATCH_TARGETS))


def scene_targets(episode: Episode) -> Array:
    """(SCENE_TARGETS,): the route's shape, the next junction, and who is ahead."""
    here = float(episode.town.route.measure(episode.pose)[0])
    section = episode.town.stretch_at(here)
    to_junction = section.end - here if section.junction else math.inf
    road_users = _on_route(episode, here)
    targets = {
        **_route_shape(episode, here, to_junction),
        **_junction(section, to_junction),
        **_lane_leaders(road_users),
        **_hazards(road_users),
    }
    return np.array([targets[name] for name in SCENE_TARGETS], np.float32)


def _route_shape(episode: Episode, here: float, to_junction: float) -> dict[str, float]:
    poses = to_local(episode.pose, episode.town.route.poses(here + np.array(ROUTE_DISTANCES)))
    targets = {}
    for distance, (_, left, heading) in zip(ROUTE_DISTANCES, poses, strict=True):
        hidden = _TURN_IS_SEEN < to_junction < distance
        typical_left = 0.7 + distance / 12
        targets[f"route_left_{distance}m"] = math.nan if hidden else left / typical_left
        targets[f"route_heading_{distance}m"] = math.nan if hidden else 5 * heading
    return targets


def _junction(section: Section, to_junction: float) -> dict[str, float]:
    gives_way = math.nan
    if section.junction and 0 < to_junction < _PRIORITY_IS_SEEN:
        gives_way = 0.0 if section.junction.through_has_priority else _YES
    return {
        "junction_nearness": _nearness(to_junction + _JUNCTION_DEPTH),
        "gives_way": gives_way,
        "lane_count": section.street.lanes,
    }


def _lane_leaders(road_users: list[_RoadUser]) -> dict[str, float]:
    """The nearest road user ahead in each lane."""
    targets = {}
    for lane, centre in zip(LANES, (-LANE_WIDTH, 0.0, LANE_WIDTH), strict=True):
        ahead = [
            u for u in road_users if u.gap > 0 and abs(u.lateral_offset - centre) < LANE_WIDTH / 2
        ]
        leader = min(ahead, key=lambda user: user.gap, default=None)
        targets[f"{lane}_nearness"] = _nearness(leader.gap) if leader else 0.0
        targets[f"{lane}_speed"] = leader.speed / 5 if leader else math.nan
        targets[f"{lane}_lateral_offset"] = leader.lateral_offset - centre if leader else math.nan
    return targets


def _hazards(road_users: list[_RoadUser]) -> dict[str, float]:
    close = [
        user.actor
        for user in road_users
        if 0 < user.gap < _HAZARD_AHEAD and abs(user.lateral_offset) < _HAZARD_BESIDE
    ]
    return {
        "obstacle_ahead": _YES if any(actor.is_obstacle for actor in close) else 0.0,
        "pedestrian_ahead": _YES if any(actor.kind == "pedestrian" for actor in close) else 0.0,
    }


def _on_route(episode: Episode, here: float) -> list[_RoadUser]:
    route, actors = episode.town.route, _nearby(episode)
    poses = np.array([actor.pose for actor in actors]).reshape(-1, 3)
    return [
        _RoadUser(
            actor,
            gap=along - here - actor.body.length / 2,
            lateral_offset=lateral_offset,
            speed=actor.speed * math.cos(actor.pose[2] - route.heading(along)),
        )
        for actor, along, lateral_offset in zip(actors, *route.measure(poses), strict=True)
    ]


def _nearness(distance: float) -> float:
    """0 at the range's end, and rising with the logarithm."""
    return 3 * math.log(_RANGE / np.clip(distance, _NEAREST, _RANGE))


def _nearby(episode: Episode) -> list[Actor]:
    return [a for a in episode.actors if math.dist(a.pose[:2], episode.pose[:2]) < _RANGE]


def _box(pose: Array, actor: Actor) -> Array:
    body = actor.body
    points = to_world(pose, _BOX * (body.length, body.width, 0))
    points[:, 2] = _BOX[:, 2] * body.height + vehicle.ROAD_Z
    return points


def _paint(grid: Array, camera: Camera, placed: list[tuple[Array, Actor]], boxes: Array) -> None:
    rays = boxes - camera.position
    pixels, valid = lens.project(camera, rays)
    along_axis = rays @ camera.vehicle_from_optical[:, 2]
    in_view = valid & (along_axis > _IN_VIEW * np.linalg.norm(rays, axis=2))
    for (pose, actor), cells, seen, ray_to_centre in zip(
        placed, pixels / PATCH, in_view, rays[:, 0], strict=True
    ):
        if not seen.any():
            continue
        left, top = np.maximum(np.floor(cells[seen].min(0)), 0).astype(int)
        right, bottom = np.maximum(np.floor(cells[seen].max(0)) + 1, 0).astype(int)
        covered, targets = grid[top:bottom, left:right], _road_user(actor, pose, ray_to_centre)
        covered[:] = [targets[name] for name in PATCH_TARGETS]
        if seen[0]:
            middles = np.arange(covered.shape[1]) + 0.5
            covered[..., _COLUMN_OFFSET] = cells[0, 0] - left - middles


def _road_user(actor: Actor, pose: Array, ray: Array) -> dict[str, float]:
    facing = pose[2] - math.atan2(ray[1], ray[0])
    signals_left, signals_right = actor.signals
    return {
        "present": 1.0,
        "nearness": _nearness(math.hypot(*ray[:2])),
        "column_offset": math.nan,  # it differs from patch to patch
        "facing_away": math.cos(facing),
        "facing_left": math.sin(facing),
        "speed": actor.speed / 4,
        "braking": float(actor.braking),
        "signals_left": float(signals_left),
        "signals_right": float(signals_right),
        "obstacle": float(actor.is_obstacle),
        "pedestrian": float(actor.kind == "pedestrian"),
    }
