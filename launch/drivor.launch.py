"""Starts /drivor, and optionally RViz and the simulator. Every parameter is also an argument."""

from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from drivor_ros.core.files import SHARE, config_file
from drivor_ros.core.settings import SETTINGS, describe, typed_arguments

OPTIONS = {
    "params_file": ("", "A parameter file, or one of nuscenes, carla, autoware"),
    "namespace": ("", "The node's namespace"),
    "use_sim_time": ("", "Follow /clock; true with sim"),
    "rviz": ("false", "Start RViz"),
    "sim": ("false", "Start the simulator, and drive in it"),
    "seed": ("0", "The simulator's town and traffic"),
    "lock_step": ("true", "The simulator waits for each plan"),
}


def generate_launch_description() -> LaunchDescription:
    # An argument left empty leaves the parameter file's value, or the default, in force.
    options = OPTIONS | {name: ("", describe(setting)) for name, setting in SETTINGS.items()}
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in options.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_nodes)])


def _nodes(context: LaunchContext) -> list[Node]:
    given = {name: text for name, text in context.launch_configurations.items() if text}
    flags = {name: _flag(name, given[name]) for name in ("rviz", "sim", "lock_step")}
    clock = {"use_sim_time": True} if flags["sim"] else {}
    if "use_sim_time" in given:
        clock = {"use_sim_time": _flag("use_sim_time", given["use_sim_time"])}
    values = {
        name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
        for name, value in typed_arguments(
            {k: v for k, v in given.items() if k not in OPTIONS}
        ).items()
    }
    files = [_parameter_file(given["params_file"])] if "params_file" in given else []

    common = {"namespace": given.get("namespace"), "output": "screen"}
    ours = {**common, "package": "drivor_ros", "emulate_tty": True, "on_exit": Shutdown()}
    nodes = [
        Node(executable="drivor_node", name="drivor", parameters=[*files, values | clock], **ours)
    ]
    if flags["sim"]:
        world = {"seed": int(given["seed"]), "lock_step": flags["lock_step"]}
        nodes.append(Node(executable="simulator_node", parameters=[world], **ours))
    if flags["rviz"]:
        frame = given.get("vehicle_frame", SETTINGS["vehicle_frame"].default)
        view = ["-d", str(SHARE / "config" / "drivor.rviz"), "-f", frame]
        nodes.append(
            Node(package="rviz2", executable="rviz2", arguments=view, parameters=[clock], **common)
        )
    return nodes


def _flag(name: str, text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(f"{name} must be true or false; got '{text}'")
    return text.lower() == "true"


def _parameter_file(name: str) -> str:
    path = config_file(name)
    if not path.is_file():  # launch_ros would only warn, and run on the defaults
        raise ValueError(f"params_file '{name}' is not a file")
    return str(path)
