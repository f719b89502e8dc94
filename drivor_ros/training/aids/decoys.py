"""Plans that ignore the traffic. Good candidates alone would never show the scorer a failure."""

import numpy as np

from drivor_ros.core.geometry import Array, to_local
from drivor_ros.core.records import POSE_INTERVAL, POSES
from drivor_ros.oracle import Scene
from drivor_ros.sim.world.curve import Curve
from drivor_ros.sim.world.layout import LANE_WIDTH

_MIDDLES = POSE_INTERVAL * (np.arange(POSES) + 0.5)  # of the intervals between poses
_ACCELERATIONS = (-1.5, 2.2)  # m/s²
_LANES, _LANE_ODDS = (0.0, LANE_WIDTH), (0.75, 0.25)
_DRIFT, _CHANCE_OF_DRIFT = 1.5, 0.35  # metres to the side, as a standard deviation
_SETTLING_SECONDS, _SHORTEST_SETTLING = 3.0, 10.0  # to reach the lane, and in metres at least


def decoys(scene: Scene, count: int, rng: np.random.Generator) -> Array:
    """(count, 8, 3) along the route at any pace, into either lane or drifting out of it."""
    route, pose, speed = Curve(scene.centerline), scene.ego_state[:3], scene.ego_state[3]
    here, lateral_offset = route.measure(pose)
    accelerations = rng.uniform(*_ACCELERATIONS, (count, 1))
    along = POSE_INTERVAL * np.maximum(speed + accelerations * _MIDDLES, 0.0).cumsum(1)
    drift = rng.normal(0.0, _DRIFT, (count, 1)) * (rng.random((count, 1)) < _CHANCE_OF_DRIFT)
    shift = rng.choice(_LANES, (count, 1), p=_LANE_ODDS) + drift - lateral_offset
    # The offset follows a smoothstep, and the heading follows its slope.
    span = max(speed * _SETTLING_SECONDS, _SHORTEST_SETTLING)
    share = np.minimum(along / span, 1.0)
    poses = route.poses(here + along, lateral_offset + shift * share**2 * (3 - 2 * share))
    poses[..., 2] += np.arctan(shift * 6 * share * (1 - share) / span)
    return to_local(pose, poses)
