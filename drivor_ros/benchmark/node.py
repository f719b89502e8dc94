"""Times the planner node, with made-up drivers in other processes.

scripts/env python -m drivor_ros.benchmark.node [publishing] [route] [stagger] [transport]
"""

import argparse
import contextlib
import functools
import itertools
import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from drivor_ros.benchmark.drivers import PERIOD, Cameras, Driver, odometry, route, running, viewer
from drivor_ros.benchmark.node_process import ISOLATION, PATIENCE, NodeProcess
from drivor_ros.core.json_value import Json
from drivor_ros.core.records import SECOND
from drivor_ros.core.rig import CAMERAS
from drivor_ros.messages.topics import TOPICS
from drivor_ros.ros.fast_dds import fast_dds_profile

SMALL, LARGE = (322, 180), (1920, 1080)
_SETTLING, _MEASURED = 0.7, 3.0  # seconds
_SLOW_PERIOD = SECOND // 4  # on two cores, the last plan is over by the next frame's first image
_MILLISECOND = SECOND // 1000
_Steps = dict[str, int]  # of one frame: its stamp, and when each step was last reached


def publishing() -> None:
    others = [name for name in TOPICS if name != "overlay"]
    with _node({"checkpoint": "demo"}) as node, running(Cameras(SMALL)):
        for label, topics in (
            ("the path", ["trajectory"]),
            ("all but the overlay", others),
            ("all", list(TOPICS)),
        ):
            frames = _frames(node, functools.partial(viewer, topics))
            ends = [step for step in ("path", "all", "overlay") if any(step in f for f in frames)]
            times = [f"{end} {_between(frames, 'plan', end):.1f} ms" for end in ends]
            before = _between(frames, "image", "input")
            print(
                f"Subscribed to {label}: input {before:.1f} ms; after the plan: {', '.join(times)}"
            )


def long_route() -> None:
    with _node({"checkpoint": "demo"}) as node, running(Cameras(SMALL)):
        frames = _frames(node, functools.partial(route, 100_000))
        print(f"A route of 100,000 poses each second: {_ages(frames)}")


def stagger() -> None:
    """With the full model's image size, and a small network in place of the GPU's."""
    from drivor_ros.model.checkpoint import random_network, save_network
    from drivor_ros.model.config import ModelConfig

    config = ModelConfig(vit_width=24, vit_depth=1, vit_heads=1, decoder_width=32, decoder_depth=1)
    with tempfile.TemporaryDirectory() as folder:
        save_network(random_network(config), checkpoint := Path(folder, "small.safetensors"))
        with _node({"checkpoint": str(checkpoint), "backend": "eager"}) as node:
            for apart in (0, PERIOD // len(CAMERAS)):
                frames = _frames(
                    node, Cameras(LARGE, jpeg=True, period=_SLOW_PERIOD, stagger=apart)
                )
                print(
                    f"Four 1080p JPEGs, {apart / _MILLISECOND:g} ms apart: "
                    f"{_between(frames, 'image', 'input'):.1f} ms from the last to the input"
                )


def transport() -> None:
    layouts = ([list(CAMERAS)], [[name] for name in CAMERAS])
    for label, variables in (("default", {}), ("shared memory", fast_dds_profile())):
        with _node({"checkpoint": "demo"}, variables) as node:
            for size, processes in itertools.product((SMALL, LARGE), layouts):
                frames = _frames(node, *(Cameras(size, names) for names in processes))
                print(f"{label}, {size[0]}x{size[1]} from {len(processes)}: {_ages(frames)}")


@contextlib.contextmanager
def _node(
    parameters: Mapping[str, Json], variables: Mapping[str, str] | None = None
) -> Iterator[NodeProcess]:
    command = [sys.executable, "-m", "drivor_ros.benchmark.timed_node"]
    node = NodeProcess("", parameters, env=variables, command=command)
    try:
        node.wait_for_log("Ready")
        with running(odometry):
            yield node
    finally:
        node.stop()


def _frames(node: NodeProcess, *drivers: Driver) -> list[_Steps]:
    """Those whose path went out while the drivers ran."""
    with running(*drivers):
        started, deadline = time.time_ns(), time.monotonic() + PATIENCE
        while not any(frame["stamp"] > started for frame in _planned(node)):
            if time.monotonic() > deadline:
                raise RuntimeError(f"the node planned nothing:\n{node.log}")
            time.sleep(0.1)
        time.sleep(_SETTLING)
        start = time.time_ns()
        time.sleep(_MEASURED)
        end = time.time_ns()
    return [frame for frame in _planned(node) if start <= frame["path"] < end]


def _planned(node: NodeProcess) -> list[_Steps]:
    frames: dict[int, _Steps] = defaultdict(dict)
    for line in node.log.splitlines()[:-1]:  # the last may be half written
        if line.startswith("step "):
            _, step, stamp, moment = line.split()
            frames[int(stamp)] |= {"stamp": int(stamp), step: int(moment)}
    return [frame for frame in frames.values() if "path" in frame]


def _between(frames: list[_Steps], first: str, second: str) -> float:
    """The median, in milliseconds."""
    spans = [frame[second] - frame[first] for frame in frames if frame.keys() >= {first, second}]
    return float(np.median(spans)) / _MILLISECOND


def _ages(frames: list[_Steps]) -> str:
    count = f"{len(frames)} plans of {round(_MEASURED * SECOND / PERIOD)}"
    if not frames:
        return count
    oldest = max(frame["path"] - frame["stamp"] for frame in frames) / _MILLISECOND
    return f"{count}; age {_between(frames, 'stamp', 'path'):.0f} ms, at most {oldest:.0f} ms"


def main() -> None:
    parts = {
        "publishing": publishing,
        "route": long_route,
        "stagger": stagger,
        "transport": transport,
    }
    parser = argparse.ArgumentParser(description="Times the planner node.")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all if left out")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - parts.keys():
        parser.error(f"unknown part: {', '.join(unknown)}")
    os.environ.update(ISOLATION)
    for name in chosen:
        parts[name]()


if __name__ == "__main__":
    main()
