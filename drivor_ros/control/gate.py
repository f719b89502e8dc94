"""The one place that decides whether a plan may go to controllers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from drivor_ros.control.decision import Decision
from drivor_ros.control.drivability import violations
from drivor_ros.control.timed import TimedTrajectories, resample
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import NC
from drivor_ros.core.vehicle import Vehicle
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.model.config import ModelConfig

MIN_NO_COLLISION = 0.5  # below this, the scorer thinks a collision more likely than not
SPEED_NOISE = 0.3  # m/s; what a standing vehicle's odometry may show, forward or back
# Seconds. Synchronised clocks agree far better than this, and /clock comes at 10 Hz or more.
MAX_STAMP_LEAD = 0.2
_CLOCK_REMEDY = (
    "Synchronise the clocks or, for a bag or a simulator, publish /clock and set use_sim_time"
)
_LATENCY_REMEDY = "Use a GPU or a smaller model, or see whether the images come late"
_ANOTHER_CLOCK = 30.0  # seconds; no pipeline is this slow, so the message points to the clock


@dataclass(frozen=True, eq=False)
class Verdict:
    decision: Decision
    admitted: Array  # the candidates that a controller may follow, by preference; none if withheld
    reason: str = ""  # why none may; it starts with the source at fault, such as `front:`

    @property
    def passed(self) -> bool:
        return len(self.admitted) > 0

    @property
    def candidate(self) -> int:
        """Of a plan that passed: the chosen one if it is admitted, and else the best that is."""
        return int(self.admitted[0])

    @cached_property
    def timed(self) -> TimedTrajectories:
        """That candidate as controllers follow it."""
        return resample(self.decision.plan.poses[[self.candidate]])

    @classmethod
    def withheld(cls, decision: Decision, reason: str) -> "Verdict":
        return cls(decision, np.zeros(0, int), reason)


@dataclass(frozen=True)
class Gate:
    """It remembers nothing: whoever finds a fault reports it for as long as it lasts."""

    model: ModelConfig
    vehicle: Vehicle
    max_age: float = math.inf

    def judge(self, decision: Decision, findings: Iterable[Finding], age: float = 0.0) -> Verdict:
        """`findings` adds to those of the decision's context. `age` is the image's, in seconds."""
        context = decision.context
        reason = (
            first_fault([*context.findings, *findings])
            or self._age_fault(age)
            or self._model_fault(context.motion.ego.velocity[0])
        )
        return Verdict.withheld(decision, reason) if reason else self._admit(decision)

    def aged(self, verdict: Verdict, age: float) -> Verdict:
        """The verdict at a later time, by when the plan may have grown too old."""
        if verdict.passed and (reason := self._age_fault(age)):
            return Verdict.withheld(verdict.decision, reason)
        return verdict

    def _age_fault(self, age: float) -> str:
        if age < -MAX_STAMP_LEAD:
            return f"clock: the image is stamped {-age:.2f} s in the future. {_CLOCK_REMEDY}"
        if age <= self.max_age:
            return ""
        remedy = _CLOCK_REMEDY if age > _ANOTHER_CLOCK else _LATENCY_REMEDY
        return (
            f"clock: the plan is {age:.2f} s old and max_plan_age is {self.max_age:g} s. {remedy}"
        )

    def _model_fault(self, speed: float) -> str:
        if self.model.untrained:
            return "model: its weights are random"
        slowest, fastest = self.model.speed_range
        if not slowest - SPEED_NOISE <= speed <= fastest + SPEED_NOISE:
            motion = "reverses" if speed < 0 else "drives"
            return (
                f"model: the vehicle {motion} at {abs(speed):.1f} m/s, and the checkpoint knows "
                f"only {slowest:g} to {fastest:g} m/s forward"
            )
        return ""

    def _admit(self, decision: Decision) -> Verdict:
        plan, chosen = decision.plan, decision.chosen
        broken = violations(plan.poses, decision.context.motion.ego.velocity[0], self.vehicle)
        drivable = ~np.any(list(broken.values()), axis=0)
        if not drivable.any():
            limits = " and ".join(limit for limit, by in broken.items() if by[chosen])
            reason = f"plan: the vehicle can drive no candidate; the chosen one {limits}"
            return Verdict.withheld(decision, reason)

        no_collision = plan.subscores[:, NC]
        usable = drivable & (no_collision >= MIN_NO_COLLISION)
        if not usable.any():
            reason = (
                "plan: every candidate that the vehicle can drive is predicted to collide "
                f"(the best NC is {no_collision[drivable].max():.2f})"
            )
            return Verdict.withheld(decision, reason)
        preference = np.concatenate([[chosen], plan.ranking[plan.ranking != chosen]])
        return Verdict(decision, preference[usable[preference]])


def first_fault(findings: Iterable[Finding]) -> str:
    """The first finding that makes the model's input wrong, in words; empty if there is none."""
    for finding in findings:
        if finding.level == Level.ERROR:
            return f"{finding.source}: {finding.message}"
    return ""
