"""The planner as an agent for the official NAVSIM scorer. navsim_config/ holds its settings."""

from typing import TYPE_CHECKING, TypedDict

from typing_extensions import Unpack

from drivor_ros.core.profiles import find_profile
from drivor_ros.datasets.navsim_input import observation_of, sensor_config
from drivor_ros.planning import Planner
from drivor_ros.planning.refine import check_rounds

if TYPE_CHECKING:
    from navsim.common.dataclasses import AgentInput, SensorConfig, Trajectory

_CURRENT_FRAME = 3  # the last of the history's four


class _PlannerOptions(TypedDict, total=False):
    device: str
    backend: str
    precision: str
    image_size: tuple[int, int]
    cameras: list[str]


class DrivorAgent:
    """Has the methods that the scorer calls; its base class differs between devkit versions."""

    requires_scene = False

    def __init__(
        self,
        checkpoint: str,
        profile: str,
        refine: int = 0,
        **planner_options: Unpack[_PlannerOptions],
    ) -> None:
        check_rounds(refine)  # the scorer would log an error in a plan, and go on to the next
        self._checkpoint, self._options = checkpoint, planner_options
        self._profile, self._refine = find_profile(profile), refine

    def name(self) -> str:
        return "DrivoR"

    def get_sensor_config(self) -> "SensorConfig":
        return sensor_config([_CURRENT_FRAME])

    def initialize(self) -> None:
        self._planner = Planner.load(self._checkpoint, **self._options)

    def compute_trajectory(self, agent_input: "AgentInput") -> "Trajectory":
        from navsim.common.dataclasses import Trajectory

        plan = self._planner.plan(observation_of(agent_input), self._profile, self._refine)
        return Trajectory(plan.trajectory)
