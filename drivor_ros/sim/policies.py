"""Who drives: the expert, a model, or one of two baselines that ought to fail."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import Profile
from drivor_ros.core.records import POSE_INTERVAL, POSES, Observation, Plan
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.expert import blind_plan, expert_plan

if TYPE_CHECKING:
    from drivor_ros.planning import Planner

# Gives the poses (8, 3) to follow, or a whole Plan, whose winner is followed.
Policy = Callable[[Episode], Array | Plan]
_STRAIGHT_SPEED = 7.0


def straight_plan(_: Episode) -> Array:
    return np.arange(1, POSES + 1)[:, None] * np.array([_STRAIGHT_SPEED * POSE_INTERVAL, 0, 0])


POLICIES: dict[str, Policy] = {
    "expert": expert_plan,
    "timid": functools.partial(expert_plan, boldness=-1.0),
    "hurried": functools.partial(expert_plan, boldness=1.0),
    "blind": blind_plan,
    "straight": straight_plan,
}


def named_policy(name: str) -> Policy:
    if name not in POLICIES:
        raise DrivorError(f"unknown policy '{name}'; choose from {', '.join(POLICIES)}")
    return POLICIES[name]


class ModelPolicy:
    """The planner sees only the images, the ego's motion and the command."""

    def __init__(
        self,
        planner: "Planner",
        profile: str | Profile = "balanced",
        refine: int = 0,
        cameras: Cameras | None = None,
    ) -> None:
        self.planner, self._profile, self._refine = planner, profile, refine
        self.cameras = cameras or Cameras(planner.config.image_size)

    def __call__(self, episode: Episode) -> Plan:
        return self.plan(self.cameras.observe(episode))

    def plan(self, observation: Observation) -> Plan:
        return self.planner.plan(observation, self._profile, refine=self._refine)


@dataclass(frozen=True)
class FixedCandidate:
    """What a model is worth without its scorer: the same one of its candidates is always driven."""

    model: ModelPolicy
    candidate: int

    def __post_init__(self) -> None:
        count = self.model.planner.config.candidates
        if not 0 <= self.candidate < count:
            raise DrivorError(f"the model's candidates are 0 to {count - 1}, not {self.candidate}")

    def __call__(self, episode: Episode) -> Array:
        return np.asarray(self.model(episode).poses[self.candidate])


def drive(
    episode: Episode, policy: Policy, interval: float = POSE_INTERVAL
) -> Iterator[Array | Plan]:
    """Plans every `interval` seconds to the end. Yields the plan in force before each 0.1 s."""
    while not episode.outcome:
        plan = policy(episode)
        for _ in episode.follow(plan.trajectory if isinstance(plan, Plan) else plan, interval):
            yield plan
