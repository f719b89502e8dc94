"""`play SOURCE`: publishes a recording on the planner's default topics, without `ros2 bag`."""

import argparse
import contextlib
import functools
import math
import sys
from collections.abc import Callable
from pathlib import Path

from rclpy.node import Node
from rclpy.utilities import remove_ros_args

from drivor_ros.core.arguments import Once
from drivor_ros.ros.process import run_node


def main() -> None:
    parser = argparse.ArgumentParser("play", description="Feed a recording to the planner.")
    parser.add_argument("source", type=Path, help="a bag, or a folder of frames with frames.json")
    parser.add_argument(
        "--rate", action=Once, type=float, default=1.0, help="1 is the speed of the recording"
    )
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    parser.add_argument(
        "--topics", action=Once, help="a parameter file that names the bag's topics"
    )
    parser.add_argument(
        "--cameras", action=Once, help="those that the bag has, such as front,left,right"
    )
    arguments = parser.parse_args(remove_ros_args(sys.argv)[1:])
    if not 0 < arguments.rate < math.inf:
        parser.error(f"--rate must be above 0; got {arguments.rate:g}")
    run_node("play", functools.partial(_start, arguments))


def _start(arguments: argparse.Namespace, node: Node) -> Callable[[], object]:
    # These take seconds to import, and Ctrl-C must already work.
    from drivor_ros.bags.drive import open_drive
    from drivor_ros.core.settings_file import load_settings
    from drivor_ros.ros.tools.player import Player

    settings = load_settings(arguments.topics)
    if arguments.cameras is not None:
        settings = settings.updated({"cameras": arguments.cameras})
    with contextlib.ExitStack() as stack:
        drive = stack.enter_context(open_drive(arguments.source, settings))
        Player(node, drive, arguments.rate, arguments.loop)
        return stack.pop_all().close
