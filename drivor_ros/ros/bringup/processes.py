"""From launch arguments to the processes to start, each with its parameters resolved.

ROS merges several sources of parameters in an order that depends on their sections' names. So
the merging is done here, and a later source always wins: what `sim` implies, what a parent launch
file sets for all nodes, the parameter file, and last the arguments.
"""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from drivor_ros.control.follower_settings import FollowerSettings
from drivor_ros.core.declared import DeclaredSettings
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import SHARE, config_file
from drivor_ros.core.json_value import Json
from drivor_ros.core.parameter_file import Section, read_sections
from drivor_ros.core.settings import Settings, VehicleSettings, typed_arguments
from drivor_ros.core.settings_file import PLANNER, require_section, values_for
from drivor_ros.ros.bringup.arguments import Options
from drivor_ros.ros.bringup.request import Inherited, Process

FOLLOWER, SIMULATOR, RVIZ = "follower", "simulator", "rviz2"
_SIMULATOR_OPTIONS = ("seed", "lock_step", "camera_size")

Values = dict[str, Json]


def main() -> str | None:
    """The `launch_processes` executable: answers `request.request_processes`."""
    try:
        processes = choose_processes(**json.load(sys.stdin))
    except DrivorError as error:
        return str(error)
    print(json.dumps([asdict(process) for process in processes.values()]))
    return None


def choose_processes(
    arguments: Mapping[str, str], namespace: str = "/", inherited: Inherited = ()
) -> dict[str, Process]:
    """By node name. `namespace` is the nodes' whole namespace, with any that a parent pushed."""
    options = typed_arguments(arguments, Options)
    sim = bool(options.get("sim"))
    follow = bool(options.get("follow", sim))
    wanted = {PLANNER: True, FOLLOWER: follow, SIMULATOR: sim}
    nodes = {name: f"{namespace.rstrip('/')}/{name}" for name in wanted if wanted[name]}
    sections = _inherited_sections(inherited)
    if path := arguments.get("params_file"):
        sections += _file_sections(path, list(nodes.values()))

    planner = _values(Settings, nodes[PLANNER], sections, arguments)
    follower = _values(FollowerSettings, nodes[FOLLOWER], sections, arguments) if follow else {}
    # The simulator's stamps mean nothing on the wall clock, whatever a vehicle's file says.
    if sim or "use_sim_time" in options:
        planner["use_sim_time"] = follower["use_sim_time"] = options.get("use_sim_time", True)
    planner, follower = _common(follower) | planner, _common(planner) | follower
    if sim:
        planner.setdefault("checkpoint", "demo")
        follower.setdefault("start_enabled", True)

    # On a vehicle the follower must outlive the planner, or nothing would brake.
    processes = {PLANNER: Process("drivor_node", planner, is_vital=sim or not follow)}
    if follow:
        processes[FOLLOWER] = Process("follower_node", follower)
    if sim:
        processes[SIMULATOR] = _simulator(nodes[SIMULATOR], sections, options, follow)
    if options.get("rviz"):
        processes[RVIZ] = _rviz(planner)
    return processes


def _inherited_sections(inherited: Inherited) -> list[Section]:
    sections = []
    for source in inherited:
        if isinstance(source, str):
            sections += read_sections(Path(source))
        else:
            name, value = source
            sections.append(Section("/**", {name: value}))
    return sections


def _file_sections(path: str, nodes: Sequence[str]) -> list[Section]:
    sections = read_sections(config_file(path))
    try:
        require_section(sections, nodes)
    except DrivorError as error:
        raise DrivorError(f"{path}: {error}") from None
    return sections


def _values(
    kind: type[DeclaredSettings],
    node: str,
    sections: Sequence[Section],
    arguments: Mapping[str, str],
) -> Values:
    """Checked here too, so that a bad value starts nothing."""
    values = values_for(sections, node, kind) | typed_arguments(arguments, kind)
    kind().updated({name: values[name] for name in values if name in kind.entries()})
    return values


def _common(values: Values) -> Values:
    """What one node was told and the other needs too: the vehicle, and which clock it runs on."""
    names = [*VehicleSettings.entries(), "use_sim_time"]
    return {name: values[name] for name in names if name in values}


def _simulator(node: str, sections: Sequence[Section], options: Values, follow: bool) -> Process:
    """It takes nothing from shared sections, as their `use_sim_time` or `period` is not for it."""
    values: Values = {"seed": Options.seed, "drive_by": "commands" if follow else "path"}
    for section in sections:
        if section.applies_to(node) and not section.is_shared:
            values |= section.values
    values |= {name: options[name] for name in _SIMULATOR_OPTIONS if name in options}
    return Process("simulator_node", values)


def _rviz(planner: Values) -> Process:
    frame = str(planner.get("vehicle_frame", Settings.vehicle_frame))
    return Process(
        "rviz2",
        {"use_sim_time": planner.get("use_sim_time", False)},
        is_vital=False,
        package="rviz2",
        options=("-d", str(SHARE / "config" / "drivor.rviz"), "-f", frame),
    )
