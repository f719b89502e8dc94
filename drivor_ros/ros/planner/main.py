"""The `drivor_node` executable."""

from collections.abc import Callable

from rclpy.node import Node

from drivor_ros.ros.process import run_node

_PATIENCE = 1.0  # seconds that a running plan is given to finish


def main() -> None:
    run_node("drivor", _start, receives_images=True)


def _start(node: Node) -> Callable[[], object]:
    # torch takes seconds to import, and Ctrl-C must already work.
    from drivor_ros.ros.planner.node import PlannerNode

    planner_node = PlannerNode(node)
    return lambda: planner_node.stop(_PATIENCE)
