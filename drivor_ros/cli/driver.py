"""The options that say who drives in the simulator."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drivor_ros.cli.options import ALL_CAMERAS, parse_size
from drivor_ros.core.errors import DrivorError

if TYPE_CHECKING:
    from drivor_ros.core.rig import Rig
    from drivor_ros.sim.policies import Policy

Checkpoint = Annotated[
    str | None, typer.Option(help="The model that drives: demo, another name, or a file.")
]
PolicyName = Annotated[
    str | None,
    typer.Option(
        help="Instead of a model: expert, timid, hurried, blind (to traffic) or straight."
    ),
]
Calibration = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="The cameras to draw through: a file, raised or wide_angle."),
]
Interval = Annotated[float, typer.Option(help="Simulated seconds between plans.")]
_ALL_CAMERAS = tuple(ALL_CAMERAS.split(","))


@dataclass(frozen=True)
class Driver:
    """Calling it loads the policy, so it can be sent to another process in the policy's place."""

    policy: str | None
    checkpoint: str | None
    profile: str
    profiles_file: Path | None
    device: str
    backend: str
    precision: str
    image_size: str | None
    cameras: tuple[str, ...] = _ALL_CAMERAS
    refine: int = 0
    threads: int | None = None
    rig: "Rig | None" = field(default=None, hash=False)  # what a model looks through
    candidate: int | None = None  # is always driven, in place of the scorer's choice

    def __post_init__(self) -> None:
        if bool(self.policy) == bool(self.checkpoint):
            raise DrivorError(
                "pass either --checkpoint (such as demo) or --policy (such as expert)"
            )
        if self.policy and self.profile != "balanced":
            raise DrivorError(
                f"--profile ranks a model's candidates; the {self.policy} policy has none"
            )
        is_fixed = self.candidate is not None
        if self.policy and (self.refine or self.cameras != _ALL_CAMERAS or is_fixed):
            raise DrivorError(
                f"--refine, --cameras and --candidate need a model, not the {self.policy} policy"
            )
        if is_fixed and (self.refine or self.profile != "balanced"):
            raise DrivorError("--candidate leaves no choice for --profile or --refine")

    @property
    def name(self) -> str:
        choice = self.profile if self.candidate is None else f"candidate {self.candidate}"
        return self.policy or f"{self.checkpoint}, {choice}"

    def __call__(self) -> "Policy":
        from drivor_ros.core.profile_file import load_profiles
        from drivor_ros.core.profiles import find_profile
        from drivor_ros.sim.policies import FixedCandidate, ModelPolicy, named_policy

        if not self.checkpoint:
            return named_policy(self.name)

        import torch

        from drivor_ros.planning import Planner
        from drivor_ros.sim.rigs import cameras_for

        profile = find_profile(self.profile, profiles=load_profiles(self.profiles_file))
        if self.threads:
            torch.set_num_threads(self.threads)
        size = parse_size(self.image_size)
        planner = Planner.load(
            self.checkpoint, self.device, self.backend, self.precision, size, cameras=self.cameras
        )
        model = ModelPolicy(planner, profile, self.refine, cameras_for(planner.config, self.rig))
        return model if self.candidate is None else FixedCandidate(model, self.candidate)
