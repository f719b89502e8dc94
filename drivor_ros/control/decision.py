"""Which candidate to publish, and how far that is from the one published before."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drivor_ros.core.geometry import Array, to_local, to_world, with_start
from drivor_ros.core.profiles import DAC, NC, TTC
from drivor_ros.core.records import PLAN_TIMES, SECOND, Plan
from drivor_ros.inputs.frame import Context

SAME_PATH = 0.5  # metres, on average, between a candidate and the path it would continue
SAFETY_MARGIN = 0.02  # of NC, DAC and TTC: hysteresis gives up no more than this


@dataclass(frozen=True)
class Decision:
    context: Context
    plan: Plan
    chosen: int  # the plan's own winner, unless hysteresis holds another
    longitudinal_shift: float  # 0 where there is no earlier decision to compare with
    lateral_shift: float

    @cached_property
    def local_paths(self) -> Array:
        """(candidates, 9, 3) in the vehicle frame, from the pose at image time on."""
        return with_start(self.plan.poses)

    @cached_property
    def world_paths(self) -> Array:
        """The same in the odometry's frame."""
        return to_world(self.context.motion.pose, self.local_paths)


def decide(
    context: Context, plan: Plan, previous: Decision | None = None, hysteresis: float = 0.0
) -> Decision:
    """Candidates' numbers mean nothing from one plan to the next, so paths match by geometry."""
    held = _continuation(previous, context) if previous else None
    if previous is None or held is None:
        return Decision(context, plan, plan.chosen, 0.0, 0.0)
    gaps = np.abs(to_local(held, plan.poses[:, : len(held)])[..., :2])
    chosen = plan.chosen
    if hysteresis and plan.profile == previous.plan.profile:
        distances = np.linalg.norm(gaps, axis=-1).mean(1)
        nearest = int(distances.argmin())
        if distances[nearest] <= SAME_PATH and _as_good(plan, nearest, hysteresis):
            chosen = nearest
    longitudinal_shift, lateral_shift = gaps[chosen].max(0).tolist()
    return Decision(context, plan, chosen, longitudinal_shift, lateral_shift)


def _continuation(previous: Decision, context: Context) -> Array | None:
    """The earlier choice at the new poses' times, in the new vehicle frame, as far as it goes."""
    before = previous.context
    times = PLAN_TIMES[1:] + (context.stamp - before.stamp) / SECOND
    times = times[times <= PLAN_TIMES[-1]]
    same_timeline = before.timeline == context.timeline
    same_frame = before.motion.frame_id == context.motion.frame_id
    if not (same_timeline and same_frame and len(times)):
        return None
    x, y, heading = previous.local_paths[previous.chosen].T
    poses = np.stack(
        [np.interp(times, PLAN_TIMES, axis) for axis in (x, y, np.unwrap(heading))], -1
    )
    return to_local(context.motion.pose, to_world(before.motion.pose, poses))


def _as_good(plan: Plan, held: int, hysteresis: float) -> bool:
    safety_lost = (plan.subscores[plan.chosen] - plan.subscores[held])[[NC, DAC, TTC]].max()
    close = plan.scores[held] >= (1 - hysteresis) * plan.scores[plan.chosen]
    return bool(close and safety_lost <= SAFETY_MARGIN)
