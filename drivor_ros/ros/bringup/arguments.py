"""The launch arguments: a few options, and every parameter of the planner and the follower."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from drivor_ros.control.follower_settings import FollowerSettings
from drivor_ros.core.declared import DeclaredSettings, setting
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.settings import Settings


@dataclass(frozen=True)
class Options(DeclaredSettings):
    params_file: str = setting("", "A parameter file, or one of nuscenes, carla, autoware")
    namespace: str = setting("", "The nodes' namespace")
    use_sim_time: bool = setting(False, "Follow /clock; true with sim")
    follow: bool = setting(False, "Start the follower, disabled; with sim it is on and enabled")
    rviz: bool = setting(False, "Start RViz")
    sim: bool = setting(False, "Drive in the simulator, with the demo checkpoint by default")
    # The lowest seed that starts behind a slow truck on an avenue, where the profiles part ways.
    seed: int = setting(5, "The simulator's town and traffic", bounds=(0, 2**53))
    lock_step: bool = setting(True, "The simulator waits for each plan")
    camera_size: tuple[int, int] = setting((196, 112), "The simulator's [width, height]")


_KINDS = (Options, Settings, FollowerSettings)
# Each argument's description.
ARGUMENTS = {
    name: f"{entry.description}. If empty: {json.dumps(entry.default)}"
    for kind in _KINDS
    for name, entry in kind.entries().items()
}


def our_arguments(configurations: Mapping[str, object], prefix: str = "") -> dict[str, str]:
    """Out of all that the whole launch has set. An empty argument counts as not given."""
    texts = {name: configurations.get(prefix + name) for name in ARGUMENTS}
    return {name: str(text) for name, text in texts.items() if text}


def refuse_typos(configurations: Mapping[str, object], prefix: str = "") -> None:
    """For names that can be no one else's: those with our prefix, or all if there is no parent."""
    for full_name in configurations:
        name = full_name.removeprefix(prefix)
        if full_name.startswith(prefix) and name not in ARGUMENTS:
            guesses = [prefix + guess for kind in _KINDS if (guess := kind.similar(name))]
            if guesses:
                raise DrivorError(f"unknown argument '{full_name}'; is it '{guesses[0]}'?")
