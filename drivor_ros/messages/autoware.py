"""A decision as Autoware's Trajectory and ScoredCandidateTrajectories, serialised."""

import uuid

import numpy as np

from drivor_ros.control.decision import Decision
from drivor_ros.control.gate import Verdict
from drivor_ros.control.timed import PULL_AWAY_SPEED, TimedTrajectories, resample, with_run_out
from drivor_ros.core.geometry import Array
from drivor_ros.core.vehicle import Vehicle
from drivor_ros.messages.cdr import Many, Serialiser, Values
from drivor_ros.messages.values import timed_points

TRAJECTORY = "autoware_planning_msgs/msg/Trajectory"
CANDIDATES = "autoware_internal_planning_msgs/msg/ScoredCandidateTrajectories"
TOPICS = {"autoware/trajectory": TRAJECTORY, "autoware/candidates": CANDIDATES}
_UUID = np.frombuffer(uuid.uuid5(uuid.NAMESPACE_OID, "drivor_ros").bytes, np.uint8)
_GENERATOR: Values = {"generator_id": {"uuid": Many(len(_UUID), _UUID)}}
# The validator wants room ahead of the vehicle to stop at this rate, whatever the speeds say.
_VALIDATOR_BRAKING = 3.0  # m/s²
_VALIDATOR_LATENCY = 1.0  # seconds; it takes no older trajectory
# The MPC resamples every 0.1 m and needs several points, even at a standstill.
_MIN_RUN_OUT, _RUN_OUT_POINTS = 5.0, 10


def trajectory(serialiser: Serialiser, verdict: Verdict, vehicle: Vehicle) -> bytes:
    decision = verdict.decision
    plans = decision.plan.poses[[verdict.candidate]]
    return serialiser.one(TRAJECTORY, _points(decision, plans, vehicle))


def candidates(serialiser: Serialiser, verdict: Verdict, vehicle: Vehicle) -> bytes:
    """Only those that the gate admitted, since Autoware may choose any of them."""
    decision, plan, admitted = verdict.decision, verdict.decision.plan, verdict.admitted
    entry: Values = {
        "candidate_trajectory": _points(decision, plan.poses[admitted], vehicle) | _GENERATOR,
        "score": plan.scores[admitted],
    }
    message: Values = {
        "scored_candidate_trajectories": Many(len(admitted), entry),
        "generator_info": Many(1, {"generator_name": {"data": "drivor"}, **_GENERATOR}),
    }
    return serialiser.one(CANDIDATES, message)


def _points(decision: Decision, plans: Array, vehicle: Vehicle) -> Values:
    timed = _long_enough(resample(plans), decision.context.motion.ego.velocity[0])
    rolling = timed.speeds >= PULL_AWAY_SPEED
    steering = np.arctan2(vehicle.wheelbase * timed.yaw_rates, timed.speeds)
    limit = vehicle.max_steering_angle
    rates: Values = {
        "longitudinal_velocity_mps": timed.speeds,
        "acceleration_mps2": timed.accelerations,
        "heading_rate_rps": timed.yaw_rates,
        "front_wheel_angle_rad": np.where(rolling, steering.clip(-limit, limit), 0.0),
    }
    return timed_points(decision.context, timed.poses, rates)


def _long_enough(timed: TimedTrajectories, speed: float) -> TimedTrajectories:
    """Where one of them stops or slows down hard, all go on past their end at zero speed."""
    needed = speed * _VALIDATOR_LATENCY + speed**2 / (2 * _VALIDATOR_BRAKING)
    lacking = max(needed, _MIN_RUN_OUT) - timed.lengths
    if (lacking <= 0).all() and (timed.speeds[:, -1] >= PULL_AWAY_SPEED).all():
        return timed
    return with_run_out(timed, lacking.clip(min=_MIN_RUN_OUT), _RUN_OUT_POINTS)
