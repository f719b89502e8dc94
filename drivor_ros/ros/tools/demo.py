"""What scripts/demo runs: the planner and a source of frames, as processes of their own."""

import argparse
import functools
import sys
import time
from collections.abc import Callable
from pathlib import Path

from rclpy.node import Node

from drivor_ros.core.arguments import Once, once_each
from drivor_ros.core.errors import DrivorError
from drivor_ros.ros.bringup.arguments import Options
from drivor_ros.ros.process import run_node


def main() -> None:
    parser = argparse.ArgumentParser(
        "scripts/demo",
        usage="%(prog)s [SOURCE] [NAME:=VALUE ...] [--seed N] [--video FILE]",
        description="Drives in the simulator, or plans on SOURCE: a bag, or a folder of frames "
        "with frames.json. NAME:=VALUE sets a parameter of the planner or the follower.",
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--seed",
        action=Once,
        type=int,
        default=Options.seed,
        help="the simulator's town and traffic",
    )
    parser.add_argument(
        "--video", action=Once, type=Path, default=Path("runs", time.strftime("demo-%F-%H%M%S.mp4"))
    )
    arguments = parser.parse_intermixed_args()
    sources = [word for word in arguments.words if ":=" not in word]
    if len(sources) > 1:
        parser.error(f"give one SOURCE, not {len(sources)}")
    arguments.source = next(iter(sources), None)
    assignments = (word.partition(":=") for word in arguments.words if ":=" in word)
    try:
        arguments.parameters = once_each((name, value) for name, _, value in assignments)
    except DrivorError as error:
        parser.error(str(error))
    del sys.argv[1:]  # ROS would take NAME:=VALUE for a remapping
    run_node("demo", functools.partial(_start, arguments))


def _start(arguments: argparse.Namespace, node: Node) -> Callable[[], object]:
    # This takes seconds to import, and Ctrl-C must already work.
    from drivor_ros.ros.tools.demo_run import Demo

    return Demo(
        node, arguments.source, arguments.parameters, arguments.seed, arguments.video
    ).finish
