"""The `simulator_node` executable."""

import os
from collections.abc import Callable

from rclpy.node import Node

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import SHARE
from drivor_ros.ros.process import run_node

_DDS_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")


def main() -> None:
    if not any(name in os.environ for name in _DDS_PROFILE_VARIABLES):
        profile = str(SHARE / "config" / "simulator_dds.xml")
        os.environ.update(dict.fromkeys(_DDS_PROFILE_VARIABLES, profile))
    run_node("simulator", _start)


def _start(node: Node) -> Callable[[], object]:
    # The imports take seconds, and Ctrl-C must already work.
    try:
        from drivor_ros.ros.simulator import Simulator
    except ModuleNotFoundError as error:
        raise DrivorError(
            f"the simulator needs {error.name}; in the checkout: pip install '.[sim]'"
        ) from None
    Simulator(node)
    return lambda: None
