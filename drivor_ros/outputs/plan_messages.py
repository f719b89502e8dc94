"""A decision as Paths, Candidates and a timed Trajectory."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from drivor_ros.core.geometry import Array, to_world
from drivor_ros.core.profiles import SUBSCORES
from drivor_ros.core.records import POSE_INTERVAL, POSES, SECOND
from drivor_ros.inputs.frame import Context
from drivor_ros.outputs.decision import Decision
from drivor_ros.outputs.fields import MessageTypes, set_header, set_pose, set_time, sized
from drivor_ros.outputs.timed import STEP, resample


class PlanMessages:
    """The messages are kept and refilled: send or serialise each before asking for the next."""

    def __init__(self, types: MessageTypes) -> None:
        self._types = types
        # Pose k of every path shares one header.
        self._headers = [types.new("std_msgs/msg/Header") for _ in range(POSES + 1)]
        self._trajectory = self._new_path()
        self._candidates = types.new("drivor_ros/msg/Candidates")
        self._timed = types.new("drivor_ros/msg/Trajectory")
        self._filled_from: Decision | None = None

    def trajectory(self, decision: Decision) -> Any:
        self._stamp(decision)
        motion = decision.context.motion
        poses = to_world(motion.pose, decision.local_paths[decision.chosen])
        _fill_path(self._trajectory, poses.tolist(), motion.height)
        return self._trajectory

    def candidate_paths(self, decision: Decision) -> list[Any]:
        """The best last, so that a viewer that keeps one path shows the best."""
        candidates = self._fill_paths(decision)
        return [candidates[index].path for index in decision.plan.ranking[::-1]]

    def candidates(self, decision: Decision, planning_time: float = 0.0, age: float = 0.0) -> Any:
        message, plan, context = self._candidates, decision.plan, decision.context
        rows = zip(
            self._fill_paths(decision), plan.subscores.tolist(), plan.scores.tolist(), strict=True
        )
        for candidate, subscores, score in rows:
            candidate.score = score
            for name, value in zip(SUBSCORES, subscores, strict=True):
                setattr(candidate, name, value)
        message.header = self._headers[0]
        message.chosen, message.best = decision.chosen, plan.chosen
        message.profile, message.weights = plan.profile.name, np.array(plan.profile.weights)
        ego = context.motion.ego
        message.velocity.x, message.velocity.y = map(float, ego.velocity)
        message.acceleration.x, message.acceleration.y = map(float, ego.acceleration)
        message.command, message.command_source = (
            context.command.name.lower(),
            context.command_source,
        )
        message.lateral_shift = decision.lateral_shift
        message.longitudinal_shift = decision.longitudinal_shift
        message.planning_time, message.age = planning_time, age
        return message

    def timed_trajectory(self, decision: Decision) -> Any:
        timed = resample(decision.plan.poses[[decision.chosen]])
        values = {
            "speed": timed.speeds,
            "acceleration": timed.accelerations,
            "yaw_rate": timed.yaw_rates,
        }
        new_point = functools.partial(self._types.new, "drivor_ros/msg/TrajectoryPoint")
        fill_timed([self._timed], new_point, decision.context, timed.poses, values)
        return self._timed

    def _stamp(self, decision: Decision) -> None:
        context = decision.context
        for index, header in enumerate(self._headers):
            stamp = context.stamp + index * round(POSE_INTERVAL * SECOND)
            set_header(header, stamp, context.motion.frame_id)

    def _fill_paths(self, decision: Decision) -> list[Any]:
        self._stamp(decision)
        candidates = sized(
            self._candidates.candidates, len(decision.plan.poses), self._new_candidate
        )
        if decision is not self._filled_from:
            self._filled_from = decision
            for candidate, poses in zip(candidates, decision.world_paths.tolist(), strict=True):
                _fill_path(candidate.path, poses, decision.context.motion.height)
        return candidates

    def _new_candidate(self) -> Any:
        candidate = self._types.new("drivor_ros/msg/Candidate")
        candidate.path = self._new_path()
        return candidate

    def _new_path(self) -> Any:
        path = self._types.new("nav_msgs/msg/Path")
        path.header = self._headers[0]
        path.poses = [self._types.new("geometry_msgs/msg/PoseStamped") for _ in self._headers]
        for stamped, header in zip(path.poses, self._headers, strict=True):
            stamped.header = header
        return path


def fill_timed(
    messages: Sequence[Any],
    new_point: Callable[[], Any],
    context: Context,
    poses: Array,
    values: Mapping[str, Array],
) -> None:
    """Fills a trajectory message from each row of `poses`, and its points' fields from `values`."""
    motion = context.motion
    for row, (message, path) in enumerate(
        zip(messages, to_world(motion.pose, poses).tolist(), strict=True)
    ):
        set_header(message.header, context.stamp, motion.frame_id)
        for index in range(len(message.points), len(path)):
            message.points.append(point := new_point())
            set_time(point.time_from_start, index * round(STEP * SECOND))
        for point, pose in zip(message.points, path, strict=True):
            set_pose(point.pose, pose, motion.height)
        for name, rows in values.items():
            for point, value in zip(message.points, rows[row].tolist(), strict=True):
                setattr(point, name, value)


def _fill_path(path: Any, poses: list[list[float]], height: float) -> None:
    for stamped, pose in zip(path.poses, poses, strict=True):
        set_pose(stamped.pose, pose, height)
