"""The simulator node's parameters."""

from collections.abc import Callable
from dataclasses import dataclass

from rclpy.node import Node

from drivor_ros.core.declared import DeclaredSettings, setting
from drivor_ros.core.errors import DrivorError
from drivor_ros.ros.parameters import Parameters
from drivor_ros.sim.cameras import DEMO_SIZE, MAX_SIDE
from drivor_ros.sim.episode import JUNCTIONS, MAX_JUNCTIONS, steps_in


@dataclass(frozen=True)
class SimulatorSettings(DeclaredSettings):
    seed: int = setting(
        0, "The town and its traffic; setting it starts that drive", live=True, bounds=(0, 2**53)
    )
    junctions: int = setting(JUNCTIONS, "On each route", bounds=(0, MAX_JUNCTIONS))
    episodes: int = setting(0, "Exit after this many drives; 0 never does", bounds=(0, 2**53))
    repeat: bool = setting(False, "Drive the same seed again, and not the next one")
    drive_by: str = setting(
        "path", "drivor/trajectory, or follower/cmd_vel", choices=("path", "commands")
    )
    lock_step: bool = setting(True, "Wait for each frame's plan and command")
    period: float = setting(
        0.1, "Simulated seconds between frames, a multiple of 0.1", bounds=(0.1, 1.0)
    )
    time_scale: float = setting(1.0, "The most simulated seconds in a real one", bounds=(0.01, 100))
    plan_timeout: float = setting(
        1.0,
        "Brake once the newest plan or command is this many simulated seconds old",
        bounds=(0.1, 4.0),
    )
    camera_size: tuple[int, int] = setting(
        DEMO_SIZE, "Width and height; by default the demo model's", bounds=(2, MAX_SIDE)
    )


def declare_settings(node: Node, on_seed: Callable[[int], object]) -> SimulatorSettings:
    def accept(settings: SimulatorSettings, changed: set[str]) -> None:
        if "seed" in changed:
            on_seed(settings.seed)

    parameters = Parameters(node, SimulatorSettings)
    settings = parameters.read()
    if steps_in(settings.period) > 1 and settings.drive_by == "commands":
        raise DrivorError("the follower needs odometry at 10 Hz; leave period at 0.1")
    parameters.on_change(accept)
    return settings
