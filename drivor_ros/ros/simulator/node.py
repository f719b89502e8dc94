"""The simulator node: publishes what the vehicle senses, and drives by a path or by commands."""

import json
import logging
import signal
import time
from collections.abc import Iterable
from dataclasses import asdict

from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Path
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rosgraph_msgs.msg import Clock as ClockMessage
from std_msgs.msg import String

from drivor_ros.analysis.closed_loop import DriveResult
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.records import SECOND
from drivor_ros.inputs.stamps import stamp_of
from drivor_ros.ros.message_types import RosTypes, message_class
from drivor_ros.ros.simulator.parameters import declare_settings
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.expert import expert_plan
from drivor_ros.sim.following import TimedPath, Velocity, stopping_plan
from drivor_ros.sim.messages import FIRST_STAMP, LATCHED, STEP, SensorMessages

_BETWEEN_DRIVES = 2 * SECOND  # a gap in the stamps, so that nobody takes the jump for motion
# In lock step, the world moves on after this many times the last wait, or this many seconds.
_PATIENCE_FACTOR, _MIN_PATIENCE = 4.0, 3.0

log = logging.getLogger(__name__)


class Simulator:
    def __init__(self, node: Node) -> None:
        self._settings = settings = declare_settings(node, self._begin)
        self._messages = SensorMessages(RosTypes(), Cameras(settings.camera_size))
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._publishers = {
            topic: node.create_publisher(
                message_class(kind), topic, latched if _is_latched(topic) else 4
            )
            for topic, kind in self._messages.topics.items()
        }
        self._clock = node.create_publisher(ClockMessage, "/clock", 1)
        self._results = node.create_publisher(String, "~/result", latched)
        self._plans = node.create_subscription(Path, "drivor/trajectory", self._on_plan, 10)
        self._by_commands = settings.drive_by == "commands"
        if self._by_commands:
            node.create_subscription(TwistStamped, "follower/cmd_vel", self._on_velocity, 10)

        self._now = FIRST_STAMP - _BETWEEN_DRIVES
        self._finished, self._complaint = 0, ""
        self._begin(settings.seed)
        expert_plan(self._episode)  # Numba compiles now, not in the middle of the drive
        self._timer = node.create_timer(
            settings.period / settings.time_scale,
            self._on_timer,
            clock=Clock(clock_type=ClockType.STEADY_TIME),
        )

    def _begin(self, seed: int) -> None:
        """The world stands still until the first plan, so a planner may take its time to load."""
        self._episode = episode = Episode(seed, self._settings.junctions)
        episode.displace(speed=0.0)
        self._now += _BETWEEN_DRIVES
        self._began = self._now
        self._path: TimedPath | None = None
        self._velocity: Velocity | None = None
        self._in_step = self._braking = self._overdue = False
        self._published_at, self._patience = time.monotonic(), _MIN_PATIENCE
        self._publish(self._messages.of_town(episode, self._now))
        situations = ", ".join(episode.situations).replace("_", " ") or "light traffic"
        log.info("Seed %d: %s. Waiting for %s", seed, situations, self._plans.topic_name)

    def _on_plan(self, message: Path) -> None:
        if FIRST_STAMP <= stamp_of(message) < (self._path.stamp if self._path else self._began):
            return  # it was planned in the town before, or a newer one has come
        try:
            path = TimedPath.read(message, self._episode.pose)
            if not FIRST_STAMP <= path.stamp <= self._now:
                when = "in the future" if path.stamp > self._now else "before the first image"
                raise DrivorError(f"it is stamped {when}; stamp it as the images are")
        except DrivorError as error:
            self._complain(f"Ignoring a trajectory: {error}")
            return
        frames_since = (self._now - path.stamp) / SECOND / self._settings.time_scale
        latency = frames_since + time.monotonic() - self._published_at
        self._path, self._patience = path, max(_PATIENCE_FACTOR * latency, _MIN_PATIENCE)
        self._in_step = self._settings.lock_step
        self._catch_up()

    def _on_velocity(self, message: TwistStamped) -> None:
        try:
            velocity = Velocity.read(message)
            if velocity.stamp > self._now:
                raise DrivorError("it is stamped in the future; set use_sim_time")
        except DrivorError as error:
            self._complain(f"Ignoring a command: {error}")
            return
        if velocity.stamp >= self._began:
            self._velocity = velocity
            self._catch_up()

    def _complain(self, complaint: str) -> None:
        if complaint != self._complaint:
            log.error("%s", complaint)
        self._complaint = complaint

    @property
    def _awaits_plan(self) -> bool:
        return self._in_step and self._path is not None and self._path.stamp < self._now

    @property
    def _awaits_command(self) -> bool:
        """Only from a follower that answered the frame before."""
        answered = self._velocity is not None and self._velocity.stamp == self._now - STEP
        return self._settings.lock_step and answered

    def _catch_up(self) -> None:
        if self._overdue and not (self._awaits_plan or self._awaits_command):
            self._timer.reset()
            self._advance()

    def _on_timer(self) -> None:
        if self._awaits_plan or self._awaits_command:
            if time.monotonic() - self._published_at < self._patience:
                self._overdue = True
                return
            self._in_step = self._in_step and not self._awaits_plan
        self._advance()

    def _move(self, path: TimedPath, newest: TimedPath | Velocity) -> None:
        episode, settings = self._episode, self._settings
        stale = (self._now - newest.stamp) / SECOND > settings.plan_timeout
        if stale and not self._braking:
            missing = "command" if self._by_commands else "plan"
            log.warning(
                "No %s for the last %g s: braking to a stop", missing, settings.plan_timeout
            )
        self._braking = stale
        if stale:
            episode.step(stopping_plan(episode.state, path), settings.period)
        elif isinstance(newest, Velocity):
            episode.obey([newest.command(episode.state)])
        else:
            episode.step(path.plan(episode.state, self._now), settings.period)

    def _advance(self) -> None:
        episode, settings = self._episode, self._settings
        newest = self._velocity if self._by_commands else self._path
        if self._path and newest:
            self._move(self._path, newest)
        self._now += round(settings.period * SECOND)
        self._overdue = False

        self._clock.publish(ClockMessage(clock=Time(nanoseconds=self._now).to_msg()))
        self._publish(self._messages.of_moment(episode, self._now, self._has_readers))
        self._published_at = time.monotonic()
        if episode.outcome:
            self._finish(DriveResult.of(episode))

    def _finish(self, drive: DriveResult) -> None:
        log.info(
            "Seed %d: %s after %.0f s, at %.1f m/s on average; near misses: %d",
            *(drive.seed, drive.outcome, drive.seconds, drive.mean_speed, drive.near_misses),
        )
        self._results.publish(String(data=json.dumps(asdict(drive))))
        self._finished += 1
        if self._finished == self._settings.episodes:
            self._results.wait_for_all_acked(Duration(seconds=1))
            signal.raise_signal(signal.SIGINT)
        else:
            self._begin(drive.seed if self._settings.repeat else drive.seed + 1)

    def _has_readers(self, topic: str) -> int:
        return int(self._publishers[topic].get_subscription_count())

    def _publish(self, messages: Iterable[tuple[str, bytes]]) -> None:
        for topic, message in messages:
            self._publishers[topic].publish(message)


def _is_latched(topic: str) -> bool:
    # A latched CameraInfo suits readers of either kind.
    return topic in LATCHED or topic.endswith("camera_info")
