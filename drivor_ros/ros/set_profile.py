"""`set_profile NAME`: what `ros2 param set /drivor profile NAME` does, where there is no `ros2`."""

import sys

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

_TIMEOUT = 15.0


def main() -> str | None:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        return "usage: set_profile NAME"
    rclpy.init(args=[])
    node = rclpy.create_node("set_profile")
    client = node.create_client(SetParameters, "/drivor/set_parameters")
    if not client.wait_for_service(_TIMEOUT):
        return "/drivor was not found; is it running, in the same ROS_DOMAIN_ID?"
    parameter = Parameter("profile", value=sys.argv[1]).to_parameter_msg()
    future = client.call_async(SetParameters.Request(parameters=[parameter]))
    rclpy.spin_until_future_complete(node, future, timeout_sec=_TIMEOUT)
    if not future.done():
        return "/drivor did not answer"
    result = future.result().results[0]
    if not result.successful:
        return f"refused: {result.reason}"
    print(f"profile is now {sys.argv[1]}")
    return None
