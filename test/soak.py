"""Plays a simulator drive to the installed node in a loop, with one fault after another.

Reports which faulty plans reached controllers, recovery, memory and plan age.

scripts/env python test/soak.py MINUTES
"""

import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import rclpy
from car import INPUT_TOPICS
from message_objects import set_time
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from ros_fixtures import ISOLATION, NodeProcess, Probe
from rosbags.rosbag2 import Reader
from soak_faults import FAULTS

from drivor_ros.core.records import SECOND
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.messages.topics import TOPICS
from drivor_ros.ros.fast_dds import fast_dds_profile
from drivor_ros.ros.message_types import message_class

SEED = 106
PERIOD = 0.1
FAULT_FRAMES, SOUND_FRAMES, LONGEST_RECOVERY = 40, 10, 300
MIN_SPEED = 3.0  # m/s throughout a fault: at rest, a frozen or swapped camera cannot be told
TOLERANCES = (0.1, 0.1, 0.5, 2.0)  # of x and y, forward speed, and forward acceleration
INPUTS = {"accel": "accel", "odom": "odom", **INPUT_TOPICS}
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def state(pose, velocity, acceleration):
    return np.array([pose.position.x, pose.position.y, velocity.x, acceleration.x])


class Recording:
    def __init__(self, bag):
        self._messages, self.classes = defaultdict(list), {}
        with Reader(bag) as reader:
            for connection, _, data in reader.messages():
                topic = connection.topic.lstrip("/")
                self.classes[topic] = message_class(connection.msgtype)
                self._messages[topic].append(bytes(data))
        frames = range(len(self._messages["odom"]))
        self.speeds = [self.message("odom", i).twist.twist.linear.x for i in frames]

    def message(self, topic, index):
        return deserialize_message(self._messages[topic][index], self.classes[topic])

    def moment(self, index):
        return {name: self.message(topic, index) for name, topic in INPUTS.items()}


@dataclass
class Tally:
    trials: int = 0
    passed_at: list = field(default_factory=list)  # of each faulty plan: seconds into the fault
    recoveries: list = field(default_factory=list)


class Soak:
    def __init__(self, recording):
        self.recording, self.probe = recording, Probe()
        self.tallies, self.ages = defaultdict(Tally), []
        self._index, self._stamp, self._sound_run = 0, time.time_ns(), 0
        self._faulty = {}  # by stamp: the fault's name, its age, and the true state
        node = self.probe.node
        self._publishers = {
            name: node.create_publisher(recording.classes[topic], topic, 50)
            for name, topic in INPUTS.items()
        }
        self._route = node.create_publisher(recording.classes["route"], "route", LATCHED)
        for name, take in (("candidates", self._on_plan), ("timed_trajectory", self._on_passed)):
            node.create_subscription(message_class(TOPICS[name]), f"drivor/{name}", take, 100)

    def try_fault(self, name):
        speeds = self.recording.speeds
        while self._sound_run < SOUND_FRAMES or not (
            self._index + FAULT_FRAMES < len(speeds)
            and min(speeds[self._index :][:FAULT_FRAMES]) > MIN_SPEED
        ):
            self._step()
        tally, sound = self.tallies[name], self.recording.moment(self._index - 1)
        tally.trials += 1
        for frame in range(FAULT_FRAMES):
            self._step(name, sound, frame * PERIOD)
        self._step()
        self._sound_run = 0
        for frame in range(1, LONGEST_RECOVERY):
            self._step()
            if self._sound_run:
                tally.recoveries.append(frame * PERIOD)
                return
        raise SystemExit(f"the node did not recover from: {name}")

    def _step(self, fault=None, sound=None, since=0.0):
        if self._index == 0:  # each lap starts with a relocalisation
            self._route.publish(self.recording.message("route", 0))
        self._stamp += round(PERIOD * SECOND)
        self.probe.spin_for(self._stamp / SECOND - time.time())
        moment = self.recording.moment(self._index)
        for message in moment.values():
            set_time(message.header.stamp, self._stamp)
        if fault:
            odometry, accel = moment["odom"], moment["accel"].accel.accel.linear
            truth = state(odometry.pose.pose, odometry.twist.twist.linear, accel)
            FAULTS[fault].change(moment, sound)
            self._faulty[stamp_of(moment["front"])] = fault, since, truth
        for name, message in moment.items():
            self._publishers[name].publish(message)
        self._index = (self._index + 1) % len(self.recording.speeds)

    def _on_plan(self, plan):
        self._sound_run = self._sound_run + 1 if plan.passed else 0
        if stamp_of(plan) not in self._faulty:
            self.ages.append(plan.age)
        elif plan.passed:
            fault, since, truth = self._faulty[stamp_of(plan)]
            told = state(plan.candidates[0].path.poses[0].pose, plan.velocity, plan.acceleration)
            if FAULTS[fault].survivable and (np.abs(told - truth) > TOLERANCES).any():
                self.tallies[fault].passed_at.append(since)

    def _on_passed(self, trajectory):
        fault, since, _ = self._faulty.get(stamp_of(trajectory), (None, 0, 0))
        if fault and not FAULTS[fault].survivable:
            self.tallies[fault].passed_at.append(since)


def megabytes(node):
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1e3


def report(soak, memory):
    print("| Fault | Trials | Faulty plans passed | The last, after | Longest recovery |")
    for name, tally in soak.tallies.items():
        last = f"{max(tally.passed_at):.1f} s" if tally.passed_at else ""
        passed, recovery = len(tally.passed_at), max(tally.recoveries)
        print(f"| {name} | {tally.trials} | {passed} | {last} | {recovery:.1f} s |")
    quarters = [f"{max(part):.0f}" for part in np.array_split(memory, 4)]
    print(f"largest resident memory in each quarter (MB): {', '.join(quarters)}")
    median, high, largest = np.percentile(soak.ages, [50, 99, 100])
    print(
        f"age of {len(soak.ages)} plans (s): median {median:.3f}, 99th percentile {high:.3f}, "
        f"largest {largest:.3f}"
    )


def main(minutes):
    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder, "drive")
        options = ["--seed", str(SEED), "--raw", "--camera-size", "392x224"]
        subprocess.run(["drivor", "record", bag, *options], check=True)
        recording = Recording(bag)
    os.environ.update(ISOLATION | fast_dds_profile())
    rclpy.init(args=[])
    node = NodeProcess("drivor_node", {"checkpoint": "demo"}, env={"OMP_NUM_THREADS": "1"})
    try:
        node.wait_for_log("Ready")
        soak, memory, started = Soak(recording), [], time.monotonic()
        for name in itertools.cycle(FAULTS):
            soak.try_fault(name)
            memory.append(megabytes(node))
            if time.monotonic() - started > 60 * minutes and len(memory) >= len(FAULTS):
                break
        report(soak, memory)
    finally:
        print(f"{len(node.log.splitlines())} log lines; exit status {node.stop()}")


if __name__ == "__main__":
    main(float(sys.argv[1]))
