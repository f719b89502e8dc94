"""Faults of the ROS set-up that both the planner and the follower look for.

Each function returns what is wrong, or an empty text.
"""

from rclpy.node import Node


def rival_publisher(node: Node, topic: str) -> str:
    """Two planners on one topic would make a controller swerve between their plans."""
    if node.count_publishers(topic) < 2:
        return ""
    return (
        f"{topic} has another publisher: the planner runs twice, or a bag plays that topic. "
        "Stop one, or give each a namespace. ROS forgets a killed node after about 20 s"
    )


def silent_clock(node: Node) -> str:
    if node.get_clock().now().nanoseconds:
        return ""
    return "use_sim_time is set, but nothing has come on /clock"
