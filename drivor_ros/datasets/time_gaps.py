"""The seconds that part the ego from the nearest road user, at each measured step of a plan."""

import math

import numpy as np
from numba import njit

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array
from drivor_ros.datasets.on_route import MEASURED_STEPS, STRIDE, OnRoute, centre_poses
from drivor_ros.oracle import Grades, Scene
from drivor_ros.oracle.collisions import Box, overlap
from drivor_ros.oracle.scene import DT
from drivor_ros.sim.speed_control import SAME_WAY

MOVING = 1.0  # m/s
_CREEPING = 2.0  # m/s; slower than this, a gap counts as it would at this speed
_MARGIN, _MARGIN_ON_FOOT = 0.25, 1.0  # metres around a road user
_NEAR = 7.0  # metres between centres, beyond which no two road users touch
_CLEARED_WITHIN = 5  # measured steps; an obstacle that the ego steers clear of by then is no leader
_CROSSING_SHARE = 0.5  # of a crossing gap counts, as one image does not show how fast anybody is


def time_gaps(grades: Grades, ego: OnRoute, others: OnRoute) -> Array:
    """(N, measured steps)."""
    scene = grades.scene
    margins = np.where(scene.agent_type == "pedestrian", _MARGIN_ON_FOOT, _MARGIN)
    reach = vehicle.WIDTH / 2 + others.half_width + margins[:, None]
    in_line = np.abs(others.left - ego.left) < reach
    # Whoever follows already must keep their own distance, though their forecast ignores the ego.
    follows = (in_line & (others.along < ego.along))[..., 0].all(0)
    following = _following_gaps(scene, ego, others, reach, in_line).min(
        1, initial=np.inf, where=~follows[:, None]
    )

    drives, places = centre_poses(grades), scene.agent_pose[..., :2]
    lowest, highest = drives[..., :2].min((0, 1)), drives[..., :2].max((0, 1))
    near = np.all((places > lowest - _NEAR) & (places < highest + _NEAR), axis=-1)
    moving = np.linalg.norm(scene.agent_velocity, axis=-1) > MOVING
    half_sizes = scene.agent_size / 2 + margins[:, None]
    counts = near & moving & ~follows[:, None]
    crossing = _crossing_gaps(drives, scene.agent_pose, half_sizes, counts)
    return np.minimum(following, _CROSSING_SHARE * crossing)


def _following_gaps(
    scene: Scene, ego: OnRoute, others: OnRoute, reach: Array, in_line: Array
) -> Array:
    """(N, A, steps) by which one follows the other, while in line: within `reach` sideways."""
    ahead = others.along - ego.along
    gap = np.abs(ahead) - ego.half_length - others.half_length

    steps = np.arange(len(MEASURED_STEPS))
    later = np.minimum(steps + _CLEARED_WITHIN, steps[-1])
    steers_clear = (np.abs(others.left - ego.left[..., later]) > reach) & (gap > 0)
    leads = (ahead > 0) & ~(steers_clear & scene.agent_is_still[:, None])
    is_cut_off = (ahead <= 0) & (others.speed > MOVING)
    closing = np.maximum(np.where(leads, ego.speed, others.speed), _CREEPING)

    # Where the route turns, a vehicle that only passes by would seem to be on it.
    pace = np.hypot(others.speed, others.speed_left)
    on_foot = (scene.agent_type == "pedestrian")[:, None]
    passes_by = (pace > MOVING) & (others.speed < SAME_WAY * pace) & ~on_foot
    counts = in_line & (leads | is_cut_off) & ~passes_by
    return np.where(counts, np.maximum(gap, 0.0) / closing, np.inf)


@njit(cache=True)
def _crossing_gaps(drives: Array, poses: Array, half_sizes: Array, counts: Array) -> Array:
    """The post-encroachment time: how much sooner or later somebody crosses the ego's place."""
    gaps = np.full((len(drives), len(MEASURED_STEPS)), np.inf)
    half_size = np.array([vehicle.LENGTH, vehicle.WIDTH]) / 2
    others = [
        (step, _box(poses[agent, step], half_sizes[agent]))
        for agent in range(len(poses))
        for step in range(1, poses.shape[1], STRIDE)
        if counts[agent, step]
    ]
    for drive in range(len(drives)):
        for index, step in enumerate(MEASURED_STEPS):
            ego = _box(drives[drive, step], half_size)
            for its_step, other in others:
                if ego.cos * other.cos + ego.sin * other.sin < SAME_WAY and overlap(ego, other):
                    gaps[drive, index] = min(gaps[drive, index], DT * abs(its_step - step))
    return gaps


@njit(cache=True)
def _box(pose: Array, half_size: Array) -> Box:
    return Box(pose[0], pose[1], math.cos(pose[2]), math.sin(pose[2]), half_size[0], half_size[1])
