"""Plays a simulator drive to the installed node in a loop, with one fault after another.

Reports which faulty plans reached controllers, recovery, memory and the plans' age:

    python -m drivor_ros.benchmark.soak MINUTES
"""

import itertools
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rclpy
import typer
from geometry_msgs.msg import AccelWithCovarianceStamped
from nav_msgs.msg import Odometry
from nav_msgs.msg import Path as Route
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import Image

from drivor_ros.benchmark.node_process import ISOLATION, NodeProcess
from drivor_ros.benchmark.soak_faults import FAULTS, Moment
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import SECOND
from drivor_ros.core.rig import CAMERAS
from drivor_ros.core.settings import ODOM, Settings
from drivor_ros.inputs.protocols import Candidates, Pose, Trajectory, Vector
from drivor_ros.inputs.roles import ACCEL, ROUTE
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.messages.topics import TOPICS
from drivor_ros.ros.fast_dds import fast_dds_profile
from drivor_ros.ros.message_types import message_class

_SEED = 106
_PERIOD = 0.1
_FAULT_FRAMES, _HEALTHY_FRAMES, _LONGEST_RECOVERY = 40, 10, 300
_MIN_SPEED = 3.0  # m/s throughout a fault: at rest, a frozen or swapped camera cannot be told
_TOLERANCES = (0.1, 0.1, 0.5, 2.0)  # of x and y, forward speed, and forward acceleration
_DEPTH = 100
_SETTINGS = Settings()


class Recording:
    def __init__(self, bag: Path) -> None:
        self._messages: dict[str, list[bytes]] = defaultdict(list)
        with Reader(bag) as reader:
            for connection, _, data in reader.messages():
                self._messages[connection.topic.lstrip("/")].append(bytes(data))
        self.route = self._of(ROUTE)[0]
        odometry = (deserialize_message(data, Odometry) for data in self._of(ODOM))
        self.speeds = [message.twist.twist.linear.x for message in odometry]

    def moment(self, index: int) -> Moment:
        return Moment(
            index,
            deserialize_message(self._of(ACCEL)[index], AccelWithCovarianceStamped),
            deserialize_message(self._of(ODOM)[index], Odometry),
            {camera: deserialize_message(self._of(camera)[index], Image) for camera in CAMERAS},
        )

    def _of(self, role: str) -> list[bytes]:
        return self._messages[_SETTINGS.topic(role)]


@dataclass
class Tally:
    passed_at: list[float] = field(default_factory=list)  # seconds into the fault, for each plan
    recoveries: list[float] = field(default_factory=list)  # seconds, for each trial


class FaultyFrame(NamedTuple):
    fault: str
    seconds: float  # since the fault began
    true_state: Array


class Soak:
    def __init__(self, recording: Recording) -> None:
        self.tallies: dict[str, Tally] = defaultdict(Tally)
        self.ages: list[float] = []  # of the plans from healthy frames
        self._recording = recording
        self._index, self._stamp = 0, time.time_ns()
        self._passed_in_a_row = 0
        self._faulty: dict[int, FaultyFrame] = {}  # by stamp

        self._node = node = rclpy.create_node("soak")
        self._publishers = {
            role: node.create_publisher(type(message), _SETTINGS.topic(role), _DEPTH)
            for role, message in recording.moment(0).by_role.items()
        }
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._route = node.create_publisher(Route, _SETTINGS.route_topic, latched)
        for name, take in (("candidates", self._on_plan), ("timed_trajectory", self._on_passed)):
            node.create_subscription(message_class(TOPICS[name]), f"drivor/{name}", take, _DEPTH)

    def try_fault(self, name: str) -> None:
        while self._passed_in_a_row < _HEALTHY_FRAMES or not self._keeps_moving():
            self._publish(self._next_moment())
        before = self._recording.moment(self._index - 1)
        for frame in range(_FAULT_FRAMES):
            moment = self._next_moment()
            pose, twist = moment.odometry.pose.pose, moment.odometry.twist.twist
            truth = _state(pose, twist.linear, moment.accel.accel.accel.linear)
            FAULTS[name].change(moment, before)
            stamp = stamp_of(moment.images["front"])
            self._faulty[stamp] = FaultyFrame(name, frame * _PERIOD, truth)
            self._publish(moment)
        self.tallies[name].recoveries.append(self._recover(name))

    def _recover(self, fault: str) -> float:
        """Seconds of healthy input until a plan passes."""
        self._publish(self._next_moment())
        self._passed_in_a_row = 0
        for frame in range(1, _LONGEST_RECOVERY):
            self._publish(self._next_moment())
            if self._passed_in_a_row:
                return frame * _PERIOD
        raise SystemExit(f"the node did not recover from: {fault}")

    def _keeps_moving(self) -> bool:
        ahead = self._recording.speeds[self._index : self._index + _FAULT_FRAMES + 1]
        return len(ahead) > _FAULT_FRAMES and min(ahead) > _MIN_SPEED

    def _next_moment(self) -> Moment:
        """Waits until it is due."""
        if self._index == 0:  # each lap starts with a relocalisation
            self._route.publish(self._recording.route)
        self._stamp += round(_PERIOD * SECOND)
        while (left := self._stamp / SECOND - time.time()) > 0:
            rclpy.spin_once(self._node, timeout_sec=left)
        moment = self._recording.moment(self._index)
        moment.set_stamp(self._stamp)
        self._index = (self._index + 1) % len(self._recording.speeds)
        return moment

    def _publish(self, moment: Moment) -> None:
        for role, message in moment.by_role.items():
            if role not in moment.lost:
                self._publishers[role].publish(message)

    def _on_plan(self, plan: Candidates) -> None:
        self._passed_in_a_row = self._passed_in_a_row + 1 if plan.passed else 0
        frame = self._faulty.get(stamp_of(plan))
        if frame is None:
            self.ages.append(plan.age)
        elif plan.passed and FAULTS[frame.fault].survivable:
            told = _state(plan.candidates[0].path.poses[0].pose, plan.velocity, plan.acceleration)
            if (np.abs(told - frame.true_state) > _TOLERANCES).any():
                self.tallies[frame.fault].passed_at.append(frame.seconds)

    def _on_passed(self, trajectory: Trajectory) -> None:
        frame = self._faulty.get(stamp_of(trajectory))
        if frame and not FAULTS[frame.fault].survivable:
            self.tallies[frame.fault].passed_at.append(frame.seconds)


def _state(pose: Pose, velocity: Vector, acceleration: Vector) -> Array:
    return np.array([pose.position.x, pose.position.y, velocity.x, acceleration.x])


def _resident_megabytes(node: NodeProcess) -> float:
    _, pages, *_ = Path(f"/proc/{node.process.pid}/statm").read_text().split()
    return int(pages) * os.sysconf("SC_PAGE_SIZE") / 1024 / 1e3


def _report(soak: Soak, memory: list[float]) -> None:
    print("| Fault | Trials | Faulty plans passed | The last, after | Longest recovery |")
    for name, tally in soak.tallies.items():
        last = f"{max(tally.passed_at):.1f} s" if tally.passed_at else ""
        trials, passed = len(tally.recoveries), len(tally.passed_at)
        print(f"| {name} | {trials} | {passed} | {last} | {max(tally.recoveries):.1f} s |")
    quarters = [f"{max(part):.0f}" for part in np.array_split(memory, 4)]
    print(f"largest resident memory in each quarter (MB): {', '.join(quarters)}")
    median, high, largest = np.percentile(soak.ages, [50, 99, 100])
    print(
        f"age of {len(soak.ages)} plans (s): median {median:.3f}, 99th percentile {high:.3f}, "
        f"largest {largest:.3f}"
    )


def main(minutes: float) -> None:
    """Tries every fault at least once, and goes on for that many minutes."""
    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder, "drive")
        options = ["--seed", str(_SEED), "--raw", "--camera-size", "392x224"]
        subprocess.run(["drivor", "record", bag, *options], check=True)
        recording = Recording(bag)
    os.environ.update(ISOLATION | fast_dds_profile())
    rclpy.init(args=[])
    node = NodeProcess("drivor_node", {"checkpoint": "demo"}, env={"OMP_NUM_THREADS": "1"})
    try:
        node.wait_for_log("Ready")
        soak, memory, end = Soak(recording), [], time.monotonic() + 60 * minutes
        for name in itertools.cycle(FAULTS):
            soak.try_fault(name)
            memory.append(_resident_megabytes(node))
            if time.monotonic() > end and len(memory) >= len(FAULTS):
                break
        _report(soak, memory)
    finally:
        print(f"{len(node.log.splitlines())} log lines; exit status {node.stop()}")


if __name__ == "__main__":
    typer.run(main)
