"""Chooses a Fast DDS profile for a node, so that images get through. See docs/launch.md."""

import os
import shutil
from pathlib import Path

from ament_index_python import get_resource

from drivor_ros.core.files import SHARE
from drivor_ros.ros.shared_memory import FOLDER

# Free bytes in /dev/shm, a few times each profile's segment. A container has 64 MB by default.
_ROOM_FOR_SHARED_MEMORY, _ROOM_FOR_UDP = 500e6, 50e6
_SOCKET_LIMIT = Path("/proc/sys/net/core/rmem_max")
_LEAST_SOCKET = 4 * 2**20  # bytes; with the 208 kB of older kernels, UDP loses images too


def fast_dds_profile(udp: bool = False) -> dict[str, str]:
    """The variable that selects a profile of ours. Fast DDS 2 and 3 refuse each other's files."""
    try:
        dependencies, _ = get_resource("package_run_dependencies", "rmw_fastrtps_shared_cpp")
    except LookupError:
        return {}
    ending = "_udp.xml" if udp else ".xml"
    if "fastdds" in dependencies.split(";"):  # up to version 2, the package was named fastrtps
        return {"FASTDDS_DEFAULT_PROFILES_FILE": str(SHARE / "config" / f"fastdds3{ending}")}
    return {"FASTRTPS_DEFAULT_PROFILES_FILE": str(SHARE / "config" / f"fastdds{ending}")}


def default_profile(receives_images: bool) -> dict[str, str]:
    """The variable to set for this process. There is none if the user has set Fast DDS up."""
    if any(name.startswith(("FASTRTPS_", "FASTDDS_")) for name in os.environ):
        return {}
    room = shutil.disk_usage(FOLDER).free
    if receives_images and room > _ROOM_FOR_UDP and _udp_is_suitable():
        return fast_dds_profile(udp=True)
    return fast_dds_profile() if room > _ROOM_FOR_SHARED_MEMORY else {}


def _udp_is_suitable() -> bool:
    # Humble confines only its own transport to this machine, and would leave ours open.
    if os.environ.get("ROS_LOCALHOST_ONLY") == "1":
        return False
    try:
        return int(_SOCKET_LIMIT.read_text()) >= _LEAST_SOCKET
    except OSError:  # older kernels hide it from a container with its own network
        return False
