"""A decision as Autoware's Trajectory and ScoredCandidateTrajectories."""

import uuid
from typing import Any

import numpy as np

from drivor_ros.core import vehicle
from drivor_ros.core.geometry import to_world
from drivor_ros.core.records import SECOND
from drivor_ros.outputs.decision import Decision
from drivor_ros.outputs.fields import MessageTypes, set_header, set_pose, set_time, sized
from drivor_ros.outputs.timed import PULL_AWAY_SPEED, STEP, resample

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
        self._fill(self._trajectory, decision, decision.chosen)
        return self._trajectory

    def candidates(self, decision: Decision) -> Any:
        scores, entries = (
            decision.plan.scores.tolist(),
            self._candidates.scored_candidate_trajectories,
        )
        for index, entry in enumerate(
            sized(entries, len(scores), lambda: self._types.new(_CANDIDATE))
        ):
            entry.score = scores[index]
            entry.candidate_trajectory.generator_id = self._generator.generator_id
            self._fill(entry.candidate_trajectory, decision, index)
        return self._candidates

    def _fill(self, message: Any, decision: Decision, candidate: int) -> None:
        motion, timed = decision.context.motion, resample(decision.plan.poses[candidate])
        set_header(message.header, decision.context.stamp, motion.frame_id)
        poses = to_world(motion.pose, timed.poses).tolist()
        rolling = timed.speeds >= PULL_AWAY_SPEED
        steering = np.arctan2(vehicle.WHEELBASE * timed.yaw_rates, timed.speeds) * rolling
        rates = np.stack(
            [timed.speeds, timed.accelerations, timed.yaw_rates, steering], -1
        ).tolist()
        for index, point in enumerate(
            sized(message.points, len(poses), lambda: self._types.new(_POINT))
        ):
            set_time(point.time_from_start, index * round(STEP * SECOND))
            set_pose(point.pose, poses[index], motion.height)
            (
                point.longitudinal_velocity_mps,
                point.acceleration_mps2,
                point.heading_rate_rps,
                point.front_wheel_angle_rad,
            ) = rates[index]
