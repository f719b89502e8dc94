"""Reads the node's parameter file, with or without ROS."""

from pathlib import Path
from typing import Any

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import config_file
from drivor_ros.core.settings import Settings
from drivor_ros.core.yaml_file import read_yaml

# Parameters that rclpy gives every node.
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")


def load_settings(path: str | Path | None) -> Settings:
    """What the file, or a bundled one such as `nuscenes`, sets for a node named drivor."""
    if not path:
        return Settings()
    values: dict[str, Any] = {}
    sections = [
        section["ros__parameters"]
        for node, section in read_yaml(config_file(path)).items()
        if str(node).split("/")[-1] in ("drivor", "*", "**")
        and isinstance(section, dict)
        and isinstance(section.get("ros__parameters"), dict | None)
        and "ros__parameters" in section
    ]
    if not sections:
        raise DrivorError(f"{path} must start with `/**:` or `drivor:`, then `ros__parameters:`")
    for section in sections:
        values |= {str(name): value for name, value in (section or {}).items()}
    ours = {name: value for name, value in values.items() if name not in ROS_PARAMETERS}
    try:
        return Settings().updated(ours)
    except DrivorError as error:
        raise DrivorError(f"{path}: {error}") from None
