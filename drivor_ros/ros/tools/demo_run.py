"""Runs the demo's processes, shows two profiles at work, and films the planner's overlay."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_msgs.msg import String

from drivor_ros.control.follower_settings import FollowerSettings
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import claim_output
from drivor_ros.core.settings import Settings
from drivor_ros.core.settings_file import PLANNER
from drivor_ros.inputs.images.raw import decode_raw
from drivor_ros.inputs.protocols import Candidates, Image
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.messages.topics import TOPICS
from drivor_ros.ros.bringup.processes import FOLLOWER, SIMULATOR, choose_processes
from drivor_ros.ros.bringup.request import Process
from drivor_ros.ros.message_types import message_class
from drivor_ros.ros.tools.demo_film import Film, StackedFilm
from drivor_ros.ros.tools.profile_comparison import ProfileComparison
from drivor_ros.ros.tools.set_profile import request_profile

_FIRST_DRIVE, _SECOND_DRIVE = "safe", "aggressive"  # their profiles, in the simulator
_RECORDING_SWITCHES_TO = "safe"
_ISOLATION = ("ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_LOCALHOST_ONLY")


class Demo:
    def __init__(
        self, node: Node, source: str | None, parameters: Mapping[str, str], seed: int, video: Path
    ) -> None:
        if source and not Path(source).exists():
            raise DrivorError(f"{source} does not exist")
        processes = _demo_processes(parameters, seed, is_simulated=not source)
        self._node, self._video, self._recording = node, video, source
        self._comparison, self._claim = ProfileComparison(), contextlib.ExitStack()
        self._claim.enter_context(claim_output(video, overwrite=False))
        self._film = Film(video) if source else StackedFilm(video)
        self._filmed, self._idle_at = False, 0.0
        self._endings: list[str] = []
        self._profile = ""  # of the newest plan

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
        with self._claim:
            self._film.close()
        if self._filmed:
            print("", *self._endings, self._comparison.table(), f"\nVideo: {self._video}", sep="\n")

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        ready = any(item.key == "path" and item.value for s in message.status for item in s.values)
        if ready and self._recording and not self._source:
            player = Process("play", {}, options=(self._recording,))
            self._source = self._running["play"] = _run(player)

    def _on_plan(self, message: Candidates) -> None:
        self._comparison.add(message)
        self._profile = message.profile
        self._idle_at = time.monotonic() + 1.5 * message.planning_time + 1

    def _on_overlay(self, message: Image) -> None:
        self._film.add(decode_raw(message), stamp_of(message))
        if self._recording and not self._filmed:
            request_profile(self._node, _RECORDING_SWITCHES_TO)
        self._filmed = True

    def _on_result(self, message: String) -> None:
        drive = json.loads(message.data)
        self._endings.append(
            f"Under {self._profile} the drive ended after {drive['seconds']:.0f} s: "
            f"{drive['outcome']}."
        )
        if len(self._endings) == 1:
            request_profile(self._node, _SECOND_DRIVE)

    def _watch(self) -> None:
        nodes = [self._running[name] for name in (PLANNER, FOLLOWER) if name in self._running]
        if any(node.poll() is not None for node in nodes) or (self._source and self._source.poll()):
            raise DrivorError("the demo stopped; the reason is above")
        if self._source and self._source.poll() == 0:
            # The full-size model on a CPU may still be at its first plan.
            self._idle_at = self._idle_at or time.monotonic() + 60
            if time.monotonic() > self._idle_at:
                if not self._filmed:
                    raise DrivorError("no plan came of that recording; the reason is above")
                signal.raise_signal(signal.SIGINT)


def _demo_processes(
    parameters: Mapping[str, str], seed: int, is_simulated: bool
) -> dict[str, Process]:
    """What the launch file would start, for two drives through one town."""
    unknown = parameters.keys() - Settings.entries().keys() - FollowerSettings.entries().keys()
    Settings().updated(dict.fromkeys(sorted(unknown)))  # refuses the first, with a guess
    has_viewer = bool(shutil.which("rviz2") and os.environ.get("DISPLAY"))
    options = {"sim": is_simulated, "seed": seed, "rviz": has_viewer, "use_sim_time": True}
    if is_simulated:
        parameters = {"profile": _FIRST_DRIVE, **parameters}
    processes = choose_processes({**parameters, **{k: str(v) for k, v in options.items()}})
    if is_simulated:
        processes[SIMULATOR].parameters.update(episodes=2, repeat=True)
    return processes


def _run(process: Process) -> "subprocess.Popen[bytes]":
    return subprocess.Popen([process.path, *process.arguments])
