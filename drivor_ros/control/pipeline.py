"""The steps around each plan, for the node, replay, explain and the simulator alike.

    with checked(health, context, observation) as findings:
        plan = planner.plan(observation)
        verdict = arbiter.judge(context, plan, findings)

There are two parts, because the node judges on another thread than it plans on, and replay
judges stored plans again.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from drivor_ros.control.decision import Decision, decide
from drivor_ros.control.gate import Gate, Verdict
from drivor_ros.core.records import Observation, Plan
from drivor_ros.inputs.findings import Finding
from drivor_ros.inputs.frame import Context
from drivor_ros.inputs.health.images import ImageHealth


@contextlib.contextmanager
def checked(
    health: ImageHealth, context: Context, observation: Observation
) -> Iterator[list[Finding]]:
    """Yields what is wrong with the images. The slow checks run after the block and its plan."""
    yield health.check(context, observation)
    health.follow_up(context, observation)


@dataclass
class Arbiter:
    """Takes the plans of one drive in order: chooses a candidate of each, and asks the gate."""

    gate: Gate
    hysteresis: float = 0.0
    previous: Decision | None = None

    def judge(
        self,
        context: Context,
        plan: Plan,
        findings: Iterable[Finding],
        age: float = 0.0,
        on_decision: Callable[[Decision], None] | None = None,
    ) -> Verdict:
        """`on_decision` is told the choice before the gate has taken its time."""
        self.previous = decision = decide(context, plan, self.previous, self.hysteresis)
        if on_decision:
            on_decision(decision)
        return self.gate.judge(decision, findings, age)
