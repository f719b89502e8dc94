"""The launch files' contents. This is the only module that needs launch and launch_ros."""

from pathlib import Path

from launch.action import Action
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    Shutdown,
    UnsetLaunchConfiguration,
)
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from drivor_ros.ros.bringup.arguments import ARGUMENTS, our_arguments, refuse_typos
from drivor_ros.ros.bringup.request import request_processes

# Where launch_ros keeps what a parent has set with SetParameter and PushRosNamespace.
_PARENT_PARAMETERS, _PARENT_NAMESPACE = "global_params", "ros_namespace"


def describe_launch(file: str, prefix: str = "") -> LaunchDescription:
    """For the launch file at `file`, whose arguments all start with `prefix`."""
    declarations = [
        DeclareLaunchArgument(prefix + name, default_value="", description=description)
        for name, description in ARGUMENTS.items()
    ]
    start = OpaqueFunction(function=_start, args=[file, prefix])
    # The group keeps our empty defaults from replacing those that a parent declares later.
    return LaunchDescription([GroupAction([*declarations, start])])


def _start(context: LaunchContext, file: str, prefix: str) -> list[Action]:
    configurations, log = context.launch_configurations, get_logger("drivor_ros")
    is_alone = not _has_parent(context, file)
    arguments = our_arguments(configurations, prefix)
    if prefix or is_alone:
        refuse_typos(configurations, prefix)
    elif arguments:
        log.warning(
            f"taking {', '.join(arguments)} as ours, though they may be the parent's own; "
            "include include.launch.py to keep the two apart"
        )
    inherited = configurations.get(_PARENT_PARAMETERS, [])
    # By convention this one argument means the same in every launch file.
    if clock := configurations.get("use_sim_time"):
        inherited = [("use_sim_time", clock.lower() in ("true", "1")), *inherited]
    namespace = make_namespace_absolute(
        prefix_namespace(configurations.get(_PARENT_NAMESPACE, "/"), arguments.get("namespace"))
    )
    nodes = [
        Node(
            package=process.package,
            executable=process.executable,
            namespace=namespace,
            arguments=process.arguments,
            output="screen",
            emulate_tty=True,
            on_exit=Shutdown() if is_alone and process.is_vital else None,
        )
        for process in request_processes(arguments, namespace, inherited, log)
    ]
    # The parent's parameters are now among each node's own. This holds until the group ends.
    return [UnsetLaunchConfiguration(_PARENT_PARAMETERS), *nodes]


def _has_parent(context: LaunchContext, file: str) -> bool:
    """`ros2 launch` starts from a description that only includes the file that it was given."""
    root = getattr(context.locals.event, "launch_description", LaunchDescription())
    match root.entities:
        case [IncludeLaunchDescription() as include]:
            return (
                Path(include.launch_description_source.location).resolve() != Path(file).resolve()
            )
    return True
