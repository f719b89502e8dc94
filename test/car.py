"""Publishes a made-up vehicle's topics, and collects what the planner node makes of them."""

import time

from diagnostic_msgs.msg import DiagnosticArray
from message_objects import RosObjects, set_time
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from vehicle import Drive, nanoseconds

from drivor_ros.core.rig import CAMERAS
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.messages.topics import TOPICS
from drivor_ros.ros.message_types import message_class

ROS_TYPES = RosObjects()
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
INPUT_TOPICS = {**{name: f"camera/{name}/image_raw" for name in CAMERAS}, "odom": "odom"}


def losing(lost):
    """An edit for `Car.run`, as is `changing`."""
    return lambda name, message: None if name == lost else message


def changing(changed, change):
    def edit(name, message):
        if name == changed:
            change(message)
        return message

    return edit


class Car:
    def __init__(self, probe, topics=None, qos=None, image_type="Image", **drive):
        self.probe, self.drive, self.elapsed = probe, Drive(types=ROS_TYPES, **drive), 0.0
        self.publishers = {
            name: probe.node.create_publisher(
                message_class(
                    "nav_msgs/msg/Odometry" if name == "odom" else f"sensor_msgs/msg/{image_type}"
                ),
                topic,
                (qos or {}).get(name, 50),
            )
            for name, topic in (INPUT_TOPICS | (topics or {})).items()
        }
        self.clock_lead = None  # seconds that /clock is ahead of the stamps; None sends none
        self._clock = probe.node.create_publisher(Clock, "/clock", 10)
        self.diagnostics = probe.listen(DiagnosticArray, "/diagnostics")
        self._outputs = []
        self.plans = self.listen("candidates")

    def listen(self, name, type_name=None):
        self._outputs.append(f"drivor/{name}")
        return self.probe.listen(message_class(type_name or TOPICS[name]), f"drivor/{name}")

    def connect(self, names=INPUT_TOPICS):
        """Waits until the model is loaded and the node and the car have found each other."""
        node = self.probe.node
        self.probe.spin_until(lambda: self.values("model").get("path"), "the model")
        self.probe.spin_until(
            lambda: all(self.publishers[n].get_subscription_count() for n in names)
        )
        self.probe.spin_until(lambda: all(node.count_publishers(topic) for topic in self._outputs))
        self.probe.spin_for(0.3)

    def run(self, seconds, edit=lambda name, message: message):
        """Drives on in real time. `edit` may change a message, or return None to lose it."""
        started = time.monotonic() - self.elapsed
        for due, name, message in self.drive.events(seconds, self.elapsed):
            self.probe.spin_for(started + due - time.monotonic())
            if name == "odom" and self.clock_lead is not None:
                set_time(
                    (now := Clock()).clock, nanoseconds(self.drive.start + due + self.clock_lead)
                )
                self._clock.publish(now)
            if (edited := edit(name, message)) is not None:
                self.publishers[name].publish(edited)
        self.elapsed += seconds

    def run_until(self, condition, edit=lambda name, message: message, at_most=30.0):
        """The limit is in the drive's own seconds."""
        deadline = self.elapsed + at_most
        while not (value := condition()):
            assert self.elapsed < deadline, [
                status.message for status in self.diagnostics[-1].status
            ]
            self.run(0.2, edit)
        return value

    def status(self, source):
        statuses = self.diagnostics[-1].status if self.diagnostics else []
        return next((status for status in statuses if status.name == f"drivor: {source}"), None)

    def says(self, source, text):
        return (status := self.status(source)) is not None and text in status.message

    def values(self, source):
        return {item.key: item.value for item in getattr(self.status(source), "values", [])}

    def next_plan(self, edit=lambda name, message: message):
        """The first plan of an image that has yet to be taken."""
        now = (self.drive.start + self.elapsed) * 1e9 - 1e3
        count = len(self.plans)
        return self.run_until(lambda: [p for p in self.plans[count:] if stamp_of(p) >= now], edit)[
            0
        ]
