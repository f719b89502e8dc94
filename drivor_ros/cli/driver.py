"""The options that say who drives in the simulator."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drivor_ros.cli.options import parse_size
from drivor_ros.core.errors import DrivorError

if TYPE_CHECKING:
    from drivor_ros.sim.policies import Policy

Checkpoint = Annotated[
    str | None, typer.Option(help="The model that drives: demo, another name, or a file.")
]
PolicyName = Annotated[
    str | None, typer.Option(help="Instead of a model: expert, blind (to traffic) or straight.")
]
Interval = Annotated[float, typer.Option(help="Simulated seconds between plans.")]


def choose(
    policy: str | None,
    checkpoint: str | None,
    profile: str,
    profiles_file: Path | None,
    device: str,
    backend: str,
    precision: str,
    image_size: str | None,
) -> tuple[str, "Policy"]:
    """A name for the driver, and the policy."""
    from drivor_ros.core.profile_file import load_profiles
    from drivor_ros.core.profiles import find_profile
    from drivor_ros.sim.policies import model_policy, named_policy

    if policy and not checkpoint:
        if profile != "balanced":
            raise DrivorError(f"--profile ranks a model's candidates; the {policy} policy has none")
        return policy, named_policy(policy)
    if policy or not checkpoint:
        raise DrivorError("pass either --checkpoint (such as demo) or --policy (such as expert)")

    from drivor_ros.planning import Planner

    chosen = find_profile(profile, profiles=load_profiles(profiles_file))
    planner = Planner.load(checkpoint, device, backend, precision, parse_size(image_size))
    return f"{checkpoint}, {profile}", model_policy(planner, chosen)
