"""Labels for the score heads that tell a careful plan from a narrow escape.

The oracle's official sub-scores pass or fail, and look 0.9 s ahead, so they leave most sound plans
tied. Each label here starts from the official one. The chances are estimates, not measurements.
"""

from dataclasses import dataclass

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array, to_world
from drivor_ros.oracle import Grades, Scene, grade
from drivor_ros.oracle.centerline import project
from drivor_ros.oracle.collisions import NEVER
from drivor_ros.oracle.comfort import rms_jerk
from drivor_ros.oracle.scene import DT
from drivor_ros.oracle.tracking import ACCELERATION, HEADING, SPEED, STEPS, STEPS_PER_POSE
from drivor_ros.sim.world.layout import LANE_WIDTH

_ALL_STEPS = np.arange(STEPS + 1)
_STEPS = _ALL_STEPS[4::3]  # for time gaps; nothing that a plan does can change the first moments

# The chance that a mishap at each step of a plan comes true, although the next plans may avert it.
_UNAVERTED = np.interp(DT * _ALL_STEPS, (1.5, 4.0), (1.0, 0.15))

# Time gaps.
_AMPLE_GAP = 2.4  # seconds that earn full marks for TTC
_RISKY_GAP = 0.6  # seconds; the chance of a collision falls as a bell curve of this width
_RISK_AT_NO_GAP = 0.6
_RISK_OF_FOLLOWING = 0.25  # that a leader brakes too hard, at no gap
_FOLLOWING_GAP = 0.7  # seconds of gap over which that risk decays
_CREEPING = 2.0  # m/s; slower than this, a gap counts as it would at this speed
_SIDE_MARGIN, _SIDE_MARGIN_ON_FOOT = 0.25, 1.0  # metres
_CLEARED_WITHIN = 5  # of those steps; an obstacle that the ego steers clear of by then is no leader
_SAME_WAY = 0.7  # the cosine of the widest angle between two who go the same way
# The chance of a collision that the forecast does not show.
_RISK_AT_SPEED, _AT_SPEED = 0.03, 10.0  # at so many m/s; it grows with the cube of the speed
_RISK_OF_PASSING = 0.07  # that a moving vehicle in the next lane pulls out
_PASSING_SPEED, _PASSING_RANGE = 3.0, 30.0  # m/s faster, and metres behind it, for the whole risk
# A vehicle on the left is far likelier to move over, and beyond some speed no braking avoids it.
_RISK_OF_UNDERTAKING, _UNDERTAKING_SPEEDS = 0.5, (3.0, 7.0)
_MOVING = 1.0  # m/s

_PROGRESS_MARGIN = 3.0  # metres added to both sides, so that creeping earns little in a queue
_SIGHT, _TURN_IS_ANNOUNCED = 34.0, 10.0  # metres ahead, and metres before a junction
_IN_LANE, _OUT_OF_LANE = 1.1, 2.2  # metres from a lane's centre
_OFF_CENTRE = 1.0  # metres from a lane's centre that halve the comfort
_JERK, _ACCELERATION = 1.5, 2.5  # each of these root mean squares halves the comfort


@dataclass(frozen=True, eq=False)
class _OnRoute:
    """Boxes measured along the route and to its left. The fields broadcast to (N, A, steps)."""

    along: Array
    left: Array
    half_length: Array
    half_width: Array
    speed: Array
    speed_left: Array


def graded_labels(scene: Scene, plans: Array, best_progress: float, left_lane: float) -> Array:
    """(N, 6). `left_lane` is the DDC of a plan that ends in the lane to the left of the route."""
    grades = grade(scene, plans)
    collided = grades.encounters.fault.min(1, initial=NEVER)[:, None] <= _ALL_STEPS
    in_sight = _in_sight(grades)
    off_road = grades.areas.off_road & in_sight
    ego, others = _ego(grades), _others(scene)
    time_gaps = _time_gaps(scene, ego, others)

    at_speed = np.mean((np.abs(grades.states[..., SPEED]) / _AT_SPEED) ** 3, axis=1)
    risks = [
        (_UNAVERTED * collided).max(1),
        _RISK_AT_NO_GAP * (_UNAVERTED[_STEPS] * np.exp(-((time_gaps / _RISKY_GAP) ** 2))).max(1),
        _RISK_OF_FOLLOWING * np.exp(-time_gaps / _FOLLOWING_GAP).mean(1),
        np.minimum(_RISK_AT_SPEED * at_speed, 1.0),
        _risk_of_passing(ego, others),
    ]
    progress = (grades.progress + _PROGRESS_MARGIN) / (best_progress + _PROGRESS_MARGIN)
    ends_at = _lateral_offset(scene, plans, in_sight)
    clear, on_road = ~collided.any(1), ~off_road.any(1)
    nc = np.prod(1 - np.array(risks), axis=0)
    dac = 1 - (_UNAVERTED * off_road).max(1)
    ttc = clear * np.minimum(time_gaps / _AMPLE_GAP, 1.0).mean(1)
    ep = clear * on_road * np.minimum(progress, 1.0)
    return np.stack([nc, dac, _place(ends_at, left_lane), ttc, ep, _ease(grades, ends_at)], 1)


def _in_sight(grades: Grades) -> Array:
    """(N, 41) the steps for which the planner can know where the route goes."""
    travelled = DT * np.abs(grades.states[..., SPEED]).cumsum(1)
    entered = np.maximum.accumulate(grades.areas.centre_in_junction, axis=1)
    to_junction = np.where(entered, travelled, np.inf).min(1, keepdims=True)
    return (travelled < _SIGHT) & ~(entered & (to_junction > _TURN_IS_ANNOUNCED))


def _lateral_offset(scene: Scene, plans: Array, in_sight: Array) -> Array:
    """(N,) of each plan's last pose in sight. The tracker's own overshoot is left out."""
    last = np.maximum(in_sight[:, STEPS_PER_POSE::STEPS_PER_POSE].sum(1) - 1, 0)
    ends = to_world(scene.ego_state[:3], plans[np.arange(len(plans)), last])
    return project(scene.centerline, ends[:, None, :2])[1][:, 0]


def _ego(grades: Grades) -> _OnRoute:
    poses = np.concatenate([grades.areas.centre, grades.states[..., HEADING, None]], -1)
    size = np.array([[vehicle.LENGTH, vehicle.WIDTH]])
    boxes = _measured(grades.scene, poses, size)
    return _OnRoute(**{name: values[:, None] for name, values in vars(boxes).items()})


def _others(scene: Scene) -> _OnRoute:
    return _measured(scene, scene.agent_pose, scene.agent_size)


def _measured(scene: Scene, poses: Array, sizes: Array) -> _OnRoute:
    """For the poses (..., steps, 3) of boxes' centres."""
    now, before = poses[:, _STEPS], poses[:, _STEPS - 1]
    along, left = project(scene.centerline, now[..., :2])
    legs = np.diff(scene.centerline, axis=0)
    leg = np.searchsorted(np.hypot(*legs.T).cumsum()[:-1], along)
    direction = np.arctan2(legs[leg, 1], legs[leg, 0])
    turn = now[..., HEADING] - direction
    cos, sin = np.cos(turn), np.sin(turn)
    length, width = sizes.T[..., None] / 2
    speed = np.linalg.norm(now[..., :2] - before[..., :2], axis=-1) / DT
    return _OnRoute(
        along,
        left,
        half_length=length * np.abs(cos) + width * np.abs(sin),
        half_width=length * np.abs(sin) + width * np.abs(cos),
        speed=speed * cos,
        speed_left=speed * sin,
    )


def _time_gaps(scene: Scene, ego: _OnRoute, others: _OnRoute) -> Array:
    """(N, steps) seconds by which the ego follows anybody, or anybody new follows the ego."""
    ahead, beside = others.along - ego.along, others.left - ego.left
    margin = np.where(scene.agent_type == "pedestrian", _SIDE_MARGIN_ON_FOOT, _SIDE_MARGIN)
    gap = np.abs(ahead) - ego.half_length - others.half_length
    reach = vehicle.WIDTH / 2 + others.half_width + margin[:, None]
    side_gap = np.abs(beside) - reach
    in_line = side_gap < 0
    later = np.minimum(np.arange(len(_STEPS)) + _CLEARED_WITHIN, len(_STEPS) - 1)
    steers_clear = (np.abs(others.left - ego.left[..., later]) > reach) & (gap > 0)
    in_the_way = in_line & (ahead > 0) & ~(steers_clear & scene.agent_is_still[:, None])

    closing = np.maximum(ego.speed - np.minimum(others.speed, 0.0), _CREEPING)
    behind_it = np.where(in_the_way, gap / closing, np.inf)
    # Whoever follows already must keep their own distance.
    follows = in_line[..., :1] & (ahead[..., :1] < 0)
    cut_off = in_line & (ahead <= 0) & ~follows & (others.speed > _MOVING)
    before_it = np.where(cut_off, gap / np.maximum(others.speed, _CREEPING), np.inf)
    approach = -np.sign(beside) * others.speed_left
    crosses = (gap < 0) & (approach > _MOVING) & (np.abs(others.speed) < approach / _SAME_WAY)
    across_it = np.where(crosses, side_gap / np.maximum(approach, _CREEPING), np.inf)
    shortest = np.minimum(np.minimum(behind_it, before_it), across_it)
    return np.maximum(shortest.min(1, initial=np.inf), 0.0)


def _risk_of_passing(ego: _OnRoute, others: _OnRoute) -> Array:
    """(N,) from coming up beside a vehicle that is going the ego's way."""
    ahead, beside = others.along - ego.along, np.abs(others.left - ego.left)
    neighbour = (beside > LANE_WIDTH / 2) & (beside < 1.5 * LANE_WIDTH)
    near = (ahead > -vehicle.LENGTH) & (ahead < _PASSING_RANGE)
    going_along = others.speed > 2 * _MOVING  # faster than anybody walks
    faster = np.where(neighbour & near & going_along, ego.speed - others.speed, 0.0)
    passing = np.clip(faster.max((1, 2), initial=0.0) / _PASSING_SPEED, 0.0, 1.0)
    on_its_right = np.where(others.left > ego.left, faster, 0.0).max(1, initial=0.0)
    undertaking = np.interp(on_its_right, _UNDERTAKING_SPEEDS, (0.0, 1.0)).mean(1)
    return _RISK_OF_PASSING * passing + _RISK_OF_UNDERTAKING * undertaking


def _place(lateral_offset: Array, left_lane: float) -> Array:
    """1 in the right lane, `left_lane` in the next, and 0 beyond it."""
    marks = {
        _IN_LANE: 1.0,
        _OUT_OF_LANE: left_lane,
        LANE_WIDTH + _IN_LANE: left_lane,
        LANE_WIDTH + _OUT_OF_LANE: 0.0,
    }
    return np.interp(lateral_offset, list(marks), list(marks.values()))


def _ease(grades: Grades, lateral_offset: Array) -> Array:
    """Smooth and gentle, and settled in the middle of a lane."""
    jerk = rms_jerk(grades.states, vehicle.WHEELBASE)
    acceleration = np.sqrt(np.mean(grades.states[..., ACCELERATION] ** 2, axis=1))
    off_centre = np.minimum(np.abs(lateral_offset), np.abs(lateral_offset - LANE_WIDTH))
    roughness = (jerk / _JERK) ** 2 + (acceleration / _ACCELERATION) ** 2
    return 1 / (1 + roughness + (off_centre / _OFF_CENTRE) ** 2)
