"""A decision as serialised Paths, Candidates and a timed Trajectory."""

import numpy as np

from drivor_ros.control.decision import Decision
from drivor_ros.control.gate import Verdict
from drivor_ros.control.timed import TIMES
from drivor_ros.core.geometry import Array, to_world
from drivor_ros.core.profiles import SUBSCORES
from drivor_ros.core.records import POSE_INTERVAL, POSES, SECOND
from drivor_ros.inputs.frame import Context
from drivor_ros.messages.cdr import Many, Serialiser, Values
from drivor_ros.messages.topics import TOPICS
from drivor_ros.messages.values import header, named, pose, timed_points

_NONE = -1  # in a field that names a candidate
_POSE_TIMES = np.arange(POSES + 1) * round(POSE_INTERVAL * SECOND)
_DENSE_TIMES = np.arange(0, _POSE_TIMES[-1] + 1, SECOND // 50)  # 0.2 m apart at 10 m/s


def trajectory(serialiser: Serialiser, decision: Decision) -> bytes:
    path = _path(decision.context, decision.world_paths[decision.chosen])
    return serialiser.one(TOPICS["trajectory"], path)


def candidate_paths(serialiser: Serialiser, decision: Decision) -> list[bytes]:
    """The best last, so that a viewer that keeps one path shows the best."""
    poses = decision.world_paths[decision.plan.ranking[::-1]]
    paths = Many(len(poses), _path(decision.context, poses))
    return serialiser.many(TOPICS["candidate_paths"], paths)


def candidates(
    serialiser: Serialiser, verdict: Verdict, planning_time: float = 0.0, age: float = 0.0
) -> bytes:
    decision = verdict.decision
    plan, context = decision.plan, decision.context
    path = _path(context, decision.world_paths)
    subscores = dict(zip(SUBSCORES, plan.subscores.T, strict=True))
    message: Values = {
        "header": path["header"],
        "candidates": Many(len(plan.poses), {"path": path, "score": plan.scores, **subscores}),
        "chosen": decision.chosen,
        "best": plan.chosen,
        "refined": _NONE if plan.refined is None else plan.refined,
        "passed": verdict.passed,
        "passed_candidate": verdict.candidate if verdict.passed else _NONE,
        "withheld_reason": verdict.reason,
        "profile": plan.profile.name,
        "weights": Many(len(SUBSCORES), plan.profile.weights),
        "velocity": named("xy", context.motion.ego.velocity),
        "acceleration": named("xy", context.motion.ego.acceleration),
        "command": context.command.name.lower(),
        "command_source": context.command_source,
        "lateral_shift": decision.lateral_shift,
        "longitudinal_shift": decision.longitudinal_shift,
        "planning_time": planning_time,
        "age": age,
    }
    return serialiser.one(TOPICS["candidates"], message)


def timed_trajectory(serialiser: Serialiser, verdict: Verdict) -> bytes:
    decision, timed = verdict.decision, verdict.timed
    rates: Values = {
        "speed": timed.speeds,
        "acceleration": timed.accelerations,
        "yaw_rate": timed.yaw_rates,
    }
    message = timed_points(decision.context, timed.poses, rates)
    return serialiser.one(TOPICS["timed_trajectory"], message)


def control_path(serialiser: Serialiser, verdict: Verdict) -> bytes:
    """For controllers that take a Path. It ends where the plan stops, as they drive to its end."""
    decision, timed = verdict.decision, verdict.timed
    dense = [np.interp(_DENSE_TIMES / SECOND, TIMES, axis) for axis in timed.poses[0].T]
    poses = to_world(decision.context.motion.pose, np.stack(dense, axis=-1))
    return serialiser.one(TOPICS["control_path"], _path(decision.context, poses, _DENSE_TIMES))


def withheld(serialiser: Serialiser, verdict: Verdict) -> bytes:
    return serialiser.one(TOPICS["withheld"], {"data": verdict.reason})


def _path(context: Context, poses: Array, times: Array = _POSE_TIMES) -> Values:
    motion = context.motion
    stamped: Values = {
        "header": header(context.stamp + times, motion.frame_id),
        "pose": pose(poses, motion.height),
    }
    return {"header": header(context.stamp, motion.frame_id), "poses": Many(len(times), stamped)}
