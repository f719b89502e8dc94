"""Labels for the score heads that tell a careful plan from a narrow escape.

The oracle's official sub-scores pass or fail, and look 0.9 s ahead, so they leave most sound plans
tied. Each label here starts from the official one. The chances are estimates, not measurements.
"""

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array, to_world
from drivor_ros.datasets.on_route import MEASURED_STEPS, OnRoute
from drivor_ros.datasets.time_gaps import MOVING, time_gaps
from drivor_ros.oracle import Grades, Scene, grade
from drivor_ros.oracle.centerline import project
from drivor_ros.oracle.collisions import NEVER
from drivor_ros.oracle.comfort import rms_jerk
from drivor_ros.oracle.scene import DT
from drivor_ros.oracle.tracking import ACCELERATION, SPEED, STEPS, STEPS_PER_POSE
from drivor_ros.sim.alternatives import PASSING
from drivor_ros.sim.world.layout import LANE_WIDTH

_ALL_STEPS = np.arange(STEPS + 1)

# The chance that a mishap at each step of a plan comes true, although the next plans may avert it.
_UNAVERTED = np.interp(DT * _ALL_STEPS, (1.5, 4.0), (1.0, 0.15))

# Time gaps.
_AMPLE_GAP = 2.4  # seconds that earn full marks for TTC
_RISKY_GAP = 0.6  # seconds; the chance of a collision falls as a bell curve of this width
_RISK_AT_NO_GAP = 0.6
_SLOW_SPEEDS, _RISK_WHEN_SLOW = (0.0, 4.0), (0.25, 1.0)  # m/s, and the share of that risk
_RISK_OF_FOLLOWING = 0.25  # that a leader brakes too hard, at no gap
_FOLLOWING_GAP = 0.7  # seconds of gap over which that risk decays
# The chance of a collision that the forecast does not show.
_RISK_AT_SPEED, _AT_SPEED = 0.03, 10.0  # at so many m/s; it grows with the cube of the speed
_RISK_OF_PASSING = 0.07  # that a moving vehicle in the next lane pulls out
_PASSING_SPEED, _PASSING_RANGE = 3.0, 30.0  # m/s faster, and metres behind it, for the whole risk
# A vehicle on the left is far likelier to move over, and beyond some speed no braking avoids it.
_RISK_OF_UNDERTAKING, _UNDERTAKING_SPEEDS = 0.5, (3.0, 7.0)

_PROGRESS_MARGIN = 3.0  # metres added to both sides, so that creeping earns little in a queue
_SIGHT, _TURN_IS_ANNOUNCED = 34.0, 10.0  # metres ahead, and metres before a junction
_IN_LANE, _OUT_OF_LANE = 1.1, 2.2  # metres from a lane's centre
_ROADBLOCK_IN_SIGHT = 40.0  # metres
# The DDC of a plan that ends in a closed lane, by the metres that it leaves for steering round.
_ROOM_TO_STEER, _IN_A_CLOSED_LANE = (4.0, 13.0), (0.4, 0.85)
_OFF_CENTRE = 1.0  # metres from a lane's centre that halve the comfort
_JERK, _ACCELERATION = 1.5, 2.5  # each of these root mean squares halves the comfort


def graded_labels(scene: Scene, plans: Array, best_progress: float, left_lane: float) -> Array:
    """(N, 6). `left_lane` is the DDC of a plan that ends in the lane to the left of the route."""
    grades = grade(scene, plans)
    collided = grades.encounters.fault.min(1, initial=NEVER)[:, None] <= _ALL_STEPS
    in_sight = _in_sight(grades)
    off_road = grades.areas.off_road & in_sight
    ego, others = OnRoute.ego(grades), OnRoute.others(scene)
    gaps = time_gaps(grades, ego, others)

    at_speed = np.mean((np.abs(grades.states[..., SPEED]) / _AT_SPEED) ** 3, axis=1)
    risks = [
        (_UNAVERTED * collided).max(1),
        _risk_of_short_gaps(gaps, ego.speed[:, 0]),
        _RISK_OF_FOLLOWING * np.exp(-gaps / _FOLLOWING_GAP).mean(1),
        np.minimum(_RISK_AT_SPEED * at_speed, 1.0),
        _risk_of_passing(ego, others),
    ]
    progress = (grades.progress + _PROGRESS_MARGIN) / (best_progress + _PROGRESS_MARGIN)
    ends_at = _lateral_offset(scene, plans, in_sight)
    clear, on_road = ~collided.any(1), ~off_road.any(1)
    nc = np.prod(1 - np.array(risks), axis=0)
    dac = 1 - (_UNAVERTED * off_road).max(1)
    right_lane = _right_lane(scene, ego, others) if left_lane == PASSING else 1.0
    ddc = _place(ends_at, right_lane, left_lane)
    ttc = clear * np.minimum(gaps / _AMPLE_GAP, 1.0).mean(1)
    ep = clear * on_road * np.minimum(progress, 1.0)
    return np.stack([nc, dac, ddc, ttc, ep, _ease(grades, ends_at)], 1)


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


def _risk_of_short_gaps(gaps: Array, speeds: Array) -> Array:
    """(N,) at each plan's worst step. It falls with the speed, so that braking is never in vain."""
    when_slow = np.interp(speeds, _SLOW_SPEEDS, _RISK_WHEN_SLOW)
    closeness = np.exp(-((gaps / _RISKY_GAP) ** 2))
    return _RISK_AT_NO_GAP * (_UNAVERTED[MEASURED_STEPS] * when_slow * closeness).max(1)


def _risk_of_passing(ego: OnRoute, others: OnRoute) -> Array:
    """(N,) from coming up beside a vehicle that is going the ego's way."""
    ahead, beside = others.along - ego.along, np.abs(others.left - ego.left)
    neighbour = (beside > LANE_WIDTH / 2) & (beside < 1.5 * LANE_WIDTH)
    near = (ahead > -vehicle.LENGTH) & (ahead < _PASSING_RANGE)
    going_along = others.speed > 2 * MOVING  # faster than anybody walks
    faster = np.where(neighbour & near & going_along, ego.speed - others.speed, 0.0)
    passing = np.clip(faster.max((1, 2), initial=0.0) / _PASSING_SPEED, 0.0, 1.0)
    on_its_right = np.where(others.left > ego.left, faster, 0.0).max(1, initial=0.0)
    undertaking = np.interp(on_its_right, _UNDERTAKING_SPEEDS, (0.0, 1.0)).mean(1)
    return _RISK_OF_PASSING * passing + _RISK_OF_UNDERTAKING * undertaking


def _right_lane(scene: Scene, ego: OnRoute, others: OnRoute) -> Array:
    """(N,) the DDC of ending in the right lane, which is lower where a roadblock closes it."""
    stands = scene.agent_is_still & (scene.agent_type != "pedestrian")
    in_lane = np.abs(others.left[:, 0]) < LANE_WIDTH / 2
    ahead = others.along - ego.along
    closes = stands & in_lane & (ahead[..., 0] < _ROADBLOCK_IN_SIGHT) & (ahead[..., -1] > 0)
    gaps = (ahead - ego.half_length - others.half_length)[..., -1]
    marks = np.where(closes, np.interp(gaps, _ROOM_TO_STEER, _IN_A_CLOSED_LANE), 1.0)
    return marks.min(1, initial=1.0)


def _place(lateral_offset: Array, right_lane: Array | float, left_lane: float) -> Array:
    """Each lane's own mark, blended across the line between them, and 0 beyond the left one."""
    in_right = np.interp(lateral_offset, (_IN_LANE, _OUT_OF_LANE), (1.0, 0.0))
    in_either = np.interp(lateral_offset - LANE_WIDTH, (_IN_LANE, _OUT_OF_LANE), (1.0, 0.0))
    return in_right * right_lane + (in_either - in_right) * left_lane


def _ease(grades: Grades, lateral_offset: Array) -> Array:
    """Smooth and gentle, and settled in the middle of a lane."""
    jerk = rms_jerk(grades.states, vehicle.WHEELBASE)
    acceleration = np.sqrt(np.mean(grades.states[..., ACCELERATION] ** 2, axis=1))
    off_centre = np.minimum(np.abs(lateral_offset), np.abs(lateral_offset - LANE_WIDTH))
    roughness = (jerk / _JERK) ** 2 + (acceleration / _ACCELERATION) ** 2
    return 1 / (1 + roughness + (off_centre / _OFF_CENTRE) ** 2)
