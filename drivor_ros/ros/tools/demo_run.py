"""Runs the demo's processes, switches the profile part-way, and films the planner's overlay."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_msgs.msg import String

from drivor_ros.control.follower_settings import FollowerSettings
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import claim_output
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import SECOND
from drivor_ros.core.settings import Settings
from drivor_ros.core.settings_file import PLANNER
from drivor_ros.inputs.images.raw import decode_raw
from drivor_ros.inputs.protocols import Candidates, Image
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.messages.topics import TOPICS
from drivor_ros.ros.bringup.processes import FOLLOWER, SIMULATOR, choose_processes
from drivor_ros.ros.bringup.request import Process
from drivor_ros.ros.message_types import message_class
from drivor_ros.ros.tools.profile_comparison import ProfileComparison
from drivor_ros.ros.tools.set_profile import request_profile
from drivor_ros.viz.video import video_writer

SECOND_PROFILE = "safe"
_SWITCH_AFTER = 20.0  # seconds of driving
_ISOLATION = ("ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY")


class Demo:
    def __init__(
        self, node: Node, source: str | None, parameters: Mapping[str, str], seed: int, video: Path
    ) -> None:
        if source and not Path(source).exists():
            raise DrivorError(f"{source} does not exist")
        processes = _demo_processes(parameters, seed, is_simulated=not source)
        self._node, self._video, self._recording = node, video, source
        self._comparison, self._film = ProfileComparison(), contextlib.ExitStack()
        self._film.enter_context(claim_output(video, overwrite=False))
        self._write: Callable[[Array, float], None] | None = None
        self._first_stamp, self._last_frame = 0, -1.0
        self._switched, self._idle_at = False, 0.0
        self._ending = ""

        # The simulator waits for the first plan; a recording is started once the model is loaded.
        self._running = {name: _run(process) for name, process in processes.items()}
        self._source = self._running.get(SIMULATOR)

        for name, callback in (("candidates", self._on_plan), ("overlay", self._on_overlay)):
            node.create_subscription(message_class(TOPICS[name]), f"/drivor/{name}", callback, 20)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        node.create_subscription(String, "/simulator/result", self._on_result, 1)
        node.create_timer(0.2, self._watch)
        variables = " ".join(
            f"{name}={os.environ[name]}" for name in _ISOLATION if name in os.environ
        )
        setter = "ros2 param set /drivor profile" if shutil.which("ros2") else "set_profile"
        print(
            "To change the profile from another terminal:\n"
            f"  {variables} scripts/env {setter} comfort"
        )

    def finish(self) -> None:
        for process in self._running.values():
            process.send_signal(signal.SIGINT)
        for process in self._running.values():
            process.wait()
        self._film.close()
        if self._write:
            print(f"\n{self._ending}{self._comparison.table()}\n\nVideo: {self._video}")

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        ready = any(item.key == "path" and item.value for s in message.status for item in s.values)
        if ready and self._recording and not self._source:
            player = Process("play", {}, options=(self._recording,))
            self._source = self._running["play"] = _run(player)

    def _on_plan(self, message: Candidates) -> None:
        self._comparison.add(message)
        self._idle_at = time.monotonic() + 1.5 * message.planning_time + 1

    def _on_overlay(self, message: Image) -> None:
        if self._write is None:
            self._write = self._film.enter_context(
                video_writer(self._video, (message.width, message.height))
            )
            self._first_stamp = stamp_of(message)
        seconds = (stamp_of(message) - self._first_stamp) / SECOND
        # A re-ranked plan has the stamp of the one before it.
        self._last_frame = max(seconds, self._last_frame + 0.05)
        self._write(decode_raw(message), self._last_frame)
        if not self._switched and (self._recording or seconds >= _SWITCH_AFTER):
            self._switched = True
            request_profile(self._node, SECOND_PROFILE)

    def _on_result(self, message: String) -> None:
        self._ending = f"The drive ended: {json.loads(message.data)['outcome']}.\n"

    def _watch(self) -> None:
        nodes = [self._running[name] for name in (PLANNER, FOLLOWER) if name in self._running]
        if any(node.poll() is not None for node in nodes) or (self._source and self._source.poll()):
            raise DrivorError("the demo stopped; the reason is above")
        if self._source and self._source.poll() == 0:
            # The full-size model on a CPU may still be at its first plan.
            self._idle_at = self._idle_at or time.monotonic() + 60
            if time.monotonic() > self._idle_at:
                if not self._write:
                    raise DrivorError("no plan came of that recording; the reason is above")
                signal.raise_signal(signal.SIGINT)


def _demo_processes(
    parameters: Mapping[str, str], seed: int, is_simulated: bool
) -> dict[str, Process]:
    """What the launch file would start, for one drive."""
    unknown = parameters.keys() - Settings.entries().keys() - FollowerSettings.entries().keys()
    Settings().updated(dict.fromkeys(sorted(unknown)))  # refuses the first, with a guess
    has_viewer = bool(shutil.which("rviz2") and os.environ.get("DISPLAY"))
    options = {"sim": is_simulated, "seed": seed, "rviz": has_viewer, "use_sim_time": True}
    processes = choose_processes({**parameters, **{k: str(v) for k, v in options.items()}})
    if is_simulated:
        processes[SIMULATOR].parameters["episodes"] = 1
    return processes


def _run(process: Process) -> "subprocess.Popen[bytes]":
    return subprocess.Popen([process.path, *process.arguments])
