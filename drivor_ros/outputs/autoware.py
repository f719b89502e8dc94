"""A decision as Autoware's Trajectory and ScoredCandidateTrajectories."""

import uuid
from typing import Any

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import Array
from drivor_ros.outputs.decision import Decision
from drivor_ros.outputs.fields import MessageTypes, sized
from drivor_ros.outputs.plan_messages import fill_timed
from drivor_ros.outputs.timed import PULL_AWAY_SPEED, resample

TRAJECTORY = "autoware_planning_msgs/msg/Trajectory"
CANDIDATES = "autoware_internal_planning_msgs/msg/ScoredCandidateTrajectories"
TOPICS = {"autoware/trajectory": TRAJECTORY, "autoware/candidates": CANDIDATES}
_POINT = "autoware_planning_msgs/msg/TrajectoryPoint"
_CANDIDATE = "autoware_internal_planning_msgs/msg/ScoredCandidateTrajectory"
_GENERATOR = "autoware_internal_planning_msgs/msg/GeneratorInfo"


class AutowareMessages:
    """Kept and refilled, as PlanMessages' are."""

    def __init__(self, types: MessageTypes) -> None:
        self._types = types
        self._trajectory, self._candidates = types.new(TRAJECTORY), types.new(CANDIDATES)
        self._generator = types.new(_GENERATOR)
        self._generator.generator_name.data = "drivor"
        identity = uuid.uuid5(uuid.NAMESPACE_OID, "drivor_ros").bytes
        self._generator.generator_id.uuid = np.frombuffer(identity, np.uint8).copy()
        self._candidates.generator_info = [self._generator]

    def trajectory(self, decision: Decision) -> Any:
        self._fill([self._trajectory], decision, decision.plan.poses[[decision.chosen]])
        return self._trajectory

    def candidates(self, decision: Decision) -> Any:
        scores = decision.plan.scores.tolist()
        entries = sized(
            self._candidates.scored_candidate_trajectories, len(scores), self._new_entry
        )
        for entry, score in zip(entries, scores, strict=True):
            entry.score = score
        self._fill([entry.candidate_trajectory for entry in entries], decision, decision.plan.poses)
        return self._candidates

    def _new_entry(self) -> Any:
        entry = self._types.new(_CANDIDATE)
        entry.candidate_trajectory.generator_id = self._generator.generator_id
        return entry

    def _fill(self, messages: list[Any], decision: Decision, plans: Array) -> None:
        timed = resample(plans)
        rolling = timed.speeds >= PULL_AWAY_SPEED
        steering = np.arctan2(vehicle.WHEELBASE * timed.yaw_rates, timed.speeds) * rolling
        values = {
            "longitudinal_velocity_mps": timed.speeds,
            "acceleration_mps2": timed.accelerations,
            "heading_rate_rps": timed.yaw_rates,
            "front_wheel_angle_rad": steering,
        }
        fill_timed(messages, lambda: self._types.new(_POINT), decision.context, timed.poses, values)
