"""What the NAVSIM devkit gives an agent, as an observation."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from drivor_ros.core.records import Command, EgoState, Observation

if TYPE_CHECKING:
    from navsim.common.dataclasses import AgentInput, SensorConfig

_SENSORS = {"front": "cam_f0", "back": "cam_b0", "left": "cam_l0", "right": "cam_r0"}


def sensor_config(frames: bool | list[int]) -> "SensorConfig":
    """Asks for the four cameras, in all the history's frames or in those listed."""
    from navsim.common.dataclasses import SensorConfig

    return replace(SensorConfig.build_no_sensors(), **dict.fromkeys(_SENSORS.values(), frames))


def observation_of(agent_input: "AgentInput") -> Observation:
    """Without the calibration, as the authors' model was trained and scored."""
    cameras, status = agent_input.cameras[-1], agent_input.ego_statuses[-1]
    return Observation(
        {name: getattr(cameras, sensor).image for name, sensor in _SENSORS.items()},
        EgoState(tuple(status.ego_velocity.tolist()), tuple(status.ego_acceleration.tolist())),
        Command(int(np.argmax(status.driving_command))),
    )
